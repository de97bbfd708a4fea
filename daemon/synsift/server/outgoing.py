"""Learning correspondents from outgoing mail in a worker, without ever holding mail up."""

import logging
import threading
import time
from collections import deque

from synsift.mail.envelope import Envelope
from synsift.mail.letters import Letter, submitted_letter
from synsift.settings import Home
from synsift.store.senders import keep_letters

MOST_WAITING = 10_000
LEAST_PAUSE_SECONDS = 0.5
# A large site's table takes a while to write, and that may use only this share of a worker's time.
MOST_SHARE = 0.02

log = logging.getLogger(__name__)


class Outgoing:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._waiting: deque[Letter] = deque(maxlen=MOST_WAITING)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="outgoing", daemon=True)

    def note(self, head: bytes, envelope: Envelope) -> None:
        """`head` holds at least the header block. Nothing is learned unless `envelope.user` is set."""
        if letter := submitted_letter(head, envelope):
            self._waiting.append(letter)
            if not self._thread.ident:
                self._thread.start()

    def close(self) -> None:
        """Write what is waiting."""
        self._closing.set()
        if self._thread.ident:
            self._thread.join()

    def _run(self) -> None:
        pause, is_failing = 0.0, False
        while not self._closing.wait(pause) or self._waiting:
            started = time.thread_time()
            if letters := [self._waiting.popleft() for _ in range(len(self._waiting))]:
                try:
                    keep_letters(self._home, letters)
                    is_failing = False
                except Exception as error:
                    if not is_failing:
                        log.error("Correspondents are not being learned: %s", error)
                    is_failing = True
            pause = max(LEAST_PAUSE_SECONDS, (time.thread_time() - started) / MOST_SHARE)
