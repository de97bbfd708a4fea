"""Starting each rebuild when it is due, and logging how it ended."""

import contextlib
import logging
import os
import signal
import subprocess
import time

from synsift.common.files import stamp
from synsift.learning.trigger import NEW_LABELS, pipeline_values, start_rebuild, why_due, why_failed
from synsift.retrainer.schedule import Schedule, patience_for
from synsift.settings import Home, Settings
from synsift.store.languages import LanguageFiles
from synsift.store.locks import is_locked
from synsift.store.messages import open_store
from synsift.store.versions import Rebuild, Versions

log = logging.getLogger(__name__)


class Rebuilds:
    """It loads no model itself. A rebuild's process does, so one is also started for each new model."""

    def __init__(self, home: Home, settings: Settings) -> None:
        self._home = home
        self._settings = settings
        self._versions = Versions(home.models)
        self._schedule = Schedule()
        self._child: subprocess.Popen[bytes] | None = None
        self._complaints = os.memfd_create("rebuild")  # unlike a pipe it never fills, and it needs no disk
        self._started = self._spent = 0.0
        self._revision = 0
        self._before: Rebuild | None = None
        self._checked: object = None

    def tend(self) -> None:
        if self._child:
            if self._child.poll() is None:
                return
            status, self._child, now = self._child.returncode, None, time.monotonic()
            self._schedule.finished(
                now,
                now - self._started,
                self._settings.retrain,
                status != 0,
                _spent_by_children() - self._spent,
            )
            self._report(status, now - self._started)
        if is_locked(self._versions.rebuild_lock):
            return
        home, settings, active = self._home, self._settings, stamp(self._versions.active_link)
        reason = why_due(home, settings) if settings.retrain.enabled and not self._versions.pinned else ""
        patience = 0.0
        if reason:
            with open_store(home.path) as store:
                (self._revision, forgot), stored = store.revision(), sum(store.counts().values())
            last = self._versions.last_rebuild()
            # Only a new model is rid of what was forgotten.
            if reason == NEW_LABELS and last and forgot <= last.revision:
                patience = patience_for(self._revision - last.revision, stored)
        is_unchecked = active not in (self._checked, None)
        if self._schedule.ready(
            time.monotonic(), self._revision if reason else None, settings.retrain, is_unchecked, patience
        ):
            if reason:
                log.info("Rebuilding the model, because %s", reason)
            self._started, self._before, self._checked = (
                time.monotonic(),
                self._versions.last_rebuild(),
                active,
            )
            self._spent = _spent_by_children()
            os.ftruncate(self._complaints, 0)
            os.lseek(self._complaints, 0, os.SEEK_SET)
            self._child = start_rebuild(home, settings, self._complaints)

    def close(self) -> None:
        if self._child and self._child.poll() is None:
            os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()
        os.close(self._complaints)

    def _report(self, status: int, seconds: float) -> None:
        last = self._versions.last_rebuild()
        if status:
            self._checked = None
        if last is None or last == self._before:
            if not status:
                return
            last = Rebuild(
                "failed",
                why_failed(status, self._last_complaints()),
                time.time(),
                seconds,
                self._revision,
                pipeline_values(self._settings),
                languages=LanguageFiles(self._home.path).checksums(),
            )
            with contextlib.suppress(OSError):  # for the same reason that it could not say so itself
                self._versions.record_rebuild(last)
        elif not status and last.version == self._versions.active_number():
            self._checked = stamp(self._versions.active_link)
        if last.outcome == "activated":
            log.info("Model %s is active, built in %.1f s", last.version, last.seconds)
        else:
            level = logging.WARNING if last.outcome in ("refused", "failed") else logging.INFO
            log.log(level, "No new model is active (%s). %s", last.outcome, last.reason)

    def _last_complaints(self) -> bytes:
        return os.pread(self._complaints, 1000, max(0, os.fstat(self._complaints).st_size - 1000))


def _spent_by_children() -> float:
    times = os.times()
    return times.children_user + times.children_system
