"""Outlasting a lost connection: calls wait while it is down, and those that were cut off are sent again."""

import threading
from collections.abc import Callable, Iterator
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from synsift.admin.homes import about
from synsift.admin.interface import Admin, Request
from synsift.admin.transport.ssh import Disconnected
from synsift.progress import Cancelled, Progress

# It may be the call itself that brings the server down.
MOST_ATTEMPTS = 3
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1, 30


class Connection(QObject):
    """It tries again by itself only if the network has failed: a refused login, repeated, gets one banned."""

    changed = Signal()
    _lost = Signal(object)
    _tried = Signal(object)

    def __init__(self, admin: Admin) -> None:
        super().__init__()
        self.problem, self.is_trying = "", False
        self._admin, self._is_up, self._pause = admin, threading.Event(), FIRST_PAUSE_SECONDS
        self._is_up.set()
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.reconnect)
        self._lost.connect(self._note_loss, Qt.ConnectionType.QueuedConnection)
        self._tried.connect(self._note_outcome, Qt.ConnectionType.QueuedConnection)
        self._is_closed = False

    @property
    def will_try(self) -> bool:
        return self._timer.isActive()

    def run(self, request: Request[Any], progress: Progress, is_cancelled: Callable[[], bool]) -> Any:
        """For any thread but the window's."""
        attempts = 0
        while True:
            while not self._is_up.wait(0.1):
                if is_cancelled() or self._is_closed:
                    raise Cancelled
            try:
                result = self._admin.run(request, progress)
                return iter(list(result)) if isinstance(result, Iterator) else result
            except Disconnected as error:
                self._is_up.clear()
                if not self._is_closed:
                    self._lost.emit(error)
                if (attempts := attempts + bool(error.about.get("was_lost"))) == MOST_ATTEMPTS:
                    raise

    def reconnect(self) -> None:
        def attempt() -> None:
            failure = None
            try:
                self._admin.call(about)
            except Exception as error:  # Any other is an answer, and the screens will name it.
                failure = error if isinstance(error, Disconnected) else None
            if not self._is_closed:
                self._tried.emit(failure)

        if not (self.is_trying or self._is_closed):
            self._timer.stop()
            self.is_trying = True
            self.changed.emit()
            threading.Thread(target=attempt, daemon=True).start()

    def close(self) -> None:
        self._is_closed = True
        self._timer.stop()

    def _note_loss(self, failure: Disconnected) -> None:
        if not (self.problem or self._is_up.is_set()):
            self._note_outcome(failure)

    def _note_outcome(self, failure: Disconnected | None) -> None:
        self.problem, self.is_trying = str(failure or ""), False
        if failure is None:
            self._pause = FIRST_PAUSE_SECONDS
            self._is_up.set()
        elif failure.about.get("may_pass"):
            self._timer.start(1000 * self._pause)
            self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)
        self.changed.emit()
