"""What all screens share: the home's settings and state, the backend, and the means to tell the user."""

import dataclasses
import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QSettings, QTimer, Signal

from synsift.admin.attending import Look, look
from synsift.admin.daemon import DaemonState, start_daemon, stop_daemon
from synsift.admin.homes import About, about
from synsift.admin.interface import Admin, Request, request
from synsift.admin.settings import Saved, change_settings
from synsift.admin.status import Status
from synsift.admin.undoing import Done, Reversal, undo
from synsift.common.wording import counted
from synsift.gui.backend import Backend, CallError, Failed
from synsift.gui.deeds import Deed, Deeds
from synsift.progress import Progress
from synsift.settings.loading import settings_from

LOOK_MILLISECONDS = 1000
# The backend's queues that several screens use.
LOOKING, DROPPING, REBUILDING = "looking", "dropping", "rebuilding"

Value = TypeVar("Value")


class Session(QObject):
    looked = Signal()
    """`status` is new. It comes about once a second."""
    settings_changed = Signal()
    model_changed = Signal()
    labels_changed = Signal()
    lists_changed = Signal()
    evaluations_changed = Signal()
    said = Signal(str, object)
    """A sentence for the user, and the deed that it tells of, if any."""
    reversed = Signal(object)
    """That deed has been undone or redone."""
    failed = Signal(object)
    sent_to = Signal(str, str)
    """A screen, and a place on it, that the user is to be taken to."""

    def __init__(self, admin: Admin, memory: QSettings, home: About | None = None) -> None:
        super().__init__()
        self.home = home or admin.call(about)
        self.server, self.read_only = admin.host, admin.read_only
        """The server is empty if the home is on this computer."""
        self.overrides, self.memory = admin.overrides, memory
        self.saved, self.settings = self.home.saved, settings_from(self.home.saved | self.overrides)
        self.settings_problem = ""
        self.status: Status | None = None
        self.switching = ""
        """What the daemon is doing, if it is starting or stopping."""
        self.backend, self.deeds = Backend(admin), Deeds(self._reverse)
        self.call = self.backend.call
        self.backend.failed.connect(self.failed)
        self.backend.connection.changed.connect(self.looked)
        self._saves = 0
        self._timer = QTimer(self, interval=LOOK_MILLISECONDS)
        self._timer.timeout.connect(self.look)
        self._timer.start()
        self.look()

    def close(self) -> threading.Thread:
        """As `Backend.close`. The daemon, and an automatic rebuild that is under way, go on."""
        self._timer.stop()
        return self.backend.close()

    def look(self) -> None:
        if LOOKING not in self.backend.queues:
            self.call(request(look), partial(self._seen, self._saves), self._unseen, queue=LOOKING)

    def say(self, text: str) -> None:
        self.said.emit(text, None)

    def go_to(self, screen: str, place: str = "") -> None:
        self.sent_to.emit(screen, place)

    def do(
        self,
        name: str,
        work: Request[Done[Value]],
        done: Callable[[Value], str | None],
        failed: Failed = None,
        progress: Progress | None = None,
        queue: object = None,
    ) -> Deed:
        """Make a change that can be undone. `done` may return what to tell the user."""
        deed = self.deeds.begin(name)

        def finish(outcome: Done[Value]) -> None:
            deed.reversal = outcome.reversal
            if (text := done(outcome.value)) and deed not in self.deeds.undone:
                self.said.emit(text, deed if outcome.reversal else None)
            self.deeds.end(deed, outcome.reversal)

        def give_up(failure: CallError) -> None:
            self.deeds.end(deed, Reversal())
            (failed or self.failed.emit)(failure)

        self.call(
            work, lambda got: self._follow(got.reversal, partial(finish, got)), give_up, progress, queue
        )
        return deed

    def save(self, changes: Mapping[str, Any], done: Callable[[], str | None]) -> None:
        keys = ", ".join(changes) if len(changes) <= 3 else counted(len(changes), "setting")
        self.do(f"the change of {keys}", request(change_settings, dict(changes)), lambda _: done())

    def turn(self, is_undo: bool, deed: Deed | None = None) -> None:
        """Undo or redo that deed, or the last."""
        if deed := self.deeds.turn(is_undo, deed):
            self.say(f"{'Undoing' if is_undo else 'Redoing'} {deed.name}…")
        else:
            self.say(f"There is nothing to {'undo' if is_undo else 'redo'}.")

    def switch_daemon(self, on: bool) -> None:
        def ended(outcome: object) -> None:
            self.switching = ""
            if isinstance(outcome, CallError):
                self.failed.emit(outcome)
            elif self.status:
                daemon = outcome if isinstance(outcome, DaemonState) else None
                self.status = dataclasses.replace(self.status, daemon=daemon, next_hop_probe=None)
            self.looked.emit()

        if not self.switching:
            self.switching = "Starting" if on else "Stopping"
            self.looked.emit()
            work: Request[Any] = request(start_daemon) if on else request(stop_daemon)
            self.call(work, ended, ended, queue=LOOKING)

    def _reverse(self, deed: Deed, reversal: Reversal, is_undo: bool) -> None:
        def finish(again: Reversal) -> None:
            labels = f": {counted(len(again.lessons), 'label')}" * bool(reversal.lessons)
            self.said.emit(f"{'Undid' if is_undo else 'Redid'} {deed.name}{labels}.", deed if again else None)
            self.deeds.end(deed, again)
            self.reversed.emit(deed)

        def give_up(failure: CallError) -> None:
            self.deeds.put_back(deed, reversal, is_undo)
            self.say(f"Could not {'undo' if is_undo else 'redo'} {deed.name}. {failure.text}")

        self.call(request(undo, reversal), lambda again: self._follow(again, partial(finish, again)), give_up)

    def _follow(self, change: Reversal, then: Callable[[], None]) -> None:
        """Bring the screens up to date with a change."""

        def reloaded(home: About | CallError) -> None:
            self._saves += 1
            if isinstance(home, About):  # else the next look names a file that was broken meanwhile
                self._adopt(home.saved)
            then()

        if change.settings:
            self.call(request(about), reloaded, reloaded, queue=about)
        else:
            then()
        if change.lessons:
            self.labels_changed.emit()
        if change.lists:
            self.lists_changed.emit()
        if change.model:
            self.model_changed.emit()
        self.look()

    def _adopt(self, saved: Saved) -> None:
        self.saved, self.settings = saved, settings_from(saved | self.overrides)
        self.settings_changed.emit()

    def _seen(self, saves: int, seen: Look) -> None:
        before, self.status, self.settings_problem = self.status, seen.status, seen.settings_problem
        # A look that began before a save must not bring the old settings back.
        if not seen.settings_problem and seen.saved != self.saved and saves == self._saves:
            self._adopt(seen.saved)
        if before and (before.model, before.held) != (seen.status.model, seen.status.held):
            self.model_changed.emit()
        if before and (before.ham, before.spam) != (seen.status.ham, seen.status.spam):
            self.labels_changed.emit()
        self.looked.emit()

    def _unseen(self, failure: CallError) -> None:
        self.settings_problem = failure.text
        self.looked.emit()
