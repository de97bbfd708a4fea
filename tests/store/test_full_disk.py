"""History gives way to everything else that needs the disk."""

import shutil
import time

import pytest

from support.disks import fill, small_disk
from support.serving import Daemon
from support.teaching import mail, sample, stored_counts, teach
from synsift.common.wording import DAY
from synsift.mail.verdict import Verdict
from synsift.settings import Home
from synsift.settings.history import HistorySettings
from synsift.store.history import HistoryEntry, Query, open_history
from synsift.store.limits import STANDING_SECONDS

DEFAULTS = HistorySettings()


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk", 60) as folder:
        yield folder


def scanned(home, count, size=500_000, age=0, limits=DEFAULTS):
    verdict = Verdict("ham", 0, 5, "model", "1")
    with open_history(home.path, create=True) as history:
        history.prune(limits, time.time())
        for number in range(count):
            raw = mail("x" * size, number=number)
            history.add([HistoryEntry(time.time() - age, "", [], "", "", verdict, raw)], limits)


def pruned(home, limits=DEFAULTS, later=0):
    """Whether each entry still has its message, newest first."""
    with open_history(home.path, create=True) as history:
        history.prune(limits, time.time() + later)
        return [scan.has_message for scan in history.search(Query(), 1000)]


def test_history_leaves_a_floor_of_free_space_and_keeps_the_newest(disk):
    home = Home.open(disk / "home")
    scanned(home, 200)
    assert shutil.disk_usage(disk).free > 11_000_000
    kept = pruned(home)
    assert len(kept) == 200 and all(kept[:50]) and not any(kept[100:])
    teach(home, "ham", [sample("ham", 1)])
    assert stored_counts(home) == (1, 0)


def test_expiring_more_than_is_free_needs_little_room(disk):
    home = Home.open(disk / "home")
    scanned(home, 70)
    assert pruned(home, later=8 * DAY) == [False] * 70
    assert shutil.disk_usage(disk).used < 2_000_000


def test_history_shrinks_when_something_else_has_filled_the_disk(disk):
    home = Home.open(disk / "home")
    scanned(home, 50)
    assert all(pruned(home))
    fill(disk)
    kept = pruned(home)
    assert len(kept) == 50 and kept[0] and not kept[-1]
    assert shutil.disk_usage(disk).free > 6_000_000


def test_status_sees_a_daemon_that_started_on_a_full_disk(disk, tmp_path, run):
    home = Home.open(disk / "home")
    teach(home, "ham", [sample("ham", 1)])
    scanned(home, 1, size=10)
    (tmp_path / "home").symlink_to(home.path)
    with Daemon(tmp_path, before_start=lambda: fill(disk)) as daemon:
        said = run(home, "status")
    assert str(daemon.process.pid) in said and "is full" in said and "1 ham" in said


def test_a_glimpse_of_other_settings_deletes_no_history(home, caplog):
    year = HistorySettings(days=365)
    scanned(home, 3, size=10, age=200 * DAY, limits=year)
    assert len(pruned(home, DEFAULTS)) == len(pruned(home, year, later=1)) == 3
    assert len(pruned(home, DEFAULTS, later=STANDING_SECONDS + 2)) == 3
    assert pruned(home, DEFAULTS, later=2 * STANDING_SECONDS + 3) == []
    assert "History dropped 3 entries and 0 messages, under history.days = 90" in caplog.text
