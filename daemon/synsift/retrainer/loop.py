"""The retrainer's life: read the folders, start rebuilds, expire history, follow the settings.

No fault in one chore stops the others: it is logged once, and the chore is tried again.
"""

import contextlib
import logging
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any

from synsift.common.errors import SynsiftError
from synsift.learning.folders import Root, reconcile, watched_roots
from synsift.learning.teaching import Report, settle
from synsift.learning.trigger import pipeline_values, retrainer_lock, start_rebuild, why_due
from synsift.progress import Cancelled
from synsift.retrainer.schedule import Schedule
from synsift.retrainer.watching import Watcher
from synsift.settings import Home, load_settings
from synsift.store import history
from synsift.store.locks import is_locked, locked
from synsift.store.messages import open_store
from synsift.store.versions import Rebuild, Versions

TICK_SECONDS = 0.5
# Lets the events of one move arrive together, and bounds how often a busy mailbox is listed.
GATHER_SECONDS = 0.1
FILES_A_PASS = 1000
TIDY_SECONDS = 600

log = logging.getLogger(__name__)


def run(home: Home, overrides: Mapping[str, Any] | None = None) -> None:
    """Block until SIGTERM or SIGINT. SIGHUP rereads the settings and every folder."""
    retrainer = Retrainer(home, overrides or {})
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: retrainer.stop())
    signal.signal(signal.SIGHUP, lambda *_: retrainer.reload())
    retrainer.run()


class Retrainer:
    """`stop` and `reload` only set flags, so that a signal handler or another thread may call them."""

    def __init__(self, home: Home, overrides: Mapping[str, Any]) -> None:
        self.home = home
        self.overrides = overrides
        self.settings = load_settings(home, overrides)
        self._versions = Versions(home.models)
        self._schedule = Schedule()
        self._wake = threading.Event()
        self._stopping = False
        self._settings_stamp: object = object()
        self._unread: set[Root] = set()
        self._last_seen: dict[Root, float] = {}
        self._next_rescan = self._next_tidy = self._started = 0.0
        self._revision = 0
        self._child: subprocess.Popen[bytes] | None = None
        self._troubles: dict[str, str] = {}

    def stop(self) -> None:
        self._stopping = True

    def reload(self) -> None:
        self._settings_stamp = object()

    def run(self) -> None:
        """Of several daemons on one home, one retrains and the others wait to take over."""
        with (
            contextlib.suppress(Cancelled),
            locked(retrainer_lock(self.home), self._stand_by),
            contextlib.closing(Watcher(self._wake)) as watcher,
        ):
            try:
                while not self._stopping:
                    self._do_chores(watcher)
                    if self._unread or self._wake.wait(TICK_SECONDS):
                        time.sleep(GATHER_SECONDS)
                    self._wake.clear()
            finally:
                if self._child and self._child.poll() is None:
                    os.killpg(self._child.pid, signal.SIGKILL)
                    self._child.wait()

    def _stand_by(self) -> None:
        if self._stopping:
            raise Cancelled
        time.sleep(TICK_SECONDS)

    def _do_chores(self, watcher: Watcher) -> None:
        with self._chore("The settings in use are kept"):
            self._follow_settings()
        with self._chore("The watched folders cannot be read"):
            self._read_folders(watcher)
        with self._chore("No rebuild can be started"):
            self._tend_rebuilds()
        if time.monotonic() >= self._next_tidy:
            self._next_tidy = time.monotonic() + TIDY_SECONDS
            with self._chore("The store cannot be tidied"), open_store(self.home.path) as store:
                # A home that was never taught may serve another home's models folder, corrections included.
                if store.revision().latest:
                    settle(store, self.home, self.settings, Report())
            if (self.home.path / history.FILE_NAME).exists():
                with self._chore("History cannot be expired"), history.open_history(self.home.path) as scans:
                    scans.prune(self.settings.history, time.time())

    @contextlib.contextmanager
    def _chore(self, failure: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._troubles.get(failure) != str(error):
                log.error("%s: %s", failure, error, exc_info=not isinstance(error, SynsiftError | OSError))
            self._troubles[failure] = str(error)
        else:
            self._troubles.pop(failure, None)

    def _follow_settings(self) -> None:
        file = self.home.settings_file
        stamp = file.stat().st_ctime_ns if file.exists() else None
        if stamp != self._settings_stamp:
            self._settings_stamp = stamp
            self.settings = load_settings(self.home, self.overrides)
            self._next_rescan = self._next_tidy = 0.0

    def _read_folders(self, watcher: Watcher) -> None:
        roots = watched_roots(self.home, self.settings)
        wanted, self._unread = (watcher.changed(roots) | self._unread).intersection(roots), set()
        everything = time.monotonic() >= self._next_rescan
        if everything:
            self._next_rescan, wanted = time.monotonic() + self.settings.watch.rescan_seconds, set(roots)
        if wanted:
            only = None if everything else wanted
            found = reconcile(self.home, self.settings, only, FILES_A_PASS)
            self._unread = found.unfinished
            for source, reason in found.unreadable:
                if self._troubles.get(source) != reason:
                    log.warning("Cannot read %s: %s", source, reason)
                    self._troubles[source] = reason
            if found.taught:
                counts = ", ".join(f"{count} {outcome}" for outcome, count in found.counts.items())
                log.info("Learned from the watched folders: %s", counts)

    def _tend_rebuilds(self) -> None:
        if self._child:
            if self._child.poll() is None:
                return
            status, self._child = self._child.returncode, None
            self._schedule.finished(time.monotonic(), time.time() - self._started, self.settings.retrain)
            self._report_rebuild(status)
        reason, revision = "", None
        if self.settings.retrain.enabled and not (
            self._versions.held or is_locked(self._versions.rebuild_lock)
        ):
            reason = why_due(self.home, self.settings)
        if reason:
            with open_store(self.home.path) as store:
                revision = store.revision().latest
        state = (revision, self.settings.pipeline) if reason else None
        if self._schedule.ready(time.monotonic(), state, self.settings.retrain):
            log.info("Rebuilding the model, because %s", reason)
            self._started, self._revision = time.time(), revision or 0
            self._child = start_rebuild(self.home, self.overrides)

    def _report_rebuild(self, status: int) -> None:
        last = self._versions.last_rebuild()
        if last is None or last.finished < self._started:
            if status == 0:
                return
            # It could not say so itself, and must not be started again and again.
            how = (
                f"was killed by signal {-status}, perhaps for lack of memory"
                if status < 0
                else "could not run"
            )
            now, pipeline = time.time(), pipeline_values(self.settings)
            last = Rebuild(
                "failed", f"The process {how}.", now, now - self._started, self._revision, pipeline
            )
            self._versions.record_rebuild(last)
        if last.outcome == "activated":
            log.info("Model %s is active, built in %.1f s", last.version, last.seconds)
        else:
            level = logging.WARNING if last.outcome in ("refused", "failed") else logging.INFO
            log.log(level, "No new model is active (%s). %s", last.outcome, last.reason)
