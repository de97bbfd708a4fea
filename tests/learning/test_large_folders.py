"""Quick looks at large folders and mboxes learn what a full look would, and read no more than they must."""

import io

import pytest

from support.retraining import EVENTS_ONLY, running
from support.teaching import put, sample, samples, stored_counts, teach, wait_until
from synsift.learning import folders
from synsift.learning.folders import reconcile
from synsift.learning.roots import watched_roots
from synsift.mail import bookmarks, mailboxes
from synsift.mail.mailboxes import write_mbox
from synsift.settings import load_settings
from synsift.store.messages import open_store

PADDING = b"\nA line that makes the mailbox large.\n" * 300


def entry(number):
    write_mbox(file := io.BytesIO(), [sample("spam", number) + PADDING])
    return file.getvalue()


def look(home, *named, quick=True):
    settings = load_settings(home)
    roots = watched_roots(home, settings)
    hints = {root: {str(path) for path in named if path.is_relative_to(root.path)} for root in roots}
    hints = {root: paths for root, paths in hints.items() if paths} if quick else None
    return reconcile(home, settings, hints, settle_seconds=0, hints=hints)


@pytest.fixture
def maildir(home, tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "FEW_FILES", 0)
    root = tmp_path / "Maildir"
    home.settings_file.write_text(f'[watch]\nham = ["{root}"]\nspam = ["{root}/.Junk"]')
    put(root / "new/0", sample("ham", 0))
    put(root / "cur/1:2,S", sample("ham", 1))
    put(root / ".Junk/cur/2:2,S", sample("spam", 2))
    look(home, quick=False)
    return root


@pytest.fixture
def mbox(home, tmp_path):
    path = put(tmp_path / "Junk", b"".join(map(entry, range(100, 140))))
    assert path.stat().st_size > bookmarks.SMALLEST_BYTES
    home.settings_file.write_text(f'[watch]\nspam = ["{path}"]')
    look(home, quick=False)
    return path


@pytest.fixture
def read(monkeypatch):
    """The entries of mboxes that have been read."""
    entries, unquote = [], mailboxes._out_of_mbox
    monkeypatch.setattr(mailboxes, "_out_of_mbox", lambda one: entries.append(one) or unquote(one))
    return entries


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def test_a_quick_look_reads_the_named_files_that_a_full_one_would_and_that_finds_the_rest(home, maildir):
    places = (
        "new/3",
        "tmp/4",
        ".Trash/cur/5",
        ".git/6",
        "cur/7:2,T",
        "dovecot-uidlist",
        ".Junk/new/9",
        "new/lost",
    )
    *named, _ = (put(maildir / place, sample("ham", n)) for n, place in enumerate(places, 3))
    look(home, *named, maildir / "new/gone")
    assert stored_counts(home) == (3, 2)
    assert [one.source for one in look(home, quick=False).taught] == [str(maildir / "new/lost")]


@pytest.mark.parametrize("heard", [(0, 1), (0,), (1,)])
def test_marking_as_read_undoes_no_forgetting_whichever_events_arrive(home, maildir, heard):
    teach(home, "forget", [sample("ham", 0)])
    names = maildir / "new/0", (maildir / "new/0").rename(maildir / "cur/0:2,S")
    look(home, *(names[number] for number in heard))
    look(home, quick=False)
    assert stored_counts(home) == (1, 1)


def test_a_file_that_comes_back_to_a_large_folder_of_the_home_teaches_again(home, maildir, tmp_path):
    path = put(home.spam / "a", sample("spam", 3))
    put(home.spam / "b", sample("spam", 4))
    look(home, quick=False)
    teach(home, "ham", [sample("spam", 3)])
    path.rename(tmp_path / "a")
    look(home, path)
    look(home, (tmp_path / "a").rename(path))
    assert stored_counts(home) == (2, 3)


def test_events_name_the_files_of_a_linked_maildir(home, maildir, tmp_path):
    (tmp_path / "link").symlink_to(maildir)
    watched = {"watch.ham": [f"{tmp_path}/link"], "watch.spam": [f"{tmp_path}/link/.Junk"]}
    put(maildir / "new/first", sample("ham", 3))
    with running(home, EVENTS_ONLY | watched):
        wait_until(lambda: stored_counts(home) == (3, 1))
        put(maildir / "new/4", sample("ham", 4))
        wait_until(lambda: stored_counts(home) == (4, 1))
        (maildir / "new/4").rename(maildir / ".Junk/cur/4:2,S")
        wait_until(lambda: stored_counts(home) == (3, 2))


def test_many_copies_are_one_lesson(home):
    for number in range(50):
        put(home.spam / str(number), samples("spam", 1)[0])
    look(home, quick=False)
    with open_store(home.path) as store:
        assert (store.newest_lesson(), store.counts()["spam"]) == (1, 1)


@pytest.mark.parametrize("quick", [True, False])
def test_of_an_mbox_that_grows_only_the_ends_are_read(home, mbox, read, quick):
    teach(home, "forget", [sample("spam", 120) + PADDING])
    for number in (140, 141):
        append(mbox, entry(number))
        read.clear()
        assert len(look(home, mbox, quick=quick).taught) == 1
        assert len(read) == 3
    assert not look(home, quick=False).taught and len(read) <= 5
    mbox.write_bytes(mbox.read_bytes()[len(entry(100)) :])
    assert not look(home, mbox).taught
    assert stored_counts(home) == (0, 41)


def test_a_message_that_is_appended_in_two_goes_is_stored_whole(home, mbox):
    for part in (entry(140)[:-5000], entry(140)[-5000:]):
        append(mbox, part)
        look(home, mbox)
    with open_store(home.path) as store:
        assert list(store.raws("spam"))[40:] == [sample("spam", 140) + PADDING]


def test_an_mbox_that_is_compacted_and_grows_past_its_old_size_is_read_whole(home, mbox):
    mbox.write_bytes(b"".join(map(entry, [*range(100, 110), *range(200, 235)])))
    assert len(look(home, mbox).taught) == 35


@pytest.mark.parametrize("grows", [False, True])
def test_a_rewrite_that_moves_nothing_is_found_by_the_next_full_look_at_the_latest(home, mbox, grows):
    other = entry(120).replace(b"120", b"920").replace(b"large", b"heavy")
    start = mbox.read_bytes().index(entry(120).partition(b"\n")[2]) - entry(120).index(b"\n") - 1
    with mbox.open("r+b") as file:
        file.seek(start)
        file.write(other)
    append(mbox, entry(140) * grows)
    assert len(look(home, mbox).taught) == 1
    assert len(look(home, quick=False).taught) == grows


@pytest.mark.parametrize("few_files", [0, 200])
def test_a_move_by_copying_and_deleting_can_be_taken_back_at_once(home, maildir, monkeypatch, few_files):
    monkeypatch.setattr(folders, "FEW_FILES", few_files)
    here = maildir / "cur/1:2,S"
    for place, counts in ((".Junk/cur/a:2,S", (1, 2)), ("cur/b:2,S", (2, 1)), (".Junk/cur/c:2,S", (1, 2))):
        look(home, there := put(maildir / place, sample("ham", 1)))
        here.unlink()
        look(home, here)
        assert stored_counts(home) == counts
        here = there
