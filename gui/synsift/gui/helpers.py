"""Running operations in other processes, so that the window never waits and never shares its lock.

A `Helper` makes its calls in order and answers on the window's thread. If its process dies, that call
fails and the next starts another.
"""

import contextlib
import os
import pickle
import signal
import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from PySide6.QtCore import QObject, QProcess, QTimer, Signal

from synsift.gui.worker import LENGTH, framed
from synsift.progress import Progress

CANCEL_MILLISECONDS = 4000
CLOSE_MILLISECONDS = 10_000

Result = TypeVar("Result")


class CallError(NamedTuple):
    text: str
    trace: str = ""
    """Only for a fault of ours."""


CANCELLED = CallError("Cancelled.")


@dataclass
class _Call:
    work: Callable[..., Any]
    done: Callable[[Any], object] | None
    failed: Callable[[CallError], object] | None
    progress: Progress | None
    topic: object
    started: bool = False
    cancelled: bool = False


class Helper(QObject):
    """A `heavy` one runs at low priority. Once idle for `rest_seconds`, it gives its memory back."""

    failed = Signal(object)
    """For a call that has no `failed` of its own, and for every fault of ours."""

    def __init__(self, parent: QObject, heavy: bool = False, rest_seconds: float | None = None) -> None:
        super().__init__(parent)
        self._heavy, self._rests = heavy, rest_seconds is not None
        self._process: QProcess | None = None
        self._waiting: deque[_Call] = deque()
        self._running: _Call | None = None
        self._received = bytearray()
        self._patience = QTimer(self, singleShot=True, interval=CANCEL_MILLISECONDS)
        self._patience.timeout.connect(self._kill)
        self._rest = QTimer(self, singleShot=True, interval=int((rest_seconds or 0) * 1000))
        self._rest.timeout.connect(self._dismiss)

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    def call(
        self,
        work: Callable[..., Result],
        done: Callable[[Result], object] | None = None,
        failed: Callable[[CallError], object] | None = None,
        progress: Progress | None = None,
        topic: object = None,
    ) -> None:
        """`work` must pickle, and gets `progress=` if given. It replaces a waiting call of its topic."""
        if topic is not None:
            self._waiting = deque(call for call in self._waiting if call.topic != topic)
        self._waiting.append(_Call(work, done, failed, progress, topic))
        self._next()

    def cancel(self) -> None:
        """Ask the running call to stop, and end its process if it does not."""
        if (call := self._running) and not call.cancelled:
            call.cancelled = True
            self._patience.start()
            self._ask_to_stop()

    def close(self, finish: bool = False) -> None:
        """With `finish`, the calls already asked for are made first. Nothing is answered any more."""
        waiting, process = list(self._waiting), self._process
        self._waiting.clear()
        self._running = None
        if process is None:
            return
        process.blockSignals(True)
        if finish:
            for call in waiting:
                process.write(framed((call.work, False)))
            process.closeWriteChannel()
            process.waitForFinished(CLOSE_MILLISECONDS)
        self._kill()
        process.waitForFinished(CLOSE_MILLISECONDS)
        self._process = None

    def start(self) -> QProcess:
        if self._process is None:
            self._received.clear()
            process = self._process = QProcess(self)
            process.setProcessChannelMode(QProcess.ProcessChannelMode.ForwardedErrorChannel)
            process.readyReadStandardOutput.connect(self._read)
            process.stateChanged.connect(self._state_changed)
            process.start(sys.executable, ["-P", "-m", "synsift.gui.worker", "5" if self._heavy else "0"])
            return process
        return self._process

    def _next(self) -> None:
        if self._running:
            return
        if self._waiting:
            self._rest.stop()
            call = self._running = self._waiting.popleft()
            self.start().write(framed((call.work, call.progress is not None)))
        elif self._rests:
            self._rest.start()

    def _read(self) -> None:
        if self._process:
            self._received += self._process.readAllStandardOutput().data()
        while len(self._received) >= LENGTH.size:
            end = LENGTH.size + LENGTH.unpack_from(self._received)[0]
            if len(self._received) < end:
                return
            kind, value = pickle.loads(self._received[LENGTH.size : end])
            del self._received[:end]
            self._answer(kind, value)

    def _answer(self, kind: str, value: Any) -> None:
        if (call := self._running) is None:
            return
        if kind == "started":
            call.started = True
            self._ask_to_stop()
            return
        if kind == "progress":
            if call.progress:
                call.progress(*value)
            return
        self._running = None
        self._patience.stop()
        self._next()
        if kind == "done":
            if call.done:
                call.done(value)
            return
        failure = CANCELLED if kind == "cancelled" else CallError(*value)
        if call.failed:
            call.failed(failure)
        if failure.trace or not call.failed:
            self.failed.emit(failure)

    def _ask_to_stop(self) -> None:
        # Before the call has started, the process may not yet handle the signal.
        if self._process and (call := self._running) and call.cancelled and call.started:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._process.processId(), signal.SIGUSR1)

    def _kill(self) -> None:
        if self._process and (pid := self._process.processId()):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
            self._process.kill()

    def _dismiss(self) -> None:
        if process := self._process:
            self._process = None
            process.stateChanged.disconnect(self._state_changed)
            process.finished.connect(process.deleteLater)
            process.closeWriteChannel()

    def _state_changed(self, state: QProcess.ProcessState) -> None:
        if state != QProcess.ProcessState.NotRunning or self._process is None:
            return
        self._process.deleteLater()
        self._process = None
        cancelled = self._running is not None and self._running.cancelled
        died = "The helper process ended unexpectedly, perhaps for lack of memory. Try again."
        self._answer("cancelled" if cancelled else "failed", (died, ""))
