"""What goes in comes out: the envelope, the replies and the bytes."""

import base64
import random
import re
import socket

import dkim
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from support.serving import SPAM
from support.smtp import MESSAGE, Client, send, stuff, wait_until, without_ours
from synsift.mail.headers import GTUBE, header_values, our_verdict
from synsift.proxy.trace import protocol_name
from synsift.store.history import Query, open_history


def test_a_message_gains_a_received_line_and_a_verdict_and_nothing_else(serve, hop):
    assert send(serve(hostname="filter.example.org").address) == b"250 2.0.0 Ok: queued as Q0"
    [delivery] = hop.deliveries
    assert re.fullmatch(
        rb"from client.example.net \(\[127.0.0.1\]\) by filter.example.org \(Synsift\) "
        rb"with ESMTP; \w{3}, .* [+-]\d{4}",
        header_values(delivery.content, "Received")[0],
    )
    assert header_values(delivery.content, "X-Spam-Status")[0].startswith(b"No, score=")
    assert without_ours(delivery.content) == MESSAGE


def test_the_received_line_says_when_smtputf8_was_used(daemon, hop):
    with Client(daemon.address) as client:
        for line in (b"EHLO client", "MAIL FROM:<ü@example.net> SMTPUTF8".encode(), b"RCPT TO:<a>", b"DATA"):
            client.say(line)
        client.say(MESSAGE + b"."), client.send(hello=b"")
    protocols = [re.search(rb" with (\w+);", sent.content)[1] for sent in hop.deliveries]
    assert protocols == [b"UTF8SMTP", b"ESMTP"]
    names = [protocol_name(name, True, is_utf8) for name in ("ESMTP", "LMTP") for is_utf8 in (False, True)]
    assert names == ["ESMTPS", "UTF8SMTPS", "LMTPS", "UTF8LMTPS"]


def test_spam_is_only_tagged_and_its_own_verdict_is_removed(daemon, hop):
    assert send(daemon.address, b"X-Spam-Status: No,\r\n\tforged\r\n" + SPAM).startswith(b"250")
    assert header_values(hop.deliveries[0].content, "X-Spam-Flag") == [b"YES"]
    assert without_ours(hop.deliveries[0].content) == SPAM


def test_the_subject_of_spam_is_tagged_on_request(serve, hop):
    address = serve(subject_tag="[SPAM]").address
    send(address, SPAM), send(address, MESSAGE)
    assert [header_values(sent.content, "Subject") for sent in hop.deliveries] == [
        [b"[SPAM] prize"],
        [b"Minutes"],
    ]


def test_only_extensions_of_the_next_hop_are_offered(serve, hop):
    hop.extensions = (
        b"SIZE 10240000",
        b"8BITMIME",
        b"CHUNKING",
        b"AUTH PLAIN",
        b"XCLIENT ADDR",
        b"XFORWARD ADDR",
    )
    with Client(serve(hostname="filter.example.org").address) as client:
        offers = [line[4:] for line in client.say(b"EHLO client.example.net").splitlines()]
        assert offers == [b"filter.example.org", b"SIZE 10238976", b"8BITMIME", b"XFORWARD ADDR"]
        for command in (b"AUTH PLAIN AGEAYg==", b"XCLIENT ADDR=192.0.2.1", b"BDAT 0 LAST"):
            assert client.say(command).startswith(b"500")
    assert [line[:4] for line in hop.commands] == [b"EHLO"]


def test_a_next_hop_without_extensions_is_greeted_with_helo(daemon, hop):
    hop.script["EHLO"] = b"502 5.5.2 What?"
    with Client(daemon.address) as client:
        assert b"\r\n" not in client.say(b"EHLO client.example.net")
        assert client.send(hello=b"HELO").startswith(b"250")


def test_envelopes_pass_as_they_came(daemon, hop):
    envelopes = [
        [b"MAIL FROM:<>", b"RCPT TO:<Postmaster>"],
        [
            b"MAIL FROM:<a@example.org> RET=HDRS ENVID=MiXed+2B AUTH=<> BODY=8BITMIME X-NEW",
            b"RCPT TO:<b@example.org.> NOTIFY=SUCCESS,DELAY ORCPT=rfc822;" + b"B" * 600,
        ],
        ["MAIL FROM:<büro@bücher.example> SMTPUTF8".encode(), b"RCPT TO:<\xff\xfe@example.org>"],
        [b'MAIL FROM: <"a > b"@example.org>', b"RCPT TO:<@route.example:=?utf-8?q?c?=@example.org>"],
        [
            b"XFORWARD NAME=mx.example.net ADDR=192.0.2.7",
            b"XFORWARD IDENT=4F2A1",
            b"MAIL FROM:<",
            b"RCPT TO:<a@[",
        ],
    ]
    with Client(daemon.address) as client:
        client.say(b"EHLO client.example.net")
        for envelope in envelopes:
            assert [client.say(line) for line in envelope] == [b"250 2.1.0 Fine by the hop"] * len(envelope)
            assert client.say(b"DATA") == b"354 Go on"
            assert client.say(MESSAGE + b".").startswith(b"250")
    assert [sent.envelope for sent in hop.deliveries] == [
        [line + b"\r\n" for line in lines] for lines in envelopes
    ]
    last = daemon.logged_messages[-1]
    assert (last["origin"], last["first_queue_id"], last["queue_id"]) == ("192.0.2.7", "4F2A1", "Q4")


def test_a_thousand_pipelined_recipients_each_get_the_next_hops_reply(daemon, hop):
    refusal = b"550-5.1.1 Nobody here\r\n550 5.1.1 by that name"
    hop.script["RCPT"] = lambda line: (
        refusal if b"7@" in line else b"450 4.2.2 Full" if b"8@" in line else None
    )
    lines = [b"RCPT TO:<user%d@example.org>\r\n" % number for number in range(1000)]
    with Client(daemon.address) as client:
        client.say(b"EHLO client.example.net")
        client.sock.sendall(b"MAIL FROM:<>\r\n" + b"".join(lines) + b"DATA\r\n")
        _, *replies, go_on = [client.reply() for _ in range(1002)]
        assert replies == [hop.script["RCPT"](line) or b"250 2.1.0 Fine by the hop" for line in lines]
        assert go_on.startswith(b"354")
        client.sock.sendall(MESSAGE + b".\r\nQUIT\r\n")
        assert [client.reply()[:3] for _ in range(3)] == [b"250", b"221", b""]
    assert len(hop.deliveries[0].envelope) == 801


@pytest.mark.parametrize("step", ["MAIL", "RCPT", "DATA", "dot"])
def test_the_next_hops_refusals_come_back(daemon, hop, step):
    for refusal in (b"451 4.7.1 Later, please", b"554 5.7.1 Never", b"421 4.3.2 Closing"):
        hop.script[step] = refusal
        assert send(daemon.address) == refusal
    assert not hop.deliveries


def test_awkward_messages_arrive_unchanged(daemon, hop):
    messages = [
        b"",
        b".\r\n",
        b"\r\n",
        b"no header at all\r\n",
        b"From sender@example.org Mon Jan  1 00:00:00 2024\r\nSubject: mbox\r\n\r\nx\r\n",
        MESSAGE + b".\r\n..\r\n.leading\r\n\r\n\r\n",
        MESSAGE + bytes(byte for byte in range(256) if byte not in b"\r\n") + b"\r\n",
        MESSAGE + b"x" * 3_000_000 + b"\r\n",
        MESSAGE + b".\r\n" * 300_000,
        b"Subject: " + b"long " * 200_000 + b"\r\n\r\nx\r\n",
    ]
    with Client(daemon.address) as client:
        assert all(client.send(message).startswith(b"250") for message in messages)
    assert [without_ours(sent.content) for sent in hop.deliveries] == messages
    assert all(our_verdict(sent.content) in ("ham", "unsure", "spam") for sent in hop.deliveries)


def test_any_bytes_arrive_however_the_writes_are_split(daemon, hop):
    draw = random.Random(3)
    atoms = [b"\r", b"\n", b"\r\n", b".", b"\r\n.\r\n", b"\n.\n", b"\r.\r", b"\0", b"\xff", b"x" * 65_530]
    with Client(daemon.address) as client:
        for _ in range(150):
            message = b"".join(draw.choices(atoms, [9] * 9 + [1], k=draw.randrange(25))) + b"\r\n"
            client.begin()
            wire = stuff(message) + b".\r\n"
            while wire:
                size = draw.choice([1, 2, 3, max(1, len(wire) - 3)])
                client.sock.sendall(wire[:size])
                wire = wire[size:]
            assert client.reply().startswith(b"250")
            assert without_ours(hop.deliveries.pop().content) == re.sub(rb"\r\n|\r|\n", b"\r\n", message)


def test_nothing_can_be_smuggled_to_a_careless_next_hop(daemon, hop):
    second = b"MAIL FROM:<boss@example.org>\r\nRCPT TO:<clerk@example.org>\r\nDATA\r\nPay.\r\n"
    endings = [b"\n.\n", b"\n.\r\n", b"\r\n.\n", b"\r.\r\n", b"\r\n.\r", b"\r.\r"]
    with Client(daemon.address) as client:
        for ending in endings:
            client.begin()
            assert client.say(MESSAGE + b"x" + ending + second + b".").startswith(b"250")
        assert client.say(b"MAIL FROM:<>\rRCPT TO:<clerk@example.org>").startswith(b"501")
    assert [sent.content.endswith(second) for sent in hop.deliveries] == [True] * len(endings)
    assert not any(b"clerk" in command for command in hop.commands)


def test_a_verdict_cannot_hide_behind_a_bare_line_end_or_a_huge_header(daemon, hop):
    send(
        daemon.address,
        b"To: a@example.org\rX-Spam-Flag: NO\r\n"
        + b"Cc: b@example.org\r\n" * 40_000
        + b"X-Spam-Flag: NO\r\n"
        + MESSAGE,
    )
    assert b"X-Spam-Flag: NO" not in hop.deliveries[0].content


def test_a_strict_dkim_signature_still_verifies(daemon, hop):
    key = rsa.generate_private_key(65537, 1024)
    encoding = serialization.Encoding
    private = key.private_bytes(
        encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    public = key.public_key().public_bytes(encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    message = SPAM + b".dot \r\n" + "naïve ".encode() * 500 + b"\r\n\r\n"
    signature = dkim.sign(message, b"s", b"example.com", private, canonicalize=(b"simple", b"simple"))
    send(daemon.address, signature + message)

    def verifies(content):
        return dkim.verify(content, dnsfunc=lambda *_, **__: b"v=DKIM1; p=" + base64.b64encode(public))

    assert verifies(hop.deliveries[0].content)
    assert not verifies(hop.deliveries[0].content.replace(b".dot ", b".dot"))


def test_text_after_a_large_attachment_is_scored(daemon, hop):
    attachment = (
        b"Content-Type: application/zip\r\nContent-Transfer-Encoding: base64\r\n\r\n"
        + (b"A" * 76 + b"\r\n") * 80_000
    )
    message = b"Content-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\n%s--b\r\n\r\n%s\r\n--b--\r\n" % (
        attachment,
        GTUBE.encode(),
    )
    assert send(daemon.address, message).startswith(b"250")
    assert our_verdict(hop.deliveries[0].content) == "spam"


def test_rset_and_a_new_hello_are_mirrored(daemon, hop):
    with Client(daemon.address) as client:
        client.say(b"EHLO client.example.net")
        for reset in (b"RSET", b"EHLO again.example.net"):
            client.say(b"MAIL FROM:<old@example.org>"), client.say(b"RCPT TO:<old@example.org>")
            assert client.say(reset).startswith(b"250")
            assert client.say(b"DATA").startswith(b"503")
        assert client.send(hello=b"").startswith(b"250")
    assert b"old@" not in b"".join(hop.deliveries[0].envelope)


def test_commands_out_of_order_never_reach_the_next_hop(daemon, hop):
    with Client(daemon.address) as client:
        lines = [
            b"MAIL FROM:<>",
            b"EHLO",
            b"HELO c",
            b"RCPT TO:<a>",
            b"MAIL",
            b"MAIL FROM:<>",
            b"MAIL FROM:<>",
            b"XFORWARD ADDR=::1",
            b"DATA",
            b"NOOP",
            b"VRFY a",
            b"STARTTLS",
        ]
        assert [int(client.say(line)[:3]) for line in lines] == [
            503,
            501,
            250,
            503,
            501,
            250,
            503,
            503,
            503,
            250,
            252,
            454,
        ]
        assert hop.commands[1:] == [b"MAIL FROM:<>\r\n"]


def test_one_clients_unfinished_envelope_never_joins_anothers(daemon, hop):
    for lines in ([b"XFORWARD ADDR=192.0.2.1"], [b"MAIL FROM:<>", b"RCPT TO:<old@example.org>"]):
        with Client(daemon.address) as client:
            for line in [b"EHLO client.example.net", *lines, b"QUIT"]:
                client.say(line)
        send(daemon.address)
    assert [len(sent.envelope) for sent in hop.deliveries] == [2, 2]


def test_a_message_whose_client_leaves_early_is_not_delivered(daemon, hop):
    with Client(daemon.address) as client:
        client.begin()
        client.sock.sendall(MESSAGE)
    wait_until(lambda: hop.ended)
    assert not hop.deliveries


def test_a_client_that_closes_its_side_after_the_message_still_hears_the_reply(daemon, hop):
    with Client(daemon.address) as client:
        client.begin()
        client.sock.sendall(MESSAGE + b".\r\n")
        client.sock.shutdown(socket.SHUT_WR)
        assert client.reply().startswith(b"250")


def test_connections_to_the_next_hop_are_reused_and_then_closed(serve, hop):
    address = serve(reuse_seconds=60).address
    send(address), send(address)
    assert [sent.connection for sent in hop.deliveries] == [0, 0]
    send(serve(reuse_seconds=0.1).address)
    wait_until(lambda: hop.commands.count(b"QUIT\r\n") >= 2 and hop.ended == len(hop.connections))


def test_history_has_the_envelope_and_the_queue_id(daemon, hop):
    send(daemon.address, SPAM, recipients=[b"historian@example.org"])

    def found():
        with open_history(daemon.home.path) as history:
            return history.search(Query("historian"), 1)

    [scan] = wait_until(found)
    assert (scan.sender, scan.queue_id, scan.subject, scan.verdict) == (
        "sender@example.net",
        "Q0",
        "prize",
        "spam",
    )
