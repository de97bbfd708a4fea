"""The proxy behind the real Postfix, with the snippets that users are given."""

import contextlib
import re
from types import SimpleNamespace

import pytest

from support.postfix import Postfix
from support.serving import SPAM
from support.smtp import MESSAGE, Client, NextHop, free_port, send, stuff, wait_until
from synsift.mail.headers import GTUBE, header_values
from synsift.server.failures import Failure

STRANGER = "127.0.0.2"  # outside the test's mynetworks


@contextlib.contextmanager
def site_with(snippet, daemon):
    port = free_port()
    with NextHop() as mailbox, Postfix(snippet, port, mailbox.where.port) as postfix:

        def configure(**proxy):
            daemon.configure(**{"listen": [f"127.0.0.1:{port}"], "relay": postfix.back} | proxy)

        def receive(count=1):
            wait_until(lambda: len(mailbox.deliveries) >= count)
            assert len(mailbox.deliveries) == count
            return [mailbox.deliveries.pop(0) for _ in range(count)]

        def arrive(message, **options):
            with Client(postfix.smtp, STRANGER) as client:
                return client.send(message, **options)

        yield SimpleNamespace(
            postfix=postfix,
            mailbox=mailbox,
            configure=configure,
            receive=receive,
            arrive=arrive,
            is_after="after" in snippet,
        )
        assert not re.search("fatal|panic|unused parameter", postfix.log + postfix.run("postconf", "-n"))


@pytest.fixture(scope="module", params=["after", "before"])
def running_site(request, shared_daemon):
    with site_with(f"postfix-{request.param}-queue.master.cf", shared_daemon) as site:
        yield site


@pytest.fixture
def site(running_site):
    running_site.configure()
    return running_site


def test_incoming_mail_is_tagged_once_and_arrives_intact(site, shared_daemon):
    message = SPAM + b".dot\r\n.\r\n" + "größe ".encode() * 1000 + b"\r\n"
    queued = site.arrive(b"X-Spam-Flag: NO\r\n" + message, recipients=[b"team@example.org"])
    deliveries = site.receive(2 if site.is_after else 1)  # after the queue, each member has their own verdict
    for delivery in deliveries:
        assert delivery.content.endswith(message)
        assert header_values(delivery.content, "X-Spam-Flag") == [b"YES"]
    envelopes = b"".join(line for delivery in deliveries for line in delivery.envelope)
    assert sorted(re.findall(rb"TO:<(\w+)", envelopes)) == [b"archive", b"team"]
    logged = shared_daemon.logged_messages[0]
    assert logged["origin"] == STRANGER
    assert queued.decode().endswith(logged["first_queue_id" if site.is_after else "queue_id"])
    wait_until(
        lambda: re.search(rf"{logged['queue_id']}: .*orig_client=unknown\[{STRANGER}\]", site.postfix.log)
    )


def test_the_null_sender_dsn_and_utf8_addresses_survive(site):
    recipient = "RCPT TO:<büro@example.org> NOTIFY=DELAY".encode()
    with Client(site.postfix.smtp, STRANGER) as client:
        for line in (
            b"EHLO client.example.net",
            b"MAIL FROM:<> SMTPUTF8 RET=HDRS ENVID=MiXed",
            recipient,
            b"DATA",
        ):
            client.say(line)
        assert client.say(stuff(MESSAGE) + b".").startswith(b"250")
    [delivery] = site.receive()
    words = set(b" ".join(delivery.envelope).split())
    assert words >= {b"FROM:<>", b"SMTPUTF8", b"RET=HDRS", b"ENVID=MiXed", *recipient.split()}
    assert header_values(delivery.content, "X-Spam-Status")


def test_many_recipients_all_get_the_message(site):
    names = [b"user%d@example.org" % number for number in range(20 if site.is_after else 1000)]
    assert site.arrive(MESSAGE, recipients=names).startswith(b"250")
    envelopes = b"".join(line for delivery in site.receive(20) for line in delivery.envelope)
    assert sorted(re.findall(rb"TO:<(.*?)>", envelopes)) == sorted(names)


def test_a_message_at_postfixs_size_limit_has_room_for_our_headers(site):
    def padded(size):
        return MESSAGE + b"x" * (size - len(MESSAGE) - 2) + b"\r\n"

    size = next(
        size for size in range(400_000, 398_000, -150) if site.arrive(padded(size)).startswith(b"250")
    )
    assert site.receive()[0].content.endswith(padded(size))


def test_users_own_mail_is_not_filtered(site):
    assert send(site.postfix.submission, SPAM, recipients=[b"friend@example.net"]).startswith(b"250")
    site.postfix.run("sendmail", "friend@example.net", text=SPAM.decode())
    assert [b"Synsift" in delivery.content for delivery in site.receive(2)] == [False, False]


def test_the_site_is_no_open_relay(site):
    assert b"Relay access denied" in site.arrive(MESSAGE, recipients=[b"victim@example.net"])


def test_mail_waits_while_the_filter_is_out_of_order(site):
    site.configure(listen=["127.0.0.1:0"])
    if site.is_after:
        assert site.arrive(MESSAGE).startswith(b"250")
        wait_until(lambda: "status=deferred" in site.postfix.log)
        site.configure()
        wait_until(lambda: site.postfix.run("postqueue", "-f") or site.mailbox.deliveries)
    else:
        assert site.arrive(MESSAGE).startswith(b"451")
        site.configure()
        assert site.arrive(MESSAGE).startswith(b"250")
    assert header_values(site.receive()[0].content, "X-Spam-Status")


def test_a_refusal_reaches_the_sender_only_before_the_queue(site):
    site.configure(reject_score=900)
    reply = site.arrive(MESSAGE + GTUBE.encode() + b"\r\n")
    if site.is_after:
        [bounce] = site.receive()
        assert bounce.envelope[-2].startswith(b"MAIL FROM:<>")
    else:
        assert reply == Failure.REJECTED_AS_SPAM.smtp_reply


def test_postfixs_lmtp_client_hears_each_recipients_fate(shared_daemon, hop):
    hop.script["dot"] = lambda line: b"452 4.2.2 Mailbox full" if b"two" in line else None
    with site_with("postfix-lmtp.main.cf", shared_daemon) as site:
        site.configure(protocol="lmtp", relay=hop.address)
        site.arrive(SPAM, recipients=[b"one@example.org", b"two@example.org"])
        wait_until(lambda: re.search(r"to=<two@.*status=deferred.*Mailbox full", site.postfix.log))
        wait_until(lambda: re.search(r"to=<one@.*status=sent", site.postfix.log))
    assert header_values(hop.deliveries[0].content, "X-Spam-Flag") == [b"YES"]
