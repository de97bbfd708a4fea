import os
import subprocess
import sys
import zlib

import pytest

from support.teaching import mail, sample, samples, stored_counts, teach, verdict_on
from synsift.admin.history import entries
from synsift.learning import build, teaching
from synsift.mail.headers import tag
from synsift.mail.identity import identity
from synsift.mail.verdict import Verdict
from synsift.settings import load_settings
from synsift.store import database, history, messages
from synsift.store.database import StoreError
from synsift.store.messages import open_store

LEARNER = """
import sys
from pathlib import Path
from synsift.learning.teaching import learn
from synsift.mail.mailboxes import RawMessage
from synsift.settings import Home, Settings

for number in range(int(sys.argv[3])):
    raw = f"Subject: {sys.argv[2]} {number}\\n\\nbody\\n".encode()
    (taught,) = learn(Home(Path(sys.argv[1])), Settings(), "spam", [RawMessage("-", raw)]).taught
    print(taught.identity.hex(), flush=True)
"""


def learner(home, name, count):
    command = [sys.executable, "-c", LEARNER, str(home.path), name, str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def held(home):
    with open_store(home.path) as store:
        return {stored.identity for stored in store.listing()[1]}


def test_a_delivered_copy_is_the_same_message_and_the_newest_label_wins(home):
    raw = sample("ham", 1)
    delivered = b"Delivered-To: user@example.org\n" + tag(raw, Verdict("ham", 0, 5))
    lessons = [("ham", raw), ("ham", delivered), ("spam", delivered.replace(b"\n", b"\r\n"))]
    assert [teach(home, a, [r]).taught[0].outcome for a, r in lessons] == ["added", "known", "relabelled"]
    assert stored_counts(home) == (0, 1)
    assert [teach(home, "forget", [raw]).taught[0].outcome for _ in "12"] == ["forgotten", "unknown"]
    assert stored_counts(home) == (0, 0)


def test_a_forgotten_message_leaves_no_text_on_disk(home):
    raw = mail("an unmistakable secret phrase")
    teach(home, "ham", [raw])
    assert b"unmistakable" in (home.path / messages.FILE_NAME).read_bytes()
    teach(home, "forget", [raw])
    assert not any(b"unmistakable" in path.read_bytes() for path in home.path.rglob("*") if path.is_file())


def test_a_whole_copy_replaces_one_cut_short(home):
    raw = mail("many words here\n" * 5000)
    teach(home, "ham", [raw[:40_000]])
    teach(home, "ham", [raw])
    with open_store(home.path) as store:
        assert store.raw(identity(raw)) == raw


def test_retention_keeps_the_smaller_class_and_corrections(home):
    home.settings_file.write_text("store.max_messages = 40")
    correction, ham, spam = sample("spam", 999), samples("ham", 5), samples("spam", 60)
    teach(home, "spam", [correction])
    teach(home, "ham", ham)
    assert teach(home, "spam", spam).dropped == 26
    assert held(home) == set(map(identity, [correction, *ham, *spam[26:]]))


def test_retention_by_size(home):
    home.settings_file.write_text("store.max_megabytes = 1")
    large = [mail("x" * 400_000, number=number) for number in range(4)]
    teach(home, "ham", [sample("ham", 0)])
    teach(home, "spam", large)
    assert held(home) == set(map(identity, [sample("ham", 0), *large[2:]]))


def test_undo_restores_the_earlier_label_unless_it_has_changed_again(trained):
    settings, known, new, again = (
        load_settings(trained),
        sample("ham", 1),
        sample("ham", 99),
        sample("ham", 98),
    )
    report = teach(trained, "spam", [known, new, again])
    teach(trained, "ham", [again])
    assert len(teaching.undo(trained, settings, [taught.lesson for taught in report.taught])) == 3
    assert stored_counts(trained) == (41, 40)
    assert [verdict_on(trained, raw).label for raw in (known, new)] == ["ham", "ham"]


def test_several_processes_write_at_once_to_a_new_store(home):
    processes = [learner(home, name, 15) for name in "abc"]
    acknowledged = {bytes.fromhex(line) for process in processes for line in process.communicate()[0].split()}
    assert len(acknowledged) == 45
    assert held(home) == acknowledged


def test_kill_9_loses_nothing_that_was_acknowledged(home):
    acknowledged = set()
    for lines in (1, 4, 9):
        process = learner(home, str(lines), 5000)
        said = [process.stdout.readline() for _ in range(lines)]
        process.kill()
        acknowledged.update(map(bytes.fromhex, said + process.stdout.readlines()))
        process.communicate()
        assert held(home) >= acknowledged
    assert stored_counts(home) == (0, len(held(home)))


def test_migrations_keep_the_data_and_a_failed_one_changes_nothing(home):
    teach(home, "ham", samples("ham", 3))
    path, step = home.path / messages.FILE_NAME, "ALTER TABLE messages ADD COLUMN note TEXT DEFAULT 'new'"
    with pytest.raises(StoreError), database.opened(path, [*messages.MIGRATIONS, f"{step}; SELECT nonsense"]):
        pass
    assert stored_counts(home) == (3, 0)
    with database.opened(path, [*messages.MIGRATIONS, step]) as db:
        assert db.execute("SELECT note FROM messages").fetchall() == [("new",)] * 3
    with pytest.raises(StoreError, match="Upgrade Synsift"):
        stored_counts(home)


@pytest.mark.parametrize(("module", "checksums"), [(messages, ["92c38c41"]), (history, ["93a078ca"])])
def test_a_released_migration_is_never_edited(module, checksums):
    """Homes in use have run these already. A change of schema is a further step."""
    assert [
        f"{zlib.crc32(''.join(step.split()).encode()):08x}" for step in module.MIGRATIONS[:1]
    ] == checksums


def test_a_damaged_store_is_named_and_left_alone(home):
    path = home.path / messages.FILE_NAME
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match=r"messages\.db is damaged"):
        teach(home, "ham", [sample("ham", 0)])
    assert path.read_bytes() == b"not a database" * 100


def test_everything_is_owner_only_and_root_leaves_it_to_the_owner(home):
    owner = 4321 if os.geteuid() == 0 else os.geteuid()
    for path in (home.path, *home.path.iterdir()):
        os.chown(path, owner, -1)
    for label in ("ham", "spam"):
        teach(home, label, samples(label, 12))
    build.train(home, overrides={"seed": 1})
    entries(home, history.Query(), 1)
    with open_store(home.path):
        assert (home.path / "messages.db-wal").exists()
        for path in home.path.rglob("*"):
            assert (path.lstat().st_uid, path.stat().st_mode & 0o077) == (owner, 0), path


def test_corrections_outlast_the_bulk_of_the_other_class_but_do_not_wipe_it_out(home):
    home.settings_file.write_text("store.max_messages = 40")
    spam = samples("spam", 38)
    teach(home, "ham", samples("ham", 30))
    teach(home, "spam", spam[:20])
    teach(home, "spam", spam[20:28])
    assert stored_counts(home) == (12, 28)
    teach(home, "spam", spam[28:])
    assert stored_counts(home)[0] >= 10
