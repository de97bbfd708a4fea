"""Counts that all workers keep in one piece of shared memory.

Each worker writes to a row of its own, so there is no lock. A row outlives its worker and passes to a
later one, so a total never falls, except that of the open connections.
"""

import bisect
import mmap
from typing import get_args

from synsift.mail.verdict import VerdictLabel
from synsift.server.failures import Failure

ROWS = 256
SECONDS_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10.0, float("inf"))
VERDICTS: tuple[VerdictLabel, ...] = get_args(VerdictLabel)
OUTCOMES = ("accepted", "deferred", "refused")

Key = str | float | Failure
_KEYS: tuple[Key, ...] = (
    "connections",
    "workers",
    "restarts",
    "seconds",
    *VERDICTS,
    *OUTCOMES,
    *SECONDS_BUCKETS,
    *Failure,
)
_COLUMNS = {key: column for column, key in enumerate(_KEYS)}


class Counters:
    """Made before the workers are forked. Row 0 is the supervisor's, and is written to until `use_row`."""

    def __init__(self) -> None:
        self._cells = memoryview(mmap.mmap(-1, 8 * ROWS * len(_KEYS))).cast("d")
        self._offset = 0

    def use_row(self, row: int) -> None:
        self._offset = row

    def add(self, key: Key, amount: float = 1) -> None:
        self._cells[_COLUMNS[key] * ROWS + self._offset] += amount

    def add_duration(self, seconds: float) -> None:
        self.add("seconds", seconds)
        self.add(SECONDS_BUCKETS[bisect.bisect_left(SECONDS_BUCKETS, seconds)])

    def total(self, key: Key) -> float:
        start = _COLUMNS[key] * ROWS
        return sum(self._cells[start : start + ROWS])

    def forget_connections(self, row: int) -> None:
        """Note that the row's worker has ended, and its connections with it."""
        self._cells[_COLUMNS["connections"] * ROWS + row] = 0
