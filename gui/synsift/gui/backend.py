"""The window's way to its home. Each call waits in a thread, and is answered on the window's thread."""

import threading
import traceback
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from synsift.admin.interface import Admin, Request
from synsift.common.errors import SynsiftError
from synsift.gui.commands import without_commands
from synsift.gui.connection import Connection
from synsift.progress import Cancelled, Progress

CLOSE_SECONDS = 10
WRITES = "writes"

Result = TypeVar("Result")


class CallError(NamedTuple):
    text: str
    trace: str = ""
    """Only for a fault of ours."""
    cause: SynsiftError | None = None
    """Its type and its `about` are what a screen may act on."""

    @classmethod
    def of(cls, error: BaseException) -> "CallError":
        if isinstance(error, Cancelled):
            return CANCELLED
        if isinstance(error, SynsiftError):
            return cls(without_commands(str(error)), error.about.get("trace", ""), error)
        if isinstance(error, OSError):
            return cls(f"{error.filename or 'Error'}: {error.strerror or error}.")
        return cls(f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error)))


CANCELLED = CallError("Cancelled.")

Failed = Callable[[CallError], object] | None


@dataclass
class _Call:
    request: Request[Any]
    done: Callable[[Any], object] | None
    failed: Failed
    progress: Progress | None
    is_replaceable: bool
    cancelled: bool = False
    step: tuple[str, int, int] | None = None
    thread: threading.Thread | None = None


class Backend(QObject):
    failed = Signal(object)
    """For a call that has no `failed` of its own, and for every fault of ours."""
    _posted = Signal(object)

    def __init__(self, admin: Admin) -> None:
        super().__init__()
        self.admin, self.connection = admin, Connection(admin)
        self.queues: dict[object, deque[_Call]] = {}
        """The first call of each is under way."""
        self._is_closed = False
        self._finishing: threading.Thread | None = None
        self._posted.connect(self._act, Qt.ConnectionType.QueuedConnection)

    def call(
        self,
        request: Request[Result],
        done: Callable[[Result], object] | None = None,
        failed: Failed = None,
        progress: Progress | None = None,
        queue: object = None,
        topic: object = None,
    ) -> None:
        """Calls that name one `queue` are made in order, as are writes that name none. Others run at once.

        A `topic` is a queue in which a call that still waits gives way to the next.
        """
        name = topic or queue or (WRITES if request.call.writes else object())
        line = self.queues.setdefault(name, deque())
        if len(line) > 1 and line[-1].is_replaceable:
            line.pop()
        line.append(_Call(request, done, failed, progress, bool(topic)))
        if len(line) == 1:
            self._start(name)

    def changes_waiting(self) -> int:
        return sum(call.request.call.writes for line in self.queues.values() for call in line)

    def cancel(self, queue: object) -> None:
        """Stop the call that is under way there."""
        if line := self.queues.get(queue):
            line[0].cancelled = True

    def close(self) -> threading.Thread:
        """Nothing is answered any more. The thread that is returned makes the writes already asked for."""

        def finish() -> None:
            for call in writes:
                (thread := call.thread or self._thread_for(WRITES, call)).join(CLOSE_SECONDS)
                if thread.is_alive():  # The next must not overtake it.
                    return

        if self._finishing:
            return self._finishing
        self._is_closed = True
        self.connection.close()
        writes = self.queues.pop(WRITES, deque())
        for queue in self.queues:
            self.cancel(queue)
        self.queues.clear()
        self._finishing = threading.Thread(target=finish)
        self._finishing.start()
        return self._finishing

    def _start(self, name: object) -> None:
        call = self.queues[name][0]
        call.thread = self._thread_for(name, call)

    def _thread_for(self, name: object, call: _Call) -> threading.Thread:
        def report(*step: Any) -> None:
            if call.cancelled:
                raise Cancelled
            if call.progress and step != call.step:
                call.step = step
                self._post(partial(call.progress, *step))

        def wait() -> None:
            try:
                outcome = self.connection.run(call.request, report, lambda: call.cancelled)
            except Exception as error:
                outcome = CallError.of(error)
            self._post(partial(self._answer, name, outcome))

        thread = threading.Thread(target=wait, daemon=True)
        thread.start()
        return thread

    def _post(self, action: Callable[[], object]) -> None:
        if not self._is_closed:
            self._posted.emit(action)

    def _act(self, action: Callable[[], object]) -> None:
        if not self._is_closed:
            action()

    def _answer(self, name: object, outcome: Any) -> None:
        call = self.queues[name].popleft()
        if self.queues[name]:
            self._start(name)
        else:
            del self.queues[name]
        if not isinstance(outcome, CallError):
            if call.done:
                call.done(outcome)
            return
        if call.failed:
            call.failed(outcome)
        if outcome.trace or not call.failed:
            self.failed.emit(outcome)
