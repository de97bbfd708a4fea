"""Writing history from a worker, without ever holding mail up."""

import logging
import threading
import time
from collections import deque
from pathlib import Path

from synsift.store.history import History, HistoryEntry, open_history
from synsift.store.history_pruning import PRUNE_SECONDS, HistoryLimits

FLUSH_SECONDS = 0.25
WAITING_BYTES = 32_000_000
WAITING_ENTRIES = 20_000
# Of a larger message, this much of each end is kept: its text may follow its attachments.
END_BYTES = 1_000_000

log = logging.getLogger(__name__)


class HistoryRecorder:
    """Writes entries in batches from a thread of its own.

    `lost` counts the entries that could not be written.
    """

    def __init__(self, path: Path, limits: HistoryLimits) -> None:
        self.limits = limits
        self.lost = 0
        self._path = path
        self._waiting: deque[HistoryEntry] = deque()
        self._waiting_bytes = 0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="history", daemon=True)
        self._thread.start()

    def record(self, entry: HistoryEntry) -> None:
        """Never blocks or raises. If the disk falls behind, messages are dropped first, then entries."""
        if not self.limits.enabled:
            return
        if len(self._waiting) >= WAITING_ENTRIES:
            self.lost += 1
            return
        if self._waiting_bytes > WAITING_BYTES:
            entry.raw = b""
        elif len(entry.raw) > 2 * END_BYTES:
            entry.raw = entry.raw[:END_BYTES] + entry.raw[entry.raw.find(b"\n", -END_BYTES) :]
        self._waiting_bytes += len(entry.raw)
        self._waiting.append(entry)

    def close(self) -> None:
        """Write what is waiting."""
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        failing = False
        while self._wait_for_entries():
            batch = self._take()
            try:
                with open_history(self._path, create=True) as history:
                    self._write(history, batch)
                failing = False
            except Exception as error:
                self.lost += len(batch)
                if not failing:
                    log.error("History is not being recorded: %s", error)
                failing = True

    def _write(self, history: History, batch: list[HistoryEntry]) -> None:
        """Keep one connection for a while. `batch` always holds what is not yet written."""
        history.prune(self.limits, time.time())
        until = time.monotonic() + PRUNE_SECONDS
        while True:
            history.add(batch, self.limits)
            batch.clear()
            if time.monotonic() > until or not self._wait_for_entries(until):
                return
            batch += self._take()

    def _wait_for_entries(self, until: float = float("inf")) -> bool:
        while not self._closing.wait(FLUSH_SECONDS) and not self._waiting and time.monotonic() < until:
            pass
        return bool(self._waiting)

    def _take(self) -> list[HistoryEntry]:
        self._waiting_bytes = 0
        return [self._waiting.popleft() for _ in range(len(self._waiting))]
