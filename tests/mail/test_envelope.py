"""What each front end knows of a message apart from its bytes."""

import pytest

from synsift.mail.envelope import Envelope, piped_envelope, recorded_envelope
from synsift.proxy.envelopes import address_in, attributes_in, envelope_of
from synsift.spamd.protocol import Request

DELIVERED = b"Return-Path: <shop@sender.test>\nDelivered-To: you@example.org\nReceived: by mx\n\nHello\n"


@pytest.mark.parametrize(
    "envelope",
    [
        Envelope(),
        Envelope(sender=""),
        Envelope("::1", "mx", "ü@sender.test", ("a@x.test", "b@x.test"), "ann"),
    ],
)
def test_an_envelope_is_stored_and_read_back(envelope):
    assert Envelope.unpacked(envelope.packed()) == envelope


def test_the_stored_form_holds_only_what_is_known():
    assert Envelope(recipients=("a@x.test",)).packed() == b'{"recipients":["a@x.test"]}'
    assert Envelope.unpacked(None) == Envelope()


def test_only_lines_above_the_first_received_are_believed():
    assert recorded_envelope(DELIVERED) == Envelope(
        sender="shop@sender.test", recipients=("you@example.org",)
    )
    assert recorded_envelope(b"Received: by mx\n" + DELIVERED) == Envelope()
    assert recorded_envelope(b"Return-Path: <>\r\n\r\n").sender == ""


@pytest.mark.parametrize(
    "told",
    [b"a@x.test, b@x.test", b"<a@x.test>\r\nReceived: from y\r\n\tby mx\r\nX-Envelope-To: <b@x.test>"],
    ids=["exim", "spamass-milter"],
)
def test_a_scanner_is_shown_every_recipient(told):
    raw = b"From s@y.test Mon Jan  4 10:00:00 2027\nX-Envelope-From: <s@y.test>\nX-Envelope-To: %s\n" % told
    for user in ("nobody", "a@x.test"):
        found = Request("REPORT", 1.2, {"user": user}).envelope(raw + b"Received: by mx\n\nHello\n")
        assert found == Envelope(sender="s@y.test", recipients=("a@x.test", "b@x.test"))


def test_a_pipe_and_spamd_add_what_their_callers_tell():
    told = {b"CLIENT_ADDRESS": b"192.0.2.1", b"RECIPIENT": b"me@example.org"}
    assert piped_envelope(DELIVERED, told) == Envelope(
        "192.0.2.1", "", "shop@sender.test", ("me@example.org",)
    )
    account, address = (Request("CHECK", 1.5, {"user": user}) for user in ("nobody", "me@example.org"))
    assert address.envelope(DELIVERED).recipients == ("me@example.org",)
    assert account.envelope(DELIVERED) == recorded_envelope(DELIVERED)
    assert account.envelope(b"Subject: bare\n\n").recipients == ("nobody",)


@pytest.mark.parametrize(
    ("arg", "address"),
    [
        ("FROM:<> SIZE=1", ""),
        ('TO:<"a>b"@x.test> ORCPT=rfc822;<c>', '"a>b"@x.test'),
        ("FROM: bare@x.test BODY=7BIT", "bare@x.test"),
        ("TO:<\udcff@x.test>", "\ufffd@x.test"),
    ],
)
def test_the_address_in_a_command(arg, address):
    assert address_in(arg) == address


def test_xforward_names_the_client_in_place_of_the_go_between():
    def client_of(xforward):
        envelope = envelope_of("127.0.0.1", "localhost", attributes_in(xforward), "", ["a@x.test"], b"")
        return envelope.client, envelope.helo

    assert client_of("") == ("127.0.0.1", "localhost")
    assert client_of("NAME=mx ADDR=IPv6:2001:DB8::1 HELO=a+20b%41") == ("2001:db8::1", "a b%41")
    assert client_of("ADDR=[UNAVAILABLE]") == ("", "")
