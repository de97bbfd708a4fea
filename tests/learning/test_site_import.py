"""`train --site` and `watch.sites`."""

import io
import json
import os

import pytest

from support.retraining import running
from support.site import maildir
from support.teaching import mail, put, sample, samples, stored_counts, wait_until
from synsift.learning.folders import reconcile
from synsift.learning.roots import watched_roots
from synsift.learning.site_import import fair_share
from synsift.mail.headers import tag
from synsift.mail.identity import identity
from synsift.mail.mail_root import find_mailboxes
from synsift.mail.mailboxes import write_mbox
from synsift.mail.verdict import Verdict
from synsift.settings import load_settings
from synsift.store.messages import open_store

HAM, SPAM = Verdict("ham", 0, 5), Verdict("spam", 9, 5)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "vmail"


def fill(folder, raws, first=1_700_000_000):
    """Each was delivered after the one before."""
    maildir(folder)
    return [put(folder / "cur" / f"{first + n}.M{n}.mx:2,S", raw) for n, raw in enumerate(raws)]


def mbox(path, raws):
    write_mbox(file := io.BytesIO(), raws)
    put(path, file.getvalue())


def user(root, name, start, ham=12, spam=12):
    fill(box := root / "example.org" / name / "Maildir", samples("ham", ham, start))
    fill(box / ".Junk", samples("spam", spam, start))
    return box


def lessons(home, raw):
    with open_store(home.path) as store:
        return [(one.label, one.teacher) for one in store.lessons_on(identity(raw))]


def surveyed(run, home, *words):
    said = json.loads(run(home, "train", "--json", "--site", *words).splitlines()[0])
    return {one["owner"].partition("@")[0]: one for one in said["site"]["users"]}


@pytest.mark.parametrize(
    ("layout", "junk", "owner"),
    [
        ("example.org/ann", ".Junk", "ann@example.org"),
        ("example.org/al/Maildir", ".INBOX.Spam", "al@example.org"),
        ("example.org/mail/Maildir", ".Junk", "mail@example.org"),
        ("example.org/first.last/mail", "Junk", "first.last@example.org"),
        ("ann@example.org", ".Courrier ind&AOk-sirable", "ann@example.org"),
        ("ann/.maildir", ".Junk", "ann@localhost"),
        ("home/first.last/Maildir", ".Junk", "first.last@localhost"),
        ("vmail1/example.org/a/n/n/ann-2020.01.02.03.04.05/Maildir", ".Junk", "ann@example.org"),
        ("account/mail/example.org/ann", ".spam", "ann@example.org"),
    ],
)
def test_the_usual_layouts_are_found_from_the_root_or_a_pattern(root, layout, junk, owner):
    maildir(maildir(root / layout) / junk)
    maildir(root / layout / ".Trash.Junk")
    for pattern in (str(root), f"{root}/*", f"{root}{'/*' * len(layout.split('/'))}"):
        if ".maildir" not in layout or pattern.count("*") < 2:  # A star matches no hidden name.
            found = find_mailboxes(pattern, pytest.fail)
            assert found == [(owner, str(root / layout), (str(root / layout / junk),))]


def test_aliases_spam_traps_and_a_users_other_files_are_no_users(root):
    maildir(root / "zoe" / "Maildir")
    maildir(root / "bob" / "Downloads" / "corpus" / "Maildir")
    maildir(root / "spam" / "Maildir")
    mbox(root / "bob" / "saved", samples("ham", 2))
    (root / "alias").symlink_to(root / "zoe")
    assert [one.owner for one in find_mailboxes(str(root), pytest.fail)] == ["zoe@localhost"]


def test_a_pattern_of_maildirs_lets_no_user_pose_as_another(root):
    maildir(root / "ann" / "Maildir")
    maildir(root / "bob" / "Maildir" / "example.org" / "ann")
    assert [one.owner for one in find_mailboxes(f"{root}/*/Maildir", pytest.fail)] == ["ann@localhost"]


def test_an_alias_is_no_user_where_the_root_is_a_link(root, tmp_path):
    maildir(root / "zoe")
    (root / "alias").symlink_to(root / "zoe")
    (tmp_path / "linked").symlink_to(root)
    assert [one.owner for one in find_mailboxes(f"{tmp_path}/linked", pytest.fail)] == ["zoe@localhost"]


@pytest.mark.parametrize("watches", [False, True])
def test_no_link_leads_out_of_a_mailbox(home, root, tmp_path, run, watches):
    fill(ann := root / "ann" / "Maildir", samples("ham", 2))
    fill(bob := root / "bob" / "Maildir", [sample("ham", 10)])
    [secret] = fill(tmp_path / "private", [sample("ham", 20)])
    for name, target in {".Junk": ann, ".Lists": tmp_path / "private", "cur/1.mx:2,S": secret}.items():
        (bob / name).symlink_to(target)
    if watches:
        reconcile(home, load_settings(home, {"watch.sites": [str(root)]}))
    else:
        run(home, "train", "--site", root)
    assert stored_counts(home) == (3, 0)
    assert lessons(home, sample("ham", 0)) == [("ham", "ann@localhost")]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_user_may_link_only_to_a_mailbox_of_their_own(home, root, tmp_path):
    [mine], _ = (fill(tmp_path / name, [sample("ham", n)]) for n, name in enumerate(("mine", "private")))
    (link := root / "bob" / "Maildir").parent.mkdir(parents=True)
    link.symlink_to(tmp_path / "mine")
    for path in (link, tmp_path / "mine", mine):
        os.lchown(path, 4000, 4000)
    settings = load_settings(home, {"watch.sites": [str(root)]})
    roots = watched_roots(home, settings)
    assert len(reconcile(home, settings).taught) == 1

    link.unlink()
    link.symlink_to(tmp_path / "private")
    os.lchown(link, 4000, 4000)
    assert not reconcile(home, settings, roots).taught
    refused = []
    assert not find_mailboxes(str(root), lambda path, why: refused.append(path))
    assert refused == [str(link)]


def test_each_user_is_the_teacher_of_their_own_mail(home, root, run):
    ann, bob = user(root, "ann", 0), user(root, "bob", 100)
    fill(ann / ".Archive.2026", [sample("ham", 50)])
    fill(ann / ".Trash", [sample("spam", 51)])
    fill(ann / ".Sent", [mail("Hello", sender="ann@example.org", to="friend@example.net")])

    assert "25 ham and 24 spam of 2 users" in run(home, "train", "--site", root, "--dry-run")
    assert stored_counts(home) == (0, 0)
    said = run(home, "train", "--site", root)
    assert ["ann@example.org", "13", "12", "1"] in [line.split()[:4] for line in said.splitlines()]
    assert "25 ham and 24 spam, " in said
    assert len(run(home, "lessons", "--by=bob@example.org", "--json", "--limit=99").splitlines()) == 24

    run(home, "learn", "--forget", "-", stdin=sample("ham", 0))
    run(home, "learn", "--ham", "-", stdin=sample("spam", 0))
    run(home, "erase", "--address=bob@example.org", "--yes")
    assert stored_counts(home) == (13, 11)
    fill(bob, [sample("ham", 60)], 1_600_000_000)
    run(home, "train", "--site", root)
    assert stored_counts(home) == (13, 11)


def test_a_spool_and_the_mboxes_in_homes_are_one_users(home, tmp_path, run):
    mbox(tmp_path / "spool" / "mail" / "ann", samples("ham", 5))
    mbox(tmp_path / "spool" / "mail" / "spam", samples("spam", 5, 20))
    mbox(tmp_path / "homes" / "ann" / "mail" / "Junk", samples("spam", 4))
    found = surveyed(run, home, tmp_path / "spool" / "mail", "--site", tmp_path / "homes", "--per-user=3")
    assert [(name, one["ham"], one["spam"]) for name, one in found.items()] == [("ann", 3, 3)]
    assert [bool(lessons(home, raw)) for raw in samples("ham", 5)] == [False, False, True, True, True]


def test_the_sample_is_fair_and_recent(home, root, run):
    user(root, "ann", 0, spam=0), user(root, "bob", 100, spam=0), user(root, "hoarder", 200, 150, 0)
    assert [one["ham"] for one in surveyed(run, home, root).values()] == [12, 12, 100]
    assert not lessons(home, sample("ham", 249)) and lessons(home, sample("ham", 250))
    assert fair_share([0, 0, 0, 300, 400, 5000]) == 800


def test_mail_that_lies_where_our_verdict_sent_it_teaches_nothing(home, root, run):
    raws = [tag(sample("ham", n), verdict) for n, verdict in enumerate([HAM, SPAM] * 4)]
    fill(root / "ann", [*raws[:2], tag(sample("ham", 9), Verdict("unscanned", 0, 5))])
    fill(root / "ann" / ".Junk", raws[2:4])
    fill(root / "ann" / ".Archive", raws[4:5])
    fill(root / "unsorted", raws[6:])
    assert [(one["ham"], one["own_verdicts"]) for one in surveyed(run, home, root).values()] == [
        (3, 2),
        (0, 2),
    ]
    assert [n for n, raw in enumerate(raws) if lessons(home, raw)] == [1, 2, 4]


@pytest.mark.parametrize("others", [1, 3])
def test_a_junk_full_of_wanted_mail_is_left_out(home, root, run, others):
    for number in range(others):
        user(root, f"user{number}", 100 * number, 30, 20)
    fill(user(root, "tidy", 900, 30, 3) / ".Junk", samples("ham", 17, 950), 1_800_000_000)
    found = surveyed(run, home, root, "--dry-run")
    assert [(one["ham"], one["spam"]) for one in found.values()] == [(30, 0)] + [(30, 20)] * others
    assert "Left out the Junk of tidy@example.org" in run(home, "train", "--site", root, "--dry-run")


def test_a_root_without_mailboxes_or_with_mdboxes_says_what_to_do(home, root, run):
    assert "No mailbox was found" in run(home, "train", "--site", root, status=1)
    (root / "ann" / "mdbox" / "mailboxes" / "INBOX" / "dbox-Mails").mkdir(parents=True)
    assert "doveadm backup" in run(home, "train", "--site", root, status=1)


def test_a_watched_site_keeps_to_the_sample_and_learns_what_comes_after(home, root, run):
    ann = user(root, "ann", 0, 5, 5)
    run(home, "train", "--site", root, "--per-user=2", "--watch")
    assert "with 1 user" in run(home, "status")
    assert not reconcile(home, load_settings(home)).taught
    oldest = min((ann / "cur").iterdir())
    oldest = oldest.rename(f"{oldest}R")
    assert not reconcile(home, load_settings(home)).taught
    oldest.rename(ann / ".Junk" / "cur" / oldest.name)
    fill(root / "example.org" / "unsorted", [tag(sample("spam", 70), SPAM)])
    assert len(reconcile(home, load_settings(home)).taught) == 1
    assert lessons(home, sample("ham", 0)) == [("spam", "ann@example.org")]


def test_the_daemon_picks_up_a_new_user(home, root):
    user(root, "ann", 0, 1, 1)
    with running(home, {"watch.sites": [f"{root}/*/*/Maildir"], "watch.rescan_seconds": 0.2}):
        wait_until(lambda: stored_counts(home) == (1, 1))
        user(root, "bob", 100, 1, 1)
        wait_until(lambda: stored_counts(home) == (2, 2))
    assert lessons(home, sample("spam", 100)) == [("spam", "bob@example.org")]
