"""What all screens share: the home, its settings and state, the helpers, and the means to tell the user."""

import contextlib
import dataclasses
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QSettings, QTimer, Signal

from synsift.admin import attending
from synsift.admin.attending import Look
from synsift.admin.daemon import start_daemon, stop_daemon
from synsift.admin.status import Status
from synsift.common.errors import SettingsError
from synsift.gui.helpers import CallError, Helper
from synsift.server.state import DaemonState
from synsift.settings import Home, load_settings
from synsift.settings.loading import saved_values

LOOK_MILLISECONDS = 1000
PROBE_SECONDS = 30
PROBE_AGAIN_SECONDS = 5
REBUILD_STARTS_SECONDS = 15.0


class Session(QObject):
    looked = Signal()
    """`status` is new. It comes about once a second."""
    settings_changed = Signal()
    model_changed = Signal()
    labels_changed = Signal()
    evaluations_changed = Signal()
    said = Signal(str, object)
    """A sentence for the user, and the function that undoes what it tells of, if any."""
    failed = Signal(object)
    sent_to = Signal(str, str)
    """A screen, and a place on it, that the user is to be taken to."""

    def __init__(self, home: Home, overrides: Mapping[str, Any], memory: QSettings) -> None:
        super().__init__()
        self.home = home
        self.overrides = dict(overrides)
        self.memory = memory
        self.settings = load_settings(home, overrides)
        self.saved = saved_values(home)
        self.settings_problem = ""
        self.status: Status | None = None
        self.switching = ""
        """What the daemon is doing, if it is starting or stopping."""
        self.reader, self.writer, self.watcher = Helper(self), Helper(self), Helper(self)
        # For what may take seconds. Not heavy, since a daemon that it starts would inherit the priority.
        self.errands = Helper(self, rest_seconds=60)
        self.teacher = Helper(self, heavy=True, rest_seconds=60)
        self.previewer = Helper(self, heavy=True, rest_seconds=300)
        self.trainer = Helper(self, heavy=True, rest_seconds=0)
        self.evaluator = Helper(self, heavy=True, rest_seconds=0)
        for helper in self.findChildren(Helper):
            helper.failed.connect(self.failed)
        self._temporary = contextlib.ExitStack()
        self._probed = 0.0
        self._changes = self._changes_rebuilt = 0
        self._rebuild_started = -REBUILD_STARTS_SECONDS
        self._timer = QTimer(self, interval=LOOK_MILLISECONDS)
        self._timer.timeout.connect(self.look)

    @cached_property
    def drops_folder(self) -> Path:
        return Path(self._temporary.enter_context(tempfile.TemporaryDirectory(prefix="synsift-drops-")))

    @property
    def is_starting_rebuild(self) -> bool:
        return time.monotonic() - self._rebuild_started < REBUILD_STARTS_SECONDS

    def start(self) -> None:
        self.look()
        self.reader.start()
        self._timer.start()

    def close(self) -> None:
        """The daemon, and an automatic rebuild that is under way, go on."""
        self._timer.stop()
        for helper in self.findChildren(Helper):
            helper.close(finish=helper is self.writer)
        self._temporary.close()

    def look(self) -> None:
        if self.watcher.is_busy:
            return
        probe = self.status.next_hop_probe if self.status else None
        pause = PROBE_SECONDS if probe and probe.reachable else PROBE_AGAIN_SECONDS
        known = probe if time.monotonic() - self._probed < pause else None
        rebuild = self._changes > self._changes_rebuilt
        work = partial(attending.look, self.home, self.overrides, self.settings, known, rebuild)
        self.watcher.call(work, partial(self._seen, known is None, self._changes), self._unseen)

    def say(self, text: str, undo: Callable[[], None] | None = None) -> None:
        self.said.emit(text, undo)

    def go_to(self, screen: str, place: str = "") -> None:
        self.sent_to.emit(screen, place)

    def note_teaching(self) -> None:
        self.labels_changed.emit()
        self.note_change()

    def note_change(self) -> None:
        """Something was changed here, so see that a rebuild follows even without a daemon."""
        self._changes += 1
        self.look()

    def save(
        self,
        changes: Mapping[str, Any],
        done: Callable[[], object],
        failed: Callable[[CallError], object] | None = None,
    ) -> None:
        def saved(_: object) -> None:
            self.reload_settings()
            done()

        self.writer.call(partial(attending.change_settings, self.home, dict(changes)), saved, failed)

    def reload_settings(self) -> None:
        with contextlib.suppress(SettingsError):  # The next look names a file that was broken meanwhile.
            self.settings, self.saved = load_settings(self.home, self.overrides), saved_values(self.home)
        self._probed = 0.0
        self.settings_changed.emit()
        self.note_change()

    def switch_daemon(self, on: bool) -> None:
        def ended(outcome: object) -> None:
            self.switching, self._probed = "", 0.0
            if isinstance(outcome, CallError):
                self.failed.emit(outcome)
            elif self.status:
                daemon = outcome if isinstance(outcome, DaemonState) else None
                self.status = dataclasses.replace(self.status, daemon=daemon, next_hop_probe=None)
            self.looked.emit()

        if not self.switching:
            self.switching = "Starting" if on else "Stopping"
            self.looked.emit()
            work = partial(start_daemon, self.home, self.overrides) if on else partial(stop_daemon, self.home)
            self.watcher.call(work, ended, ended)

    def _seen(self, probed: bool, changes: int, look: Look) -> None:
        before, self.status = self.status, look.status
        self.settings_problem = look.settings_problem
        if probed:
            self._probed = time.monotonic()
        if look.started_rebuild:
            self._changes_rebuilt, self._rebuild_started = changes, time.monotonic()
        if not look.settings_problem and look.saved != self.saved and self._is_current(look):
            self.settings, self.saved = look.settings, look.saved
            self.settings_changed.emit()
        if before and (before.model, before.held) != (look.status.model, look.status.held):
            self.model_changed.emit()
        if before and (before.ham, before.spam) != (look.status.ham, look.status.spam):
            self.labels_changed.emit()
        self.looked.emit()

    def _is_current(self, look: Look) -> bool:
        """A look that began before a save must not bring the old settings back."""
        return look.settings_stamp == attending.settings_stamp(self.home)

    def _unseen(self, failure: CallError) -> None:
        self.settings_problem = failure.text
        self.looked.emit()
