"""`backup` and `restore`."""

import gzip
import io
import json
import os
import random
import shutil
import sqlite3
import tarfile
import threading
import time
from pathlib import Path

import pytest

from support.serving import Daemon, require
from support.teaching import put, sample, samples, scanned, stored_counts, teach, verdict_on
from synsift.learning import build
from synsift.learning.folders import reconcile
from synsift.mail.identity import identity
from synsift.settings import Home, load_settings
from synsift.store.messages import open_store
from synsift.store.versions import Versions
from synsift.upkeep.backup import MANIFEST, backup
from synsift.upkeep.restore import restore


def contents(home):
    files = (path for path in home.path.rglob("*") if path.is_file() and not path.name.startswith("."))
    return {str(path.relative_to(home.path)): path.read_bytes() for path in files}


def dump(home):
    with open_store(home.path) as store:
        return list(store.db.iterdump())


def packed(home):
    return b"".join(backup(home))


def names_in(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        return archive.getnames()


@pytest.fixture
def file(trained, tmp_path):
    (tmp_path / "backup").write_bytes(packed(trained))
    return tmp_path / "backup"


def test_a_home_comes_back_whole_and_owner_only_at_another_path(trained, home, run, tmp_path):
    trained.settings_file.write_text("# mine\nverdict.threshold = 6\n")
    teach(trained, "ham", [sample("spam", 500)])
    build.train(trained)
    run(trained, "models", "rollback")
    scanned(trained, [sample("ham", 501)])
    put(trained.ham / ".Archive" / "cur" / "caf\udce9.db", sample("ham", 502))
    (file := tmp_path / "b.tar.gz").touch(0o644)
    run(trained, "backup", file)
    assert file.stat().st_mode & 0o777 == 0o600
    assert "model 1 and 1 scanned message" in run(home, "restore", file)
    before, after = contents(trained), contents(home)
    assert before.keys() - after.keys() == {"features.db"}
    assert all(before[name] == after[name] for name in after.keys() - {"messages.db", "history.db"})
    assert dump(home) == dump(trained)
    assert (Versions(home.models).active_number(), Versions(home.models).pinned) == (1, True)
    assert verdict_on(home, sample("spam", 500)) == verdict_on(trained, sample("spam", 500))
    assert verdict_on(home, sample("spam", 500)).reason == "correction"
    assert not [path for path in home.path.rglob("*") if path.stat().st_mode & 0o077]


def test_restored_folders_teach_nothing_again(trained, home):
    read, unread, forgotten = samples("spam", 3, 600)
    put(trained.spam / "read.eml", read)
    put(trained.spam / "forgotten.eml", forgotten)
    reconcile(trained, load_settings(trained))
    put(trained.spam / "unread.eml", unread)
    teach(trained, "ham", [read, unread])
    teach(trained, "forget", [forgotten])
    restore(home, io.BytesIO(packed(trained)))
    assert not reconcile(home, load_settings(home), settle_seconds=0).taught
    assert stored_counts(home) == (42, 40)


def test_what_root_restores_belongs_to_the_homes_owner(file, home, run):
    require(os.geteuid() == 0, "needs root")
    os.chown(home.path, 4321, 4321)
    run(home, "restore", file)
    assert {path.lstat().st_uid for path in home.path.rglob("*")} == {4321}


def test_a_backup_amid_teaching_holds_every_lesson_acknowledged_before_it(trained, home):
    taught, done = [], threading.Event()

    def keep_teaching():
        while not done.is_set():
            teach(trained, "ham", [raw := sample("ham", 1000 + len(taught))])
            taught.append(raw)

    with open_store(trained.path) as reader:  # which keeps the lessons in the write-ahead log
        reader.counts()
        (teacher := threading.Thread(target=keep_teaching)).start()
        while len(taught) < 3:
            time.sleep(0.01)
        acknowledged, data = list(taught), packed(trained)
        done.set()
        teacher.join()
    restore(home, io.BytesIO(data))
    with open_store(home.path) as store:
        assert store.db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert all(store.has(identity(raw)) for raw in acknowledged)


def test_a_home_in_use_is_replaced_only_when_asked_and_is_kept(file, home, run):
    teach(home, "ham", samples("ham", 2, 700))
    assert "2 taught messages" in run(home, "restore", file, status=1)
    assert stored_counts(home) == (2, 0)
    first, second = (json.loads(run(home, "restore", file, "--yes", "--json")) for _ in range(2))
    assert stored_counts(Home(Path(first["set_aside"]))) == (2, 0)
    assert stored_counts(Home(Path(second["set_aside"]))) == stored_counts(home) == (40, 40)
    assert not [name for name in names_in(packed(home)) if "before" in name]


def test_a_damaged_home_can_be_restored_and_a_strangers_folder_is_not_taken(file, home, run):
    (home.path / "thesis.txt").write_text("mine")
    assert "thesis.txt" in run(home, "restore", file, status=1)
    (home.path / "messages.db").write_bytes(b"damaged" * 1000)
    run(home, "restore", "-", "--yes", stdin=file.read_bytes())
    assert stored_counts(home) == (40, 40)


@pytest.mark.parametrize("sound_bytes", [0, 16384])
def test_a_damaged_history_keeps_no_lesson_from_being_backed_up(trained, home, sound_bytes):
    scanned(trained, samples("ham", 20, 500))
    path = trained.path / "history.db"
    path.write_bytes(path.read_bytes()[:sound_bytes].ljust(path.stat().st_size, b"x"))
    assert restore(home, io.BytesIO(packed(trained))).scans == 0
    assert stored_counts(home) == (40, 40)


def test_a_restore_killed_at_any_rename_leaves_the_old_home_or_the_new(file, tmp_path, monkeypatch):
    rename, outcomes = Path.rename, []

    class Killed(BaseException):
        pass

    for survived in range(100):
        home, renames = Home.open(tmp_path / f"home{survived}"), iter(range(survived))
        teach(home, "ham", samples("ham", 2, 700))

        def dying(path, target, renames=renames):
            if next(renames, None) is None:
                raise Killed
            return rename(path, target)

        with monkeypatch.context() as patch, file.open("rb") as source:
            patch.setattr(Path, "rename", dying)
            patch.setattr(os, "sync", lambda: None)
            try:
                restore(home, source, replace=True)
                break
            except Killed:
                pass
        home = Home.open(home.path)
        kept = [stored_counts(Home(path)) for path in home.path.glob("before-restore-*")]
        outcomes.append((stored_counts(home), Versions(home.models).active_number(), *kept))
        shutil.rmtree(home.path)
    assert set(outcomes) == {((2, 0), None), ((40, 40), 1, (2, 0))}


def with_member(data, name, kind=tarfile.REGTYPE):
    changed = io.BytesIO()
    with tarfile.open(fileobj=io.BytesIO(data)) as old, tarfile.open(fileobj=changed, mode="w:gz") as new:
        new.addfile(old.getmember(MANIFEST), old.extractfile(MANIFEST))
        member = tarfile.TarInfo(name)
        member.type, member.linkname = kind, "../.."
        new.addfile(member)
    return changed.getvalue()


def test_what_is_no_whole_backup_changes_nothing(file, home, run, tmp_path):
    teach(home, "ham", samples("ham", 2, 700))
    good, before, middle = file.read_bytes(), contents(home), file.stat().st_size // 2
    newer = gzip.compress(gzip.decompress(good).replace(b'{"format":1', b'{"format":2', 1), 1)
    for data, said in [
        (b"", "not a file that"),
        (random.Random(1).randbytes(5000), "not a file that"),
        (gzip.compress(sample("ham", 1)), "not a file that"),
        (good[:middle], "cut short"),
        (good[:-4], "cut short"),
        (good[:middle] + bytes([good[middle] ^ 1]) + good[middle + 1 :], "Nothing was restored"),
        (newer, "newer Synsift"),
        (with_member(good, "../../escaped"), "no place"),
        (with_member(good, str(tmp_path / "escaped")), "no place"),
        (with_member(good, ".swap-filling", tarfile.DIRTYPE), "no place"),
        *((with_member(good, "ham", kind), "no place") for kind in (b"1", b"2", b"6")),  # links and a pipe
    ]:
        assert said in run(home, "restore", "-", "--yes", stdin=data, status=1)
        assert contents(home) == before and not (tmp_path / "escaped").exists()


def test_a_running_filter_is_backed_up_but_not_replaced(file, home, run, tmp_path):
    with Daemon(tmp_path / "site", listen=[]) as daemon:
        teach(daemon.home, "ham", samples("ham", 2, 700))
        run(daemon.home, "backup", tmp_path / "live")
        assert "Stop it first" in run(daemon.home, "restore", file, "--yes", status=1)
    run(home, "restore", tmp_path / "live")
    assert stored_counts(home) == (2, 0) and not (home.path / "run").exists()
    reader = sqlite3.connect(home.path / "messages.db")
    reader.execute("SELECT * FROM totals").fetchall()
    assert "Another command" in run(home, "restore", file, "--yes", status=1)
    reader.close()


def test_a_careless_file_name_or_home_costs_nothing(trained, home, run, tmp_path):
    assert "not a backup" in run(trained, "backup", trained.path / "messages.db", status=1)
    assert "does not exist" in run(trained, "backup", tmp_path / "no" / "file", status=1)
    for name in ("monday", "tuesday", "monday"):
        run(trained, "backup", trained.path / name)
    assert "tuesday" not in names_in((trained.path / "monday").read_bytes())
    assert "nothing to back up" in run(home, "backup", trained.path / "monday", status=1)
    run(home, "restore", trained.path / "monday")


def test_links_are_accounted_for(trained, home, tmp_path):
    trained.models.rename(tmp_path / "mount")
    trained.models.symlink_to(tmp_path / "mount")
    (trained.ham / "mine").symlink_to(tmp_path)
    restored = restore(home, io.BytesIO(packed(trained)))
    assert restored.model == 1 and not any(home.ham.iterdir())
    assert [note.split()[0] for note in restored.notes] == ["ham/mine", "models"]
