"""Verdict headers, and the same message before and after tagging and delivery."""

import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synsift.mail import parse
from synsift.mail.headers import edited, header_edits, header_values, our_verdict, tag, without_verdicts
from synsift.mail.identity import identity
from synsift.mail.mailboxes import read_messages, write_mbox
from synsift.mail.verdict import Verdict

SPAM = Verdict("spam", 7.26, 5.0, "model", "12")
HAM = Verdict("ham", -3.0, 5.0)
RECEIVED = b"Received: from sender.test (sender.test [192.0.2.1])\r\n\tby mx.example.org (Postfix) id 4A\r\n"
AUTHORED = (
    b"From: Shop <shop@sender.test>\r\nTo: you@example.org\r\nSubject: Cheap\r\n pills\r\n"
    b"Message-ID: <1@sender.test>\r\nX-Mailer: Bulk\r\n\r\n"
    b"Buy now\r\nFrom us, at 10:30 today\r\n>From here\r\nX-Spam-Flag: in the body\r\n"
)
ARRIVING = RECEIVED + AUTHORED
DELIVERY = (
    b"Return-Path: <shop@sender.test>\r\nDelivered-To: you@example.org\r\nX-Original-To: you@example.org\r\n"
    b"Received: from mx.example.org\r\n\tby mx.example.org with LMTP id 5B\r\n"
    b"Authentication-Results: mx.example.org; dkim=none\r\n"
    b"Received: from localhost (localhost [127.0.0.1])\r\n\tby mx.example.org (Postfix) id 4C\r\n"
)


def verdict_headers(verdict, newline=b"\r\n"):
    return edited(b"", header_edits(b"", verdict), newline)


def values(verdict):
    return dict(line.split(": ", 1) for line in verdict_headers(verdict, b"\n").decode().splitlines())


def test_spam_in_spamassassins_forms():
    headers = values(SPAM)
    assert headers["X-Synsift-Verdict"] == "spam; reason=model; model=12"
    assert headers["X-Spam-Status"].startswith("Yes, score=7.3 required=5.0 tests=SYNSIFT_MODEL autolearn=")
    assert (headers["X-Spam-Flag"], headers["X-Spam-Score"], headers["X-Spam-Level"]) == (
        "YES",
        "7.3",
        "*" * 7,
    )
    assert values(Verdict("spam", 1000, 5, "gtube"))["X-Spam-Level"] == "*" * 50


@pytest.mark.parametrize(
    ("verdict", "score"),
    [
        (HAM, "0.0"),
        (Verdict("ham", -0.01, 5.0), "0.0"),
        (Verdict("unsure", 4.97, 5.0), "4.9"),
        (Verdict("unscanned", 0.0, 5.0, "untrained"), "0.0"),
    ],
)
def test_other_mail_trips_no_rule(verdict, score):
    headers = values(verdict)
    assert headers["X-Spam-Score"] == score
    assert "X-Spam-Flag" not in headers
    assert "yes" not in headers["X-Spam-Status"].lower()
    assert headers["X-Synsift-Verdict"] == f"{verdict.label}; reason={verdict.reason}"


@pytest.mark.parametrize("newline", [b"\r\n", b"\n"])
def test_tagging_replaces_verdicts_and_changes_nothing_else(newline):
    forged = (
        b"x-spam-status : No,\r\n\tscore=-9\r\nX-Spam: no\r\nX-SYNSIFT-Verdict: ham\r\nX-Bogosity: Ham\r\n"
    )
    clean = b"X-Spammer: kept\r\n" + ARRIVING
    envelope, raw, clean = (
        text.replace(b"\r\n", newline)
        for text in (b"From a Thu Jan  1\r\n", forged + clean.replace(b"To:", forged + b"To:"), clean)
    )
    assert tag(envelope + raw, SPAM) == envelope + verdict_headers(SPAM, newline) + clean
    assert without_verdicts(raw) == clean


def test_a_verdict_on_the_last_line_is_removed():
    assert tag(b"A: b\r\nX-Spam-Flag: YES", HAM) == verdict_headers(HAM) + b"A: b\r\n"


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([b"\r\n", b"\n", b" ", b":", b"Subject"]) | st.binary(max_size=3)).map(b"".join)
)
def test_any_bytes_follow_the_verdict_unchanged(raw):
    tagged = tag(raw, SPAM)
    assert tagged.endswith(raw)
    assert our_verdict(tagged) == "spam"
    assert header_values(tagged, "x-spam-flag") == [b"YES"]


def test_only_spam_has_its_subject_tagged():
    tagged = tag(ARRIVING, SPAM, "[junk]")
    assert header_values(tagged, "Subject") == [b"[junk] Cheap pills"]
    assert header_values(tagged, "X-Spam-Prev-Subject") == [b"Cheap pills"]
    assert tag(ARRIVING, HAM, "[junk]") == tag(ARRIVING, HAM)


def test_text_cannot_break_out_of_a_header():
    tagged = tag(ARRIVING, Verdict("spam", 9, 5, "model", "1\r\nBcc: a"), "ü\r\nBcc: b")
    assert tagged.isascii()
    assert header_values(tagged, "Bcc") == []


@pytest.mark.parametrize("subject_tag", ["", "[junk]", "Müll:"])
@pytest.mark.parametrize(
    "arriving",
    [
        ARRIVING,
        ARRIVING.replace(b"Subject: Cheap\r\n pills\r\n", b""),
        ARRIVING.replace(b"Cheap\r\n pills", b""),
        ARRIVING.replace(b"Cheap", b"=?utf-8?q?G=C3=BCnstig?="),
        ARRIVING.replace(b"To:", b"Bcc: other@example.org\r\nTo:"),
    ],
    ids=["plain", "no subject", "empty subject", "encoded subject", "bcc"],
)
def test_the_same_message_after_tagging_delivery_and_an_mbox(arriving, subject_tag, tmp_path):
    tagged = tag(arriving, SPAM, subject_tag)
    delivered = DELIVERY + tagged.replace(b"Bcc: other@example.org\r\n", b"")
    read = delivered.replace(b"\r\n\r\n", b"\r\nStatus: RO\r\nX-UID: 7\r\nContent-Length: 9\r\n\r\n", 1)
    write_mbox(mbox := io.BytesIO(), [read])
    (tmp_path / "mbox").write_bytes(mbox.getvalue())
    [(_, from_mbox)] = read_messages([tmp_path / "mbox"])
    for copy in (tagged, delivered, read, read.replace(b"\r\n", b"\n"), from_mbox):
        assert parse(copy) == parse(arriving, arriving=True)
        assert identity(copy) == identity(arriving)
        assert our_verdict(copy) == "spam"


def test_other_filters_verdicts_are_no_evidence():
    verdicts = (
        b"X-Spam-Status: Yes, score=9\r\nX-Rspamd-Action: add header\r\nX-Bogosity: Spam\r\n"
        b"X-DSPAM-Result: Spam\r\n"
        b"X-Example-MailScanner-SpamCheck: spam\r\nX-Microsoft-Antispam: BCL:9\r\nX-Gmail-Labels: Spam\r\n"
    )
    judged = verdicts + ARRIVING.replace(b"Subject: ", b"Subject: ***SPAM*** ")
    assert parse(judged) == parse(ARRIVING)
    assert identity(judged) == identity(ARRIVING)


def test_a_forged_mark_hides_nothing():
    mark = verdict_headers(HAM) + b"X-Spam-Prev-Subject: pills\r\n"
    on_top, lower = RECEIVED + mark + AUTHORED, ARRIVING.replace(b"X-Mailer", mark + b"X-Mailer")
    expected = parse(ARRIVING)
    assert b"192.0.2.1" in expected.headers
    assert parse(on_top, arriving=True) == expected
    assert parse(DELIVERY + tag(on_top, SPAM)) == expected
    assert parse(verdict_headers(SPAM) + on_top) == expected
    assert parse(lower) == expected
    assert our_verdict(lower) is None


@pytest.mark.parametrize(
    ("old", "new"), [(b"<1@", b"<2@"), (b"Buy now", b"Buy how"), (b"Cheap", b"Dear"), (b"you@", b"me@")]
)
def test_another_message_has_another_identity(old, new):
    assert identity(ARRIVING.replace(old, new)) != identity(ARRIVING)


def test_a_copy_cut_short_keeps_its_identity():
    long = ARRIVING + b"more text\r\n" * 20_000
    assert identity(long[:50_000]) == identity(long)
