"""Keeping history within its limits, and out of the way of all else that needs the disk.

Deleting takes room too, in the write-ahead log. So it goes in small steps, and a large history keeps a
reserve that it gives up when something else has filled the disk.
"""

import contextlib
import itertools
import logging
import math
import os
import shutil
import sqlite3
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple, Protocol

from synsift.common.files import replacing
from synsift.common.wording import DAY
from synsift.store.database import transaction
from synsift.store.limits import limits_in_force

PRUNE_SECONDS = 60
FLOOR_BYTES = 1_000_000_000
FLOOR_SHARE = 0.2
STEP_BYTES = 1_000_000
STEP_ROWS = 500
RESERVE_BYTES = 8_000_000
RESERVE_NAME = ".history.reserve"

log = logging.getLogger(__name__)


class HistoryLimits(Protocol):
    """The `[history]` settings."""

    @property
    def enabled(self) -> bool: ...
    @property
    def days(self) -> float: ...
    @property
    def message_days(self) -> float: ...
    @property
    def max_entries(self) -> int: ...
    @property
    def max_megabytes(self) -> int: ...


class Space(NamedTuple):
    free: int
    floor: float
    """Messages give way to keep this free. Below half of it, a new entry takes the place of the oldest."""

    @classmethod
    def of(cls, home: Path) -> "Space":
        usage = shutil.disk_usage(home)
        return cls(usage.free, min(FLOOR_BYTES, FLOOR_SHARE * usage.total))


def release_reserve(home: Path) -> None:
    if Space.of(home).free < RESERVE_BYTES / 2:
        (home / RESERVE_NAME).unlink(missing_ok=True)


class Pruner:
    def __init__(self, db: sqlite3.Connection, home: Path) -> None:
        self._db = db
        self._home = home
        self._is_cramped = False

    def prune(self, wanted: HistoryLimits, now: float) -> None:
        """Delete what is too old or too much under the limits in force."""
        names = ("days", "message_days", "max_entries", "max_megabytes")
        with transaction(self._db):
            limits, fallen = limits_in_force(
                self._db, {f"history.{n}": getattr(wanted, n) for n in names}, now
            )
        days, message_days, _, _ = limits.values()
        entries, messages = self.bound()
        old = "SELECT id FROM scans WHERE time < ?"
        messages += self._delete_messages(f"id IN ({old})", now - min(days, message_days) * DAY)
        entries += self._delete_entries("time < ?", now - days * DAY)
        if fallen and (entries or messages):
            log.warning(
                "History dropped %d entries and %d messages, under %s",
                entries,
                messages,
                " and ".join(fallen),
            )
        self._keep_reserve()

    def bound(self) -> tuple[int, int]:
        """Hold to the limits of size, and leave the floor free. Returns the entries and messages gone."""
        limits = defaultdict(lambda: math.inf, self._db.execute("SELECT key, in_force FROM limits"))
        space, kept = Space.of(self._home), self._kept_bytes()
        fitting = max(0, kept + space.free - space.floor)
        room = min(fitting, limits["history.max_megabytes"] * 1_000_000)
        messages = 0
        while (excess := self._kept_bytes() - room) > 0:
            messages += self._delete_some_messages("1", min(excess, STEP_BYTES))
        if kept > fitting and not self._is_cramped:
            self._is_cramped = True
            log.warning("The disk of %s is nearly full, so history's oldest messages give way", self._home)
        surplus = "id <= (SELECT max(id) FROM scans) - ?"
        messages += self._delete_messages(surplus, limits["history.max_entries"])
        return self._delete_entries(surplus, limits["history.max_entries"]), messages

    def _kept_bytes(self) -> int:
        return int(self._db.execute("SELECT bytes FROM kept").fetchone()[0])

    def _delete_messages(self, condition: str, value: float) -> int:
        return sum(iter(lambda: self._delete_some_messages(condition, STEP_BYTES, value), 0))

    def _delete_some_messages(self, condition: str, size: float, *values: float) -> int:
        """The oldest that meet the condition, until `size` bytes have gone."""
        query = f"SELECT id, length(raw) FROM bodies WHERE {condition} ORDER BY id LIMIT {STEP_ROWS}"
        rows = self._db.execute(query, values).fetchall()
        gone_before = itertools.accumulate((length for _, length in rows), initial=0)
        return self._delete(
            "bodies", [row[:1] for row, gone in zip(rows, gone_before, strict=False) if gone < size]
        )

    def _delete_entries(self, condition: str, value: float) -> int:
        query = f"SELECT id FROM scans WHERE {condition} LIMIT {STEP_ROWS}"
        return sum(iter(lambda: self._delete("scans", self._db.execute(query, (value,)).fetchall()), 0))

    def _delete(self, table: str, ids: list[tuple[int]]) -> int:
        if ids:
            with transaction(self._db):
                self._db.executemany(f"DELETE FROM {table} WHERE id = ?", ids)
        return len(ids)

    def _keep_reserve(self) -> None:
        reserve, space = self._home / RESERVE_NAME, Space.of(self._home)
        if self._kept_bytes() < RESERVE_BYTES:
            reserve.unlink(missing_ok=True)
        elif space.free >= space.floor / 2 + RESERVE_BYTES and not reserve.exists():
            with contextlib.suppress(OSError), replacing(reserve) as file:
                os.posix_fallocate(file.fileno(), 0, RESERVE_BYTES)
