import gzip
import io
import os
import shutil
import time

import pytest

from support.teaching import put, sample, samples, stored_counts, teach
from synsift.learning.folders import reconcile
from synsift.mail.headers import tag
from synsift.mail.identity import identity
from synsift.mail.mailboxes import write_mbox
from synsift.mail.verdict import Verdict
from synsift.settings import Home, load_settings
from synsift.store.history import HistoryEntry, open_history
from synsift.store.messages import open_store

RAW = sample("spam", 0)


@pytest.fixture
def maildir(home, tmp_path):
    """A mailbox whose inbox is watched as ham, and whose Junk as spam."""
    root = tmp_path / "Maildir"
    for folder in ("", ".Junk", ".Trash", ".Archive"):
        for part in ("new", "cur", "tmp"):
            (root / folder / part).mkdir(parents=True)
    home.settings_file.write_text(f'[watch]\nham = ["{root}", "{root}/.Archive/"]\nspam = ["{root}/.Junk"]')
    return root


def look(home, **options):
    return reconcile(home, load_settings(home), **options)


def counts_after_a_look(home):
    look(home)
    return stored_counts(home)


def tagged(label, raw=RAW):
    return tag(raw, Verdict(label, 9 if label == "spam" else 0, 5))


def let_the_clock_tick():
    """File times come from a clock that lags by up to one timer tick."""
    time.sleep(0.03)


def test_moving_relabels_and_emptying_forgets_nothing(home):
    path = put(home.spam / "a.eml", RAW)
    assert counts_after_a_look(home) == (0, 1)
    for folder, counts in ((home.ham, (1, 0)), (home.spam, (0, 1)), (home.ham, (1, 0))):
        path = path.rename(folder / "b.eml")
        assert counts_after_a_look(home) == counts
    path.unlink()
    assert counts_after_a_look(home) == (1, 0)


def test_moving_a_whole_folder_relabels(home):
    put(home.spam / "batch" / "a.eml", RAW)
    look(home)
    (home.spam / "batch").rename(home.ham / "batch")
    assert counts_after_a_look(home) == (1, 0)


@pytest.mark.parametrize(("action", "counts"), [("ham", (1, 0)), ("forget", (0, 0))])
def test_a_flag_change_does_not_undo_a_later_decision(home, maildir, action, counts):
    path = put(maildir / ".Junk/new/1", RAW)
    look(home)
    teach(home, action, [RAW])
    for name in ("1:2,", "1:2,S"):
        let_the_clock_tick()
        path = path.rename(maildir / ".Junk/cur" / name)
        assert counts_after_a_look(home) == counts


def test_the_newest_label_wins_between_a_file_and_learn(home):
    path = put(home.ham / "a.eml", RAW)
    teach(home, "spam", [RAW])
    assert counts_after_a_look(home) == (0, 1)
    path.unlink()
    look(home)
    let_the_clock_tick()
    put(path, RAW)
    assert counts_after_a_look(home) == (1, 0)


def test_trash_drafts_and_the_servers_own_files_teach_nothing(home, maildir):
    names = ["tmp/1", ".Trash/cur/2", "Trash/3", "Drafts/cur/4", "Junk/5", "cur/6:2,ST", "dovecot-uidlist"]
    for name, raw in zip(names, samples("ham", 7), strict=True):
        put(maildir / name, raw)
    assert counts_after_a_look(home) == (0, 0)


def test_a_rescue_counts_although_the_mailbox_kept_another_copy(home, maildir):
    kept = put(maildir / "cur/1:2,", tagged("ham"))
    look(home)
    junked = put(maildir / ".Junk/cur/2", tagged("ham"))
    assert counts_after_a_look(home) == (0, 1)
    kept.rename(maildir / "cur/1:2,S")
    assert counts_after_a_look(home) == (0, 1)
    junked.rename(maildir / "cur/3")
    assert counts_after_a_look(home) == (1, 0)


@pytest.mark.parametrize("read", ["1", "2"])
def test_reading_one_of_several_kept_copies_is_no_rescue(home, maildir, read):
    for name in "123":
        put(maildir / f"cur/{name}:2,", tagged("ham"))
        look(home)
    (maildir / "cur/3:2,").rename(maildir / ".Junk/cur/3")
    assert counts_after_a_look(home) == (0, 1)
    (maildir / f"cur/{read}:2,").rename(maildir / f"cur/{read}:2,S")
    assert counts_after_a_look(home) == (0, 1)


def test_deleting_from_junk_teaches_no_ham(home, maildir):
    path = put(maildir / ".Junk/cur/1", RAW)
    look(home)
    path.rename(maildir / ".Trash/cur/1")
    assert counts_after_a_look(home) == (0, 1)


@pytest.mark.parametrize(
    ("folder", "verdict", "counts"),
    [
        (".Junk", "spam", (0, 0)),
        (".Junk", "ham", (0, 1)),
        (".Junk", "unsure", (0, 1)),
        ("", "ham", (0, 0)),
        ("", "unsure", (0, 0)),
        ("", "unscanned", (0, 0)),
        ("", "spam", (1, 0)),
        (".Archive", "ham", (1, 0)),
    ],
)
def test_mail_that_lies_where_our_verdict_sent_it_is_no_evidence(home, maildir, folder, verdict, counts):
    put(maildir / folder / "new/1", tagged(verdict))
    assert counts_after_a_look(home) == counts


def test_nor_is_it_if_only_the_history_knows_the_verdict(home, maildir):
    with open_history(home.path, create=True) as history:
        entry = HistoryEntry(time.time(), "", [], "", "", Verdict("spam", 9, 5), RAW)
        history.add([entry], load_settings(home).history)
    put(maildir / ".Junk/new/1", RAW)
    assert look(home).own_verdicts == 1
    assert stored_counts(home) == (0, 0)


def test_it_counts_in_the_homes_own_folders_or_by_a_setting(home, maildir):
    put(home.spam / "1", tagged("spam"))
    put(maildir / ".Junk/new/1", tagged("spam", sample("spam", 1)))
    reconcile(home, load_settings(home, {"watch.own_verdicts": True}))
    assert stored_counts(home) == (0, 2)


def test_moving_it_back_to_where_our_verdict_sent_it_is_a_persons_label(home, maildir):
    path = put(maildir / ".Junk/cur/1", tagged("spam"))
    look(home)
    path = path.rename(maildir / "cur/1")
    assert counts_after_a_look(home) == (1, 0)
    path.rename(maildir / ".Junk/cur/1")
    assert counts_after_a_look(home) == (0, 1)


def test_a_slow_write_is_waited_for_and_a_fragment_is_replaced(home):
    path = home.spam / "a.eml"
    path.write_bytes(RAW[:200])
    assert look(home, settle_seconds=600).unfinished
    assert stored_counts(home) == (0, 0)
    look(home, settle_seconds=0)
    with path.open("ab") as file:
        file.write(RAW[200:])
    look(home, settle_seconds=0)
    with open_store(home.path) as store:
        assert [stored.identity for stored in store.listing()[1]] == [identity(RAW)]


def test_an_mbox_teaches_only_what_it_gains(home, tmp_path):
    def write(raws):
        write_mbox(buffer := io.BytesIO(), raws)
        put(tmp_path / "Junk", buffer.getvalue())

    home.settings_file.write_text(f'watch.spam = ["{tmp_path}/Junk"]')
    raws = samples("spam", 4)
    write(raws[:3])
    look(home)
    teach(home, "ham", raws[1:2])
    let_the_clock_tick()
    write(raws[1:])
    assert counts_after_a_look(home) == (1, 3)


def test_files_are_unchanged_and_odd_ones_are_read_or_named(home):
    files = {"a.gz": gzip.compress(RAW), os.fsdecode(b"\xff.eml"): sample("spam", 1), "b.pdf": b"%PDF-1.4"}
    paths = [put(home.spam / name, raw) for name, raw in files.items()]
    before = [(path.read_bytes(), path.stat().st_ctime_ns) for path in paths]
    assert [source for source, _ in look(home).unreadable] == [str(home.spam / "b.pdf")]
    assert stored_counts(home) == (0, 2)
    assert [(path.read_bytes(), path.stat().st_ctime_ns) for path in paths] == before
    assert not look(home).taught


def test_a_missing_folder_is_named_and_its_return_teaches_nothing_again(home, maildir):
    put(maildir / ".Junk/cur/1", RAW)
    look(home)
    teach(home, "forget", [RAW])
    away = (maildir / ".Junk").rename(maildir / ".away")
    assert look(home).unreadable == [(str(maildir / ".Junk"), "it does not exist")]
    away.rename(maildir / ".Junk")
    assert counts_after_a_look(home) == (0, 0)


def test_the_newest_files_of_a_backlog_go_first(home):
    for number, raw in enumerate(samples("ham", 5)):
        put(home.ham / str(number), raw)
    let_the_clock_tick()
    put(home.spam / "correction", RAW)
    assert look(home, most_files=2).unfinished
    assert stored_counts(home) == (1, 1)
    assert counts_after_a_look(home) == (5, 1)


def test_a_backlog_taught_newest_first_still_lets_the_newest_label_win(home):
    put(home.ham / "a", RAW)
    let_the_clock_tick()
    put(home.spam / "a", RAW)
    look(home, most_files=1)
    assert counts_after_a_look(home) == (0, 1)


def test_a_watched_folder_that_holds_the_home_does_not_learn_the_homes_files(home, tmp_path):
    home.settings_file.write_text(f'watch.ham = ["{tmp_path}"]')
    put(home.spam / "1", RAW)
    assert not look(home, settle_seconds=0).unreadable
    assert stored_counts(home) == (0, 1)


def test_in_a_mailbox_only_what_goes_against_a_verdict_is_a_correction(home, maildir):
    archived, moved = sample("ham", 0), sample("spam", 1)
    put(maildir / ".Archive/cur/1", tagged("ham", archived))
    put(maildir / ".Junk/cur/2", tagged("ham", moved))
    look(home)
    with open_store(home.path) as store:
        assert [store.labelling(identity(raw)).correction for raw in (archived, moved)] == [False, True]


@pytest.mark.parametrize("name", ["a.eml", "copy.eml"])
@pytest.mark.parametrize("action", ["ham", "forget"])
def test_dropping_a_message_in_again_teaches_it_again(home, action, name):
    put(home.spam / "a.eml", RAW)
    look(home)
    teach(home, action, [RAW])
    let_the_clock_tick()
    (home.spam / "a.eml").rename(home.spam / "b.eml")
    assert not look(home).taught
    (home.spam / "b.eml").rename(home.spam / "a.eml")
    assert not look(home).taught
    put(home.spam / name, RAW)
    assert counts_after_a_look(home) == (0, 1)


@pytest.mark.parametrize("carry", [os.rename, os.symlink, shutil.copytree])
def test_a_home_that_is_moved_or_restored_keeps_later_decisions(home, tmp_path, carry):
    raws = samples("spam", 2)
    for number, raw in enumerate(raws):
        put(home.spam / str(number), raw)
    look(home)
    teach(home, "forget", raws[:1])
    teach(home, "ham", raws[1:])
    let_the_clock_tick()
    carry(home.path, tmp_path / "elsewhere")
    assert counts_after_a_look(Home(tmp_path / "elsewhere")) == (1, 0)


def test_a_label_repeated_in_bulk_is_newer_than_a_file_not_yet_read(home):
    raws = samples("ham", 30)
    teach(home, "ham", raws)
    let_the_clock_tick()
    put(home.spam / "a", raws[0])
    teach(home, "ham", raws)
    assert counts_after_a_look(home) == (30, 0)


def test_a_file_that_cannot_be_examined_is_named_and_not_waited_for(home, monkeypatch):
    path, stat = str(put(home.spam / "a", RAW)), os.stat

    def denying(name, **options):
        if name == path:
            raise PermissionError(13, "Permission denied")
        return stat(name, **options)

    monkeypatch.setattr(os, "stat", denying)
    found = look(home)
    assert (found.unreadable, found.unfinished) == ([(path, "Permission denied")], set())
