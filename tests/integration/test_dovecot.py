"""`init dovecot` against a private Dovecot. The daemon runs as the user daemon, and mail is nobody's."""

import contextlib
import imaplib
import itertools
import json
import smtplib

import pytest

from support.sieve import dovecot_site
from support.site import (
    as_user,
    invoke,
    program,
    run,
    synsift_as,
)
from support.smtp import PATIENCE, wait_until
from support.teaching import mail
from synsift.mail.headers import tag
from synsift.mail.identity import identity
from synsift.mail.verdict import Verdict
from synsift.store.messages import open_store

NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def site():
    with dovecot_site() as site:
        yield site


class User:
    def __init__(self, site):
        self.site, self.name = site, f"user{next(NUMBERS)}"
        self.imap = imaplib.IMAP4("127.0.0.1", site.port, timeout=PATIENCE)
        self.imap.login(self.name, "secret")

    def receive(self, label, score, body="Some words.", threshold=5.0):
        raw = mail(f"{body} {self.name} {score}", number=next(NUMBERS)).replace(b"\n", b"\r\n")
        with smtplib.LMTP(str(self.site.folder / "base" / "lmtp"), local_hostname="mx.example.org") as lmtp:
            lmtp.sendmail("sender@example.org", self.name, tag(raw, Verdict(label, score, threshold)))
        return raw

    def receive_judged(self, raw):
        """Tagged by the daemon, for this user."""
        asked = [program("spamc"), "-U", self.site.spamd, "-u", f"{self.name}+news@example.org"]
        with smtplib.LMTP(str(self.site.folder / "base" / "lmtp"), local_hostname="mx.example.org") as lmtp:
            lmtp.sendmail(
                "sender@example.org", self.name, run(*asked, input=raw.replace(b"\n", b"\r\n")).stdout
            )

    def count(self, mailbox):
        state, (count,) = self.imap.select(mailbox)
        return int(count) if state == "OK" else 0

    def write_script(self, text):
        self.count("INBOX")  # which makes the user's home
        script = self.site.folder / "mail" / self.name / "own.sieve"
        script.write_text(text)
        script.chmod(0o644)

    def move(self, source, target):
        self.imap.create(f'"{target}"')
        assert self.count(source) >= 1
        assert self.imap.xatom("MOVE", "*", f'"{target}"')[0] == "OK"


@pytest.fixture
def user(site):
    log = site.folder / "log"
    start, user = len(log.read_text()), User(site)
    yield user
    user.imap.logout()
    said = log.read_text()[start:]
    assert "Error" not in said, said


def label_of(site, raw):
    with open_store(site.home.path) as store:
        return (labelling := store.labelling(identity(raw))) and labelling.label


def test_only_spam_is_filed_into_junk_and_filing_teaches_nothing(site, user):
    delivered = [
        user.receive(*verdict) for verdict in (("spam", 5.0), ("unsure", 4.99), ("ham", -3), ("unscanned", 0))
    ]
    assert (user.count("Junk"), user.count("INBOX")) == (1, 3)
    assert [label_of(site, raw) for raw in delivered] == [None] * 4


def test_every_folder_that_mail_is_filed_into_is_subscribed(user):
    def subscribed():
        return {line.split()[-1] for line in user.imap.lsub()[1] if line}

    assert subscribed() == {b"Junk"}
    user.write_script('require ["fileinto", "mailbox"]; fileinto :create "Unsure";')
    user.receive("unsure", 4.0)
    assert subscribed() == {b"Junk", b"Unsure"}


def test_moves_into_and_out_of_junk_teach(site, user):
    raw = user.receive("ham", 1.0)
    user.move("INBOX", "Junk")
    assert label_of(site, raw) == "spam"
    user.move("Junk", "Archive")
    assert label_of(site, raw) == "ham"


def test_two_users_disagree_and_the_administrator_sees_undoes_and_erases(site, user, tmp_path):
    def synsift(*words):
        done = invoke(*words, "--home", site.home.path)
        assert done.exit_code == 0, done.output
        return done.output

    def deliver(number):
        for reader in (user, colleague):
            reader.receive_judged(
                mail(f"Issue {'x' * number}.", f"Week {number}", "weekly@news.example", number=number)
            )

    colleague = User(site)
    deliver(1)
    user.move("INBOX", "Junk")
    colleague.move("INBOX", "Junk")
    colleague.move("Junk", "INBOX")
    for number in range(2, 6):
        deliver(number)
    assert [(one.count("INBOX"), one.count("Junk")) for one in (user, colleague)] == [(0, 5), (5, 0)]

    (lesson,) = map(json.loads, synsift("lessons", "--by", user.name, "--json").splitlines())
    assert (lesson["label"], lesson["channel"], lesson["subject"]) == ("spam", "spamd", "Week 1")
    wait_until(lambda: colleague.name in synsift("report"))
    synsift("backup", tmp_path / "backup")
    synsift("lessons", "--by", user.name, "--undo", "--yes")
    deliver(6)
    assert user.count("INBOX") == 1
    assert invoke("restore", tmp_path / "backup", "--home", tmp_path / "copy").exit_code == 0
    assert "Week 1" in invoke("lessons", "--by", user.name, "--home", tmp_path / "copy").output
    synsift("erase", "--address", f"{colleague.name}@example.org", "--yes")
    assert colleague.name not in synsift("lessons") + synsift("report")
    colleague.imap.logout()


def test_mail_over_spamcs_usual_limit_teaches(site, user):
    raw = user.receive("ham", 1.0, body="A line of a long message.\n" * 40_000)
    user.move("INBOX", "Junk")
    assert label_of(site, raw) == "spam"


@pytest.mark.parametrize(
    "target",
    ["Trash", "Deleted Items", "Papierkorb", "Gel&APY-schte Elemente", "Junk.Old", "INBOX.Trash", "spam"],
)
def test_deleting_from_junk_teaches_nothing(site, user, target):
    raw = user.receive("spam", 9.0)
    user.move("Junk", target)
    assert label_of(site, raw) is None


def test_uploading_into_junk_teaches_nothing(site, user):
    raw = mail("Migrated from another server.")
    user.imap.create("Junk")
    user.imap.append("Junk", None, None, raw)
    assert (user.count("Junk"), label_of(site, raw)) == (1, None)


def test_a_users_own_script_cannot_teach(site):
    user = User(site)
    user.write_script('require ["vnd.dovecot.pipe", "copy"]; pipe :copy "synsift-learn" ["spam"];')
    raw = user.receive("ham", 1.0)
    assert (user.count("INBOX"), label_of(site, raw)) == (1, None)
    user.imap.logout()


def test_spamtest_reaches_ten_at_the_threshold(site, user):
    user.write_script(
        'require ["spamtest", "fileinto", "mailbox", "variables"];\n'
        'if spamtest :matches "*" { fileinto :create "level${1}"; }'
    )
    user.receive("ham", -2.0)
    user.receive("unsure", 4.99)
    user.receive("unsure", 4.0, threshold=8.0)
    user.receive("unsure", 5.0)  # shown as 4.9
    assert [user.count(f"level{level}") for level in (1, 5, 9, 10)] == [1, 1, 2, 0]


def test_the_mail_user_at_a_shell_can_neither_teach_nor_read(site):
    raw = mail("Nobody may teach this.")
    taught = run(
        site.folder / "synsift" / "synsift-learn", "spam", input=raw, check=False, **as_user("nobody")
    )
    assert taught.returncode != 0 and b"Permission denied" in taught.stderr
    command, options = synsift_as("nobody")
    for words in (["learn", "--spam"], ["history"]):
        done = run(*command, *words, "--home", site.home.path, input=raw, check=False, **options)
        assert done.returncode == 1 and b"no access" in done.stderr
    assert label_of(site, raw) is None


def test_the_sockets_group_can_teach_but_not_read(site):
    raw, member = mail("A member may teach this."), as_user("nobody") | {"extra_groups": ["daemon"]}
    run(site.folder / "synsift" / "synsift-learn", "ham", input=raw, **member)
    assert label_of(site, raw) == "ham"
    assert run("ls", site.home.path, check=False, **member).returncode != 0


def test_a_move_succeeds_while_the_daemon_is_away(site):
    user, away = User(site), site.spamd.with_name("away")
    raw = user.receive("ham", 1.0)
    site.spamd.rename(away)
    with contextlib.ExitStack() as stack:
        stack.callback(away.rename, site.spamd)
        user.move("INBOX", "Junk")
    assert (user.count("Junk"), label_of(site, raw)) == (1, None)
    wait_until(lambda: "synsift-learn" in (site.folder / "log").read_text())
    user.imap.logout()


def test_the_sites_own_plugins_stay(site):
    listed = run(
        program("doveconf"), "-c", site.folder / "dovecot.conf", "-f", "protocol=imap", "mail_plugins"
    )
    assert b"notify" in listed.stdout and b"imap_sieve" in listed.stdout
