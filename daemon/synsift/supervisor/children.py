"""Forking the daemon's processes, and knowing when to fork one again.

Children are forked after all imports, so they share the supervisor's memory. Each ends by itself if
the supervisor is killed: it holds one end of a pipe whose other end only the supervisor has.
"""

import gc
import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from synsift.common.patterns import compile_all

_HEALTHY_SECONDS = 5
_FIRST_PAUSE = 0.05

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Child:
    role: str
    run: Callable[["Child"], None]
    longest_pause: float = 2.0
    pid: int = 0
    """0 while it is not running."""
    row: int = 0
    """Its row of the counters, if it has one."""
    due: float = 0.0
    """When to start it, or when it was started."""
    pause: float = 0.0

    def start(self, lifeline: int, forget: Callable[[], None]) -> None:
        """`forget` closes, in the child, what only the supervisor may hold.

        `run` begins with every signal blocked, so that none is lost, and calls `unblock` when it is ready.
        """
        compile_all()
        gc.freeze()  # else the child's collector would write to every shared page
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            self.due = time.monotonic()
            self.pid = os.fork()
            if not self.pid:
                self._live(lifeline, forget)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def signal(self, number: int) -> None:
        if self.pid:
            os.kill(self.pid, number)

    def note_end(self) -> None:
        """One that keeps dying young is started less and less often."""
        now = time.monotonic()
        is_young = now - self.due < _HEALTHY_SECONDS
        self.pause = min(max(2 * self.pause, _FIRST_PAUSE), self.longest_pause) if is_young else 0.0
        self.pid, self.due = 0, now + self.pause

    def _live(self, lifeline: int, forget: Callable[[], None]) -> None:
        status = 1
        try:
            signal.set_wakeup_fd(-1)
            for number in (signal.SIGTERM, signal.SIGCHLD, signal.SIGALRM):
                signal.signal(number, signal.SIG_DFL)
            # A terminal sends these to the whole group, and the supervisor says what is to follow.
            for number in (signal.SIGINT, signal.SIGHUP):
                signal.signal(number, signal.SIG_IGN)
            forget()
            threading.Thread(target=_end_with_supervisor, args=[lifeline], daemon=True).start()
            self.run(self)
            status = 0
        except BaseException:
            log.exception("The %s failed", self.role)
        finally:
            os._exit(status)


def unblock() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, signal.valid_signals())


def _end_with_supervisor(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.kill(os.getpid(), signal.SIGTERM)
