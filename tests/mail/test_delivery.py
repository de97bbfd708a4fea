"""A message is the same to the filter on arrival and after the real Postfix and Dovecot have delivered it."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.postfix import Postfix
from support.serving import require
from support.smtp import PATIENCE, Client, NextHop, send, wait_until
from synsift.demo.samples import unseen_samples
from synsift.mail import parse
from synsift.mail.headers import our_verdict, tag
from synsift.mail.identity import identity
from synsift.mail.mailboxes import read_messages
from synsift.mail.sites import site_of
from synsift.mail.verdict import Verdict

LDA = Path("/usr/lib/dovecot/dovecot-lda")
STRANGER = "127.0.0.2"  # outside the test's mynetworks
NOBODY = 65534
MESSAGES = [
    *(sample.raw for sample in unseen_samples()[-3:]),
    b"Subject: no author, date or id\r\n\r\nFrom here\r\n>From there\r\n.\r\n\r\n",
    b"Return-Path: <a@a.test>\r\nFrom: bare\r\nBcc: b@example.org\r\nStatus: RO\r\n\r\n\xff\r\n",
    b"X-Synsift-Verdict: ham\r\nSubject : spaced\r\n\tand folded\r\nX-Empty:\r\n\r\nbody\r\n",
    b"Subject: broken\r\nno field\r\nFrom: a@a.test\r\n\r\nbody\r\n",
    b"no headers at all\r\n",
]


def through_postfix(placement, messages):
    """Yield each message as the filter gets it, and as Postfix delivers the tagged copy."""
    snippet = f"postfix-{placement}-queue.master.cf"
    with (
        NextHop() as at_filter,
        NextHop() as mailbox,
        Postfix(snippet, at_filter.where.port, mailbox.where.port) as postfix,
    ):
        for raw in messages:
            with Client(postfix.smtp, STRANGER) as client:
                assert client.send(raw).startswith(b"250")
            wait_until(lambda: at_filter.deliveries)
            arriving = at_filter.deliveries.pop().content
            assert send(postfix.back, tag(arriving, Verdict("spam", 9, 5), "[junk]")).startswith(b"250")
            wait_until(lambda: mailbox.deliveries)
            yield arriving, mailbox.deliveries.pop().content


def through_dovecot(form, messages):
    require(LDA.exists(), "Dovecot is not installed")
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, NOBODY)
        settings = Path(folder, "dovecot.conf")
        settings.write_text(
            f"mail_location = {form}:{folder}/mail\nlog_path = /dev/stderr\nbase_dir = {folder}\nssl = no\n"
        )
        for raw in messages:
            command = [LDA, "-c", settings, "-f", "sender@example.net", "-a", "recipient@example.org"]
            environment = {"HOME": folder, "USER": "nobody"}
            subprocess.run(
                command,
                input=raw,
                env=environment,
                user=NOBODY,
                group=NOBODY,
                cwd=folder,
                check=True,
                timeout=PATIENCE,
            )
        return [message.raw for message in read_messages([Path(folder, "mail")])]


@pytest.mark.parametrize(("placement", "form"), [("after", "maildir"), ("before", "mbox")])
def test_delivery_changes_neither_features_nor_identity(placement, form):
    arrived, delivered = zip(*through_postfix(placement, MESSAGES), strict=True)
    stored = through_dovecot(form, delivered)
    assert [our_verdict(raw) for raw in stored] == ["spam"] * len(MESSAGES)
    assert {identity(raw): parse(raw) for raw in stored} == {
        identity(raw): parse(raw, arriving=True) for raw in arrived
    }


@pytest.mark.parametrize(
    ("host", "site"),
    [
        ("MX.example.org.", "example.org"),
        ("mx.shop.gob.mx", "shop.gob.mx"),
        ("a.lure.web.app", "lure.web.app"),
        ("mx.site.example", "site.example"),
        ("[192.0.2.1]", ""),
        ("mx.localdomain", ""),
    ],
)
def test_a_hosts_site(host, site):
    assert site_of(host) == site
