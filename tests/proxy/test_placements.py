"""LMTP, Unix sockets, IPv6, STARTTLS and the PROXY protocol."""

import smtplib
import socket
import ssl
import stat
import struct
import time

import pytest
import trustme

from support.smtp import HANG_UP, MESSAGE, Client, NextHop, send, wait_until, without_ours
from synsift.admin.history import Query, search_history
from synsift.admin.site import Site
from synsift.admin.status import read_status
from synsift.mail.headers import GTUBE, header_values
from synsift.server.failures import Failure
from synsift.server.greeting import probe_next_hop, send_test_message
from synsift.settings import load_settings
from synsift.settings.addresses import Address, parse_address

THREE = [b"one@example.org", b"two@example.org", b"three@example.org"]


def lmtp_replies(client, message=MESSAGE):
    assert client.begin(b"LHLO", THREE).startswith(b"354")
    return [client.say(message + b"."), client.reply(), client.reply()]


def test_lmtp_gives_each_accepted_recipient_its_own_reply(serve, hop):
    hop.script["RCPT"] = lambda line: b"550 5.1.1 Unknown" if b"nobody" in line else None
    hop.script["dot"] = lambda line: (
        b"452 4.2.2 Full" if b"two" in line else b"250 2.0.0 <%s Saved" % line[9:-2]
    )
    with Client(serve(protocol="lmtp").address) as client:
        assert client.say(b"EHLO client.example.net").startswith(b"500")
        assert client.begin(b"LHLO", [*THREE, b"nobody@example.org"]) == b"550 5.1.1 Unknown"
        assert client.say(b"DATA").startswith(b"354")
        assert [client.say(MESSAGE + b"."), client.reply(), client.reply(), client.say(b"NOOP")] == [
            b"250 2.0.0 <one@example.org> Saved",
            b"452 4.2.2 Full",
            b"250 2.0.0 <three@example.org> Saved",
            b"250 2.0.0 Ok",
        ]
    assert b" with LMTP;" in header_values(hop.deliveries[0].content, "Received")[0]


def test_lmtp_defers_only_the_recipients_that_were_not_confirmed(serve, hop):
    hop.script["dot"] = lambda line: HANG_UP if b"two" in line else b"250 Saved"
    with Client(serve(protocol="lmtp").address) as client:
        assert lmtp_replies(client) == [b"250 Saved", *[Failure.NOT_CONFIRMED.smtp_reply] * 2]


def test_lmtp_repeats_a_reply_of_our_own_for_each_recipient(serve):
    with Client(serve(protocol="lmtp", max_size_mb=1, reject_score=900).address) as client:
        assert lmtp_replies(client, b"x" * 2**20 + b"\r\n") == [Failure.TOO_LARGE.smtp_reply] * 3
        assert (
            lmtp_replies(client, b"\r\n%s\r\n" % GTUBE.encode()) == [Failure.REJECTED_AS_SPAM.smtp_reply] * 3
        )


@pytest.mark.parametrize("step", ["MAIL", "RCPT", "DATA", "dot"])
def test_the_status_tells_of_mail_that_the_next_hop_defers(serve, hop, step):
    daemon, hop.script[step] = serve(protocol="lmtp"), f"452 4.2.2 No room at {step}".encode()
    with smtplib.LMTP(*parse_address(daemon.address)[:2]) as client, pytest.raises(smtplib.SMTPException):
        client.sendmail("ann@example.org", ["bob@example.org"], b"Subject: Hello\r\n\r\nHello\r\n")
    site = Site(daemon.home.path)
    wait_until(lambda: (found := site.call(read_status, False).deferral) and step in found.text)


@pytest.mark.parametrize("step", ["MAIL", "RCPT", "DATA"])
def test_the_status_tells_of_mail_that_is_refused_before_its_content(serve, hop, step):
    daemon, hop.script[step] = serve(protocol="lmtp"), f"554 5.7.1 Denied at {step}".encode()
    with smtplib.LMTP(*parse_address(daemon.address)[:2]) as client, pytest.raises(smtplib.SMTPException):
        client.sendmail("ann@example.org", ["bob@example.org"], b"Subject: Hello\r\n\r\nHello\r\n")
    site = Site(daemon.home.path)
    wait_until(lambda: f"Denied at {step}" in str(site.call(read_status, False).daemon.errors))


def test_an_unknown_recipient_is_no_complaint(serve, hop):
    daemon = serve(protocol="lmtp")
    for hop.script["RCPT"] in (b"550 5.1.1 Unknown", b"554 5.7.1 Denied"):
        with smtplib.LMTP(*parse_address(daemon.address)[:2]) as client, pytest.raises(smtplib.SMTPException):
            client.sendmail("ann@example.org", ["bob@example.org"], b"Subject: Hello\r\n\r\nHello\r\n")
    site = Site(daemon.home.path)
    wait_until(lambda: "Denied" in str(site.call(read_status, False).daemon.errors))
    assert "Unknown" not in str(site.call(read_status, False).daemon.errors)


def test_refused_mail_does_not_look_delivered(serve, hop, run):
    daemon, query = serve(protocol="lmtp", reject_score=900), Query(since=time.time())
    with Client(daemon.address) as client:
        lmtp_replies(client)
        hop.script["dot"] = lambda line: b"552 5.2.2 Full" if b"two" in line else b"250 Saved"
        lmtp_replies(client)
        hop.script["dot"] = b"550 5.7.1 No"
        lmtp_replies(client)
        lmtp_replies(client, b"\r\n%s\r\n" % GTUBE.encode())
    wait_until(lambda: len(search_history(daemon.home, query)) == 4)
    assert [(scan.refused_by, scan.refusal[:3]) for scan in search_history(daemon.home, query)] == [
        ("filter", "550"),
        ("next hop", "550"),
        ("next hop", "552"),
        ("", ""),
    ]
    listed = run(daemon.home, "history", "--refused", "--limit=3")
    assert listed.count("[refused]") == 3 and ": The next hop refused it: 552 5.2.2 Full" in listed
    assert " of them by the next hop" in run(daemon.home, "status")
    wait_until(lambda: any("550 5.7.1 No" in error.text for error in daemon.state.errors))


def test_unix_sockets_on_both_sides_survive_a_reload(serve, tmp_path):
    with NextHop(Address(path=str(tmp_path / "hop"))) as hop:
        for _ in range(2):
            daemon = serve(listen=[f"unix:{tmp_path}/proxy"], relay=hop.address)
            assert send_test_message(daemon.address, MESSAGE).startswith("250")
    assert [without_ours(sent.content) for sent in hop.deliveries] == [MESSAGE] * 2
    assert stat.S_IMODE((tmp_path / "proxy").stat().st_mode) == 0o600
    serve()
    assert not (tmp_path / "proxy").exists()


def test_ipv6_on_both_sides(serve):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with NextHop(Address("::1")) as hop:
        assert send(serve(listen=["[::1]:0"], relay=hop.address).address).startswith(b"250")
    assert b"([IPv6:::1])" in hop.deliveries[0].content


class Certificates:
    def __init__(self, folder):
        authority = trustme.CA()
        issued = authority.issue_cert("localhost")
        self.authority, self.chain = folder / "ca.pem", folder / "server.pem"
        authority.cert_pem.write_to_path(self.authority)
        issued.private_key_and_cert_chain_pem.write_to_path(self.chain)
        self.client = ssl.create_default_context(cafile=self.authority)
        self.server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        issued.configure_cert(self.server)


@pytest.fixture
def certificates(tmp_path):
    return Certificates(tmp_path)


@pytest.mark.parametrize(("protocol", "hello"), [("smtp", b"EHLO"), ("lmtp", b"LHLO")])
def test_starttls_on_both_sides(serve, hop, certificates, protocol, hello):
    hop.tls = certificates.server
    daemon = serve(
        protocol=protocol,
        tls_certificate=certificates.chain,
        tls_required=True,
        relay_tls=True,
        relay_tls_ca=certificates.authority,
        relay_tls_name="localhost",
    )
    message = MESSAGE + b"large\r\n" * 300_000
    with Client(daemon.address) as client:
        assert b"STARTTLS" in client.say(hello + b" client.example.net")
        assert client.say(b"MAIL FROM:<>").startswith(b"530")
        client.start_tls(certificates.client, b"STARTTLS\r\nEHLO injected.example.net")
        assert client.say(b"MAIL FROM:<>").startswith(b"503")
        assert b"STARTTLS" not in client.say(hello + b" client.example.net")
        assert client.say(b"STARTTLS").startswith(b"503")
        assert client.send(message, hello=hello).startswith(b"250")
        assert client.say(b"QUIT").startswith(b"221")
    [delivery] = hop.deliveries
    assert delivery.secure
    assert without_ours(delivery.content) == message
    assert b"MTPS;" in header_values(delivery.content, "Received")[0]
    assert probe_next_hop(load_settings(daemon.home)).reachable
    assert '"level": "error"' not in daemon.log_text


def test_a_client_that_falls_silent_after_the_handshake_is_dismissed(serve, certificates):
    with Client(serve(tls_certificate=certificates.chain, idle_seconds=1).address) as client:
        client.start_tls(certificates.client)
        assert client.reply() == Failure.CLIENT_SILENT.smtp_reply


def test_a_failed_handshake_ends_only_its_own_connection(serve, certificates):
    daemon = serve(tls_certificate=certificates.chain, max_connections=1)
    for after in (b"not TLS at all\r\n", b""):
        with Client(daemon.address) as client:
            assert client.say(b"STARTTLS").startswith(b"220")
            client.sock.sendall(after)
            client.sock.shutdown(socket.SHUT_WR)
            client.lines.read()
        wait_until(lambda: send(daemon.address).startswith(b"250"))
    assert "TLS handshake" in daemon.log_text
    assert '"level": "error"' not in daemon.log_text


@pytest.mark.parametrize("fault", ["another name", "unknown authority", "no STARTTLS"])
def test_no_mail_goes_to_a_next_hop_that_cannot_prove_itself(serve, hop, certificates, fault):
    hop.tls = None if fault == "no STARTTLS" else certificates.server
    daemon = serve(
        relay_tls=True,
        relay_tls_ca="" if fault == "unknown authority" else certificates.authority,
        relay_tls_name="other.example.org" if fault == "another name" else "localhost",
    )
    assert send(daemon.address) == Failure.NEXT_HOP_DOWN.smtp_reply
    assert ("STARTTLS" if fault == "no STARTTLS" else "certificate verify failed") in daemon.log_text
    assert not probe_next_hop(load_settings(daemon.home)).reachable


def version_1(client):
    return f"PROXY TCP4 {client} 192.0.2.1 4000 25\r\n".encode()


def version_2(client):
    addresses = socket.inet_aton(client) + socket.inet_aton("192.0.2.1") + struct.pack("!HH", 4000, 25)
    return b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c" + addresses


@pytest.mark.parametrize("header", [version_1, version_2])
def test_a_load_balancer_names_the_client_that_is_checked(serve, hop, header):
    address = serve(load_balancers=["127.0.0.2"], allowed_clients=["198.51.100.0/24", "127.0.0.3"]).address

    def reply(source, first):
        with Client(address, source, first) as client:
            return client.send()

    assert reply("127.0.0.2", header("198.51.100.7")).startswith(b"250")
    assert b"([198.51.100.7])" in hop.deliveries[0].content
    for source, first in [
        ("127.0.0.2", header("203.0.113.9")),
        ("127.0.0.2", b"EHLO direct\r\n"),
        ("127.0.0.1", header("198.51.100.7")),
    ]:
        assert reply(source, first) == Failure.CLIENT_NOT_ALLOWED.smtp_reply
    assert reply("127.0.0.3", b"").startswith(b"250")
