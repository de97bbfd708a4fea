"""The retrainer at work, against each way in which mail reaches a folder."""

import contextlib
import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest
from watchdog import events
from watchdog.observers.api import BaseObserver

from support.retraining import EVENTS_ONLY, running
from support.teaching import put, sample, stored_counts, teach, verdict_on, wait_until
from synsift.learning.roots import Root
from synsift.learning.trigger import retrainer_runs
from synsift.retrainer import rebuilds, watching
from synsift.retrainer.schedule import Schedule, patience_for
from synsift.settings import load_settings
from synsift.settings.retrain import RetrainSettings
from synsift.store.history import open_history
from synsift.store.messages import open_store
from synsift.store.versions import Versions


def wait_for_counts(home, ham, spam):
    wait_until(lambda: stored_counts(home) == (ham, spam))


def test_every_way_of_arriving_is_seen(home, tmp_path):
    for part in ("tmp", "new", "cur"):
        (home.spam / part).mkdir()
    put(home.spam / "at-start", sample("spam", 0))
    with running(home):
        wait_for_counts(home, 0, 1)
        put(home.spam / "tmp/1", sample("spam", 1)).rename(home.spam / "new/1")
        wait_for_counts(home, 0, 2)
        os.link(put(tmp_path / "2", sample("spam", 2)), home.spam / "new/2")
        wait_for_counts(home, 0, 3)
        put(tmp_path / "batch/3", sample("spam", 3)).parent.rename(home.spam / "batch")
        wait_for_counts(home, 0, 4)
        (home.spam / "batch/4").write_bytes(sample("spam", 4))
        wait_for_counts(home, 0, 5)
        (home.spam / "new/1").rename(home.ham / "1")
        wait_for_counts(home, 1, 4)
        shutil.rmtree(home.spam)
        put(home.spam / "5", sample("spam", 5))
        wait_for_counts(home, 1, 5)
        put(home.spam / "6", sample("spam", 6))
        wait_for_counts(home, 1, 6)


def test_a_folder_is_polled_when_the_limit_on_watches_is_reached(home, monkeypatch, caplog):
    def refuse(*_, **__):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(BaseObserver, "schedule", refuse)
    with running(home):
        for number in (1, 2):
            put(home.ham / str(number), sample("ham", number))
            wait_for_counts(home, number, 0)
    assert "is polled" in caplog.text


def test_the_timer_finds_what_no_event_reports(home, monkeypatch):
    monkeypatch.setattr(watching._Flag, "dispatch", lambda *_: None)
    with running(home, EVENTS_ONLY | {"watch.rescan_seconds": 0.1}):
        for number in (1, 2):
            put(home.ham / str(number), sample("ham", number))
            wait_for_counts(home, number, 0)


def test_lost_events_ask_for_a_look_and_our_own_reading_does_not(home):
    wake, root, path = threading.Event(), Root(str(home.ham), "ham", True), put(home.ham / "1", b"x")
    with contextlib.closing(watching.Watcher(wake)) as watcher:
        assert watcher.changed([root]) == {root: None}
        path.read_bytes()
        assert not wake.wait(0.3)
        assert watcher.changed([root]) == {}
        next(iter(watcher._observer.emitters)).queue_event(events.EventsLostEvent(root.path))
        wait_until(lambda: watcher.changed([root]))


def test_a_killed_rebuild_is_recorded_and_not_repeated(trained, monkeypatch):
    started = []

    def doomed(*_):
        started.append(subprocess.Popen(["sh", "-c", "kill -9 $$"], process_group=0))
        return started[-1]

    monkeypatch.setattr(rebuilds, "start_rebuild", doomed)
    teach(trained, "ham", [sample("ham", 100)])
    with running(trained, {"retrain.quiet_seconds": 0, "retrain.rest_factor": 0}):
        wait_until(lambda: Versions(trained.models).last_rebuild().outcome == "failed")
    assert len(started) == 1
    assert "signal 9" in Versions(trained.models).last_rebuild().reason


@pytest.mark.timeout(400)
def test_the_process_rebuilds_after_a_correction_and_ends_on_sigterm(trained):
    program = (
        "import sys; from pathlib import Path; from synsift import retrainer, settings;"
        "home = settings.Home(Path(sys.argv[1]));"
        "retrainer.run(home, settings.load_settings(home, {'retrain.quiet_seconds': 0}));"
        "assert 'numpy' not in sys.modules"
    )
    process = subprocess.Popen([sys.executable, "-c", program, str(trained.path)])
    try:
        wait_until(lambda: retrainer_runs(trained))
        process.send_signal(signal.SIGHUP)
        put(trained.spam / "1", sample("spam", 100))
        wait_until(lambda: Versions(trained.models).last_rebuild().revision > 80, 300)
        assert verdict_on(trained, sample("spam", 100)).model == "2"
    finally:
        process.terminate()
    assert process.wait() == 0


def test_rebuilds_are_debounced_but_not_for_ever_and_then_rest():
    settings, schedule = RetrainSettings(quiet_seconds=3, max_wait_seconds=10, rest_factor=2), Schedule()
    assert not schedule.ready(0, None, settings)
    assert [schedule.ready(now, "a", settings) for now in (100, 102, 103)] == [False, False, True]
    schedule.finished(110, 7, settings)
    assert [schedule.ready(now, "b", settings) for now in (110, 123, 124)] == [False, False, True]
    schedule.finished(125, 0, settings)
    assert [now for now in range(200, 212, 2) if schedule.ready(now, now, settings)] == [210]


@pytest.mark.parametrize(
    ("stored", "changes", "wait"),
    [(80, 1, 4), (900, 1, 4), (50_000, 1, 300), (10**6, 20, 300), (50_000, 500, 4)],
)
def test_only_a_few_lessons_in_a_large_store_wait_long(stored, changes, wait):
    settings, schedule, patience = RetrainSettings(), Schedule(), patience_for(changes, stored)
    schedule.finished(0, 4, settings, cpu_seconds=4 if stored < 1000 else 6)
    assert next(now for now in range(999) if schedule.ready(now, "a", settings, False, patience)) == wait
    assert schedule.ready(4, "a", settings, True, patience)


def test_forgetting_does_not_wait_as_a_lesson_does(trained, monkeypatch):
    started = []
    monkeypatch.setattr(rebuilds, "start_rebuild", lambda *_: started.append(1))
    monkeypatch.setattr(rebuilds, "patience_for", lambda *_: 50)
    settings = load_settings(trained, {"retrain.quiet_seconds": 0})
    with contextlib.closing(rebuilds.Rebuilds(trained, settings)) as rebuilding:
        rebuilding.tend()  # to check the active model
        rebuilding._schedule.finished(time.monotonic(), 0, settings.retrain, cpu_seconds=100)
        teach(trained, "ham", [sample("ham", 100)])
        rebuilding.tend()
        assert len(started) == 1
        teach(trained, "forget", [sample("ham", 1)])
        rebuilding.tend()
        assert len(started) == 2


def test_taking_back_one_of_two_users_lessons_is_forgetting_although_the_label_stays(trained):
    for teacher in ("ann@example.org", "bob@example.org"):
        teach(trained, "spam", [sample("ham", 100)], teacher=teacher)
    with open_store(trained.path) as store:
        before = store.revision().latest
        teach(trained, "forget", [sample("ham", 100)], teacher="bob@example.org")
        assert store.revision().forgot > before


def test_a_rebuild_that_keeps_failing_is_tried_less_and_less_often():
    settings, schedule, starts = RetrainSettings(quiet_seconds=0), Schedule(), []
    for now in range(86400):
        if schedule.ready(now, "due", settings):
            starts.append(now)
            schedule.finished(now, 0, settings, failed=True)
    assert starts[:4] == [0, 15, 45, 105]
    assert len(starts) < 40


def test_a_rebuild_that_cannot_even_record_its_failure_is_logged_and_rests(trained, caplog):
    (trained.models / ".rebuild.lock").unlink()
    (trained.models / ".rebuild.lock").symlink_to("nowhere/at/all")
    teach(trained, "ham", [sample("ham", 100)])
    settings = load_settings(trained, {"retrain.quiet_seconds": 0, "retrain.rest_factor": 0})
    with contextlib.closing(rebuilds.Rebuilds(trained, settings)) as rebuilding:
        wait_until(lambda: rebuilding.tend() or "No new model is active (failed)" in caplog.text)
        rebuilding.tend()
        assert rebuilding._child is None


def test_a_damaged_page_of_history_does_not_stop_the_folders_from_teaching(home):
    with open_history(home.path, create=True) as history:
        page = history.db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'scans_by_identity'")
        start = (page.fetchone()[0] - 1) * 16384
    with (home.path / "history.db").open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * 16384)
    put(home.spam / "1", sample("spam", 1))
    with running(home):
        wait_for_counts(home, 0, 1)


def test_a_linked_folder_and_a_lone_mbox_are_watched(home, tmp_path):
    def entry(number):
        return b"From sender@example.org Mon Jan  4 10:00:00 2027\n" + sample("spam", number) + b"\n"

    put(tmp_path / "real/0", sample("ham", 0))
    (tmp_path / "link").symlink_to("real")
    box = put(tmp_path / "Junk", entry(0))
    with running(home, EVENTS_ONLY | {"watch.ham": [f"{tmp_path}/link"], "watch.spam": [str(box)]}):
        wait_for_counts(home, 1, 1)
        put(tmp_path / "real/1", sample("ham", 1))
        with box.open("ab") as file:
            file.write(entry(1))
        wait_for_counts(home, 2, 2)


def test_a_home_that_serves_a_copied_models_folder_keeps_its_corrections(trained, home):
    teach(trained, "spam", [sample("ham", 100)])
    shutil.copytree(trained.models, home.models, symlinks=True, dirs_exist_ok=True)
    with running(home):
        wait_until((home.path / "messages.db").exists)
    assert verdict_on(home, sample("ham", 100)).reason == "correction"
