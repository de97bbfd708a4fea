"""The record of scanned mail, in a database of its own so that teaching never holds it up.

It is a convenience, not the record of labels: writing it may fail or fall behind, and mail still moves.
"""

import contextlib
import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from synsift.mail.headers import tag
from synsift.mail.identity import identity
from synsift.mail.verdict import Verdict
from synsift.store.database import opened, storable, transaction

FILE_NAME = "history.db"
DAY = 86400
FLUSH_SECONDS = 0.25
PRUNE_SECONDS = 60
WAITING_BYTES = 32_000_000
WAITING_ENTRIES = 20_000
FIELD_CHARACTERS = 500
# Of a larger message, this much of each end is kept: its text may follow its attachments.
END_BYTES = 1_000_000

log = logging.getLogger(__name__)

MIGRATIONS = (
    """
    CREATE TABLE scans (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        time REAL NOT NULL,
        sender TEXT NOT NULL,
        recipients TEXT NOT NULL,
        queue_id TEXT NOT NULL,
        author TEXT NOT NULL,
        subject TEXT NOT NULL,
        verdict TEXT NOT NULL,
        score REAL,
        threshold REAL NOT NULL,
        reason TEXT NOT NULL,
        model TEXT NOT NULL,
        identity BLOB NOT NULL,
        folded TEXT NOT NULL
    );
    CREATE INDEX scans_by_time ON scans (time, verdict);
    CREATE INDEX scans_by_identity ON scans (identity);
    CREATE TABLE bodies (id INTEGER PRIMARY KEY REFERENCES scans ON DELETE CASCADE, raw BLOB NOT NULL);
    CREATE TABLE kept (bytes INTEGER NOT NULL);
    INSERT INTO kept VALUES (0);
    CREATE TRIGGER added AFTER INSERT ON bodies BEGIN UPDATE kept SET bytes = bytes + length(new.raw); END;
    CREATE TRIGGER removed AFTER DELETE ON bodies BEGIN UPDATE kept SET bytes = bytes - length(old.raw); END
    """,
)


class Limits(Protocol):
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


@dataclass(slots=True)
class HistoryEntry:
    time: float
    sender: str
    recipients: Sequence[str]
    queue_id: str
    subject: str
    verdict: Verdict
    raw: bytes
    """The message as it arrived."""
    author: str = ""
    """The From header."""


class ScannedMail(NamedTuple):
    """An entry as it is read back."""

    id: int
    time: float
    sender: str
    recipients: str
    queue_id: str
    author: str
    subject: str
    verdict: str
    score: float
    threshold: float
    reason: str
    model: str
    identity: bytes
    has_message: bool


@dataclass(frozen=True)
class Query:
    """Which entries are wanted. Each part that is given must match."""

    text: str = ""
    """Words that all occur, in any letter case, in the addresses, the subject or the queue id."""
    verdicts: Sequence[str] = ()
    reason: str | None = None
    since: float | None = None
    before_id: int | None = None
    """For the next page: the id of the last entry shown."""
    after_id: int | None = None
    """For what has arrived since: the id of the newest entry shown."""


@contextlib.contextmanager
def open_history(home: Path) -> Iterator["History"]:
    with opened(home / FILE_NAME, MIGRATIONS) as db:
        db.execute("PRAGMA synchronous = NORMAL")
        yield History(db)


class History:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def add(self, entries: Sequence[HistoryEntry], limits: Limits) -> None:
        rows = [_row(entry) for entry in entries]
        with transaction(self.db):
            self.db.executemany(f"INSERT INTO scans VALUES (NULL{', ?' * 13})", rows)
            last = self.db.execute("SELECT last_insert_rowid()").fetchone()[0]
            if limits.message_days:
                numbered = enumerate(entries, last - len(entries) + 1)
                # Tagged, it reads the same later as it did on arrival, whatever marks it came with.
                bodies = [(n, tag(entry.raw, entry.verdict)) for n, entry in numbered if entry.raw]
                self.db.executemany("INSERT INTO bodies VALUES (?, ?)", bodies)
            self._bound(limits)

    def prune(self, limits: Limits, now: float) -> None:
        """Delete what is too old or too much."""
        with transaction(self.db):
            self.db.execute("DELETE FROM scans WHERE time < ?", (now - limits.days * DAY,))
            self.db.execute(
                "DELETE FROM bodies WHERE id IN (SELECT id FROM scans WHERE time < ?)",
                (now - limits.message_days * DAY,),
            )
            self._bound(limits)

    def _bound(self, limits: Limits) -> None:
        self.db.execute(
            "DELETE FROM scans WHERE id <= (SELECT max(id) FROM scans) - ?", (limits.max_entries,)
        )
        while self.db.execute("SELECT bytes FROM kept").fetchone()[0] > limits.max_megabytes * 1_000_000:
            self.db.execute("DELETE FROM bodies WHERE id = (SELECT min(id) FROM bodies)")

    def search(self, query: Query, limit: int, offset: int = 0) -> list[ScannedMail]:
        """Newest first."""
        where, values = _condition(query)
        rows = self.db.execute(
            "SELECT id, time, sender, recipients, queue_id, author, subject, verdict, ifnull(score, 0), "
            "threshold, reason, model, identity, EXISTS (SELECT 1 FROM bodies WHERE bodies.id = scans.id) "
            f"FROM scans NOT INDEXED WHERE {where} ORDER BY id DESC LIMIT ? OFFSET ?",
            [*values, limit, offset],
        )
        return [ScannedMail._make((*row[:-1], bool(row[-1]))) for row in rows]

    def count(self, query: Query) -> int:
        where, values = _condition(query)
        return int(self.db.execute(f"SELECT count(*) FROM scans WHERE {where}", values).fetchone()[0])

    def raw(self, scan_id: int) -> bytes | None:
        row = self.db.execute("SELECT raw FROM bodies WHERE id = ?", (scan_id,)).fetchone()
        return None if row is None else bytes(row[0])

    def verdict_on(self, identity: bytes) -> str | None:
        """What the filter last said of a message."""
        row = self.db.execute(
            "SELECT verdict FROM scans WHERE identity = ? ORDER BY id DESC LIMIT 1", (identity,)
        ).fetchone()
        return None if row is None else str(row[0])

    def tally(self, since: float, seconds: float) -> list[tuple[int, str, int]]:
        """How many of each verdict fell in each numbered period of `seconds`, from `since` on."""
        return self.db.execute(
            "SELECT CAST((time - ?1) / ?2 AS INTEGER), verdict, count(*) FROM scans "
            "WHERE time >= ?1 GROUP BY 1, 2",
            (since, seconds),
        ).fetchall()


def _row(entry: HistoryEntry) -> tuple[Any, ...]:
    texts = [
        storable(entry.sender[:FIELD_CHARACTERS]),
        storable(", ".join(entry.recipients)[: 8 * FIELD_CHARACTERS]),
        storable(entry.queue_id[:FIELD_CHARACTERS]),
        storable(entry.author[:FIELD_CHARACTERS]),
        storable(entry.subject[:FIELD_CHARACTERS]),
    ]
    verdict = entry.verdict
    judged = (verdict.label, verdict.score, verdict.threshold, verdict.reason, verdict.model)
    # SQLite folds the case of ASCII letters only, so searches run on a copy folded here.
    return (entry.time, *texts, *judged, identity(entry.raw), " ".join(texts).casefold())


def _condition(query: Query) -> tuple[str, list[Any]]:
    tests: list[tuple[str, Any]] = [("instr(folded, ?)", w) for w in storable(query.text).casefold().split()]
    tests.append(("reason = ?", query.reason))
    tests += [("time >= ?", query.since), ("id < ?", query.before_id), ("id > ?", query.after_id)]
    clauses = [clause for clause, value in tests if value is not None]
    if query.verdicts:
        clauses.append(f"verdict IN ({', '.join('?' * len(query.verdicts))})")
    return " AND ".join(clauses) or "1", [value for _, value in tests if value is not None] + [
        *query.verdicts
    ]


class HistoryRecorder:
    """Writes entries in batches from a thread of its own. `limits` may be replaced at any time.

    `lost` counts the entries that could not be written.
    """

    def __init__(self, path: Path, limits: Limits) -> None:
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
                with open_history(self._path) as history:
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
        # Each insert keeps an undo log, otherwise in a temporary file. Pruning's may be too large for memory.
        history.db.execute("PRAGMA temp_store = MEMORY")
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
