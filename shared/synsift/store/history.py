"""The record of scanned mail, in a database of its own so that teaching never holds it up.

It is a convenience, not the record of labels: writing it may fail or fall behind, and mail still moves.
"""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from synsift.mail.headers import tag
from synsift.mail.identity import identity
from synsift.mail.verdict import Verdict
from synsift.store.database import opened, storable, transaction
from synsift.store.history_pruning import HistoryLimits, Pruner, Space, release_reserve

FILE_NAME = "history.db"
FIELD_CHARACTERS = 500

Refuser = Literal["", "next hop", "filter"]
"""Who refused a message, for at least one of its recipients. Empty if nobody is known to have."""
SortKey = Literal["time", "score", "from", "to", "subject", "queue_id"]

_FROM = "lower(CASE author WHEN '' THEN sender ELSE rtrim(substr(author, instr(author, '<') + 1), '> ') END)"
_SORTED_BY: dict[SortKey, str] = {
    "time": "id",
    "score": "score",
    "from": _FROM,
    "to": "lower(recipients)",
    "subject": "lower(ltrim(subject))",
    "queue_id": "queue_id",
}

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
    """
    ALTER TABLE scans ADD refused_by TEXT NOT NULL DEFAULT '';
    ALTER TABLE scans ADD refusal TEXT NOT NULL DEFAULT '';
    CREATE INDEX refused_scans ON scans (time) WHERE refused_by = 'next hop';
    CREATE TABLE limits (key TEXT PRIMARY KEY, in_force REAL, wanted REAL, since REAL);
    INSERT INTO limits SELECT 'history.' || column1, 9e999, 9e999, 0 FROM (
        VALUES ('days'), ('message_days'), ('max_entries'), ('max_megabytes')
    ) WHERE EXISTS (SELECT 1 FROM scans)
    """,
)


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
    refused_by: Refuser = ""
    refusal: str = ""
    """The reply that refused it."""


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
    refused_by: Refuser
    refusal: str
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
    until: float | None = None
    refused_by: Sequence[Refuser] = ()
    ids: Sequence[int] = ()


@contextlib.contextmanager
def open_history(home: Path, create: bool = False) -> Iterator["History"]:
    """Without `create`, a history that does not exist reads as empty."""
    if create:
        release_reserve(home)
    with opened(home / FILE_NAME, MIGRATIONS, create) as db:
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA temp_store = MEMORY")  # or each insert's undo log takes a temporary file
        db.execute("PRAGMA wal_autocheckpoint = 100")
        db.execute("PRAGMA journal_size_limit = 4000000")
        yield History(db, home)


class History:
    def __init__(self, db: sqlite3.Connection, home: Path) -> None:
        self.db = db
        self._home = home
        self._pruner = Pruner(db, home)

    def prune(self, limits: HistoryLimits, now: float) -> None:
        self._pruner.prune(limits, now)

    def add(self, entries: Sequence[HistoryEntry], limits: HistoryLimits) -> None:
        rows, space = [_row(entry) for entry in entries], Space.of(self._home)
        needed = 2 * sum(len(entry.raw) for entry in entries)  # once in the write-ahead log
        with transaction(self.db):
            if space.free < space.floor / 2:
                oldest = "SELECT id FROM scans ORDER BY id LIMIT ?"
                self.db.execute(f"DELETE FROM scans WHERE id IN ({oldest})", (len(rows),))
            self.db.executemany(f"INSERT INTO scans VALUES (NULL{', ?' * 15})", rows)
            last = self.db.execute("SELECT last_insert_rowid()").fetchone()[0]
            if limits.message_days and space.free - needed >= space.floor / 2:
                numbered = enumerate(entries, last - len(entries) + 1)
                # Tagged, it reads the same later as it did on arrival, whatever marks it came with.
                bodies = [(n, tag(entry.raw, entry.verdict)) for n, entry in numbered if entry.raw]
                self.db.executemany("INSERT INTO bodies VALUES (?, ?)", bodies)
        self._pruner.bound()

    def search(self, query: Query, limit: int, offset: int = 0) -> list[ScannedMail]:
        """Newest first."""
        where, values = _condition(query)
        rows = self.db.execute(
            "SELECT id, time, sender, recipients, queue_id, author, subject, verdict, ifnull(score, 0), "
            "threshold, reason, model, identity, refused_by, refusal, "
            "EXISTS (SELECT 1 FROM bodies WHERE bodies.id = scans.id) "
            f"FROM scans NOT INDEXED WHERE {where} ORDER BY id DESC LIMIT ? OFFSET ?",
            [*values, limit, offset],
        )
        return [ScannedMail._make((*row[:-1], bool(row[-1]))) for row in rows]

    def count(self, query: Query) -> int:
        where, values = _condition(query)
        return int(self.db.execute(f"SELECT count(*) FROM scans WHERE {where}", values).fetchone()[0])

    def sorted_ids(self, query: Query, key: SortKey, descending: bool) -> list[int]:
        """Among equals, the newest first. An index for each key would be paid for by every message."""
        where, values = _condition(query)
        order = f"{_SORTED_BY[key]} {'DESC' if descending else 'ASC'}, id DESC"
        rows = self.db.execute(f"SELECT id FROM scans NOT INDEXED WHERE {where} ORDER BY {order}", values)
        return [number for (number,) in rows]

    def count_refused(self, since: float) -> int:
        """By the next hop."""
        query = "SELECT count(*) FROM scans WHERE refused_by = 'next hop' AND time >= ?"
        return int(self.db.execute(query, (since,)).fetchone()[0])

    def top_senders(self, since: float, limit: int) -> list[tuple[str, int, int, int, int]]:
        """Each address in From with its messages, and how many of them were ham, unsure and spam."""
        return self.db.execute(
            f"SELECT {_FROM}, count(*), sum(verdict = 'ham'), sum(verdict = 'unsure'), sum(verdict = 'spam') "
            "FROM scans NOT INDEXED WHERE time >= ? GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?",
            (since, limit),
        ).fetchall()

    def raw(self, scan_id: int) -> bytes | None:
        row = self.db.execute("SELECT raw FROM bodies WHERE id = ?", (scan_id,)).fetchone()
        return None if row is None else bytes(row[0])

    def verdict_on(self, identity: bytes) -> str | None:
        """What the filter last said of a message."""
        row = self.db.execute(
            "SELECT verdict FROM scans WHERE identity = ? ORDER BY id DESC LIMIT 1", (identity,)
        ).fetchone()
        return None if row is None else str(row[0])

    def recipients_of(self, identity: bytes) -> list[str]:
        """Of all the copies of a message."""
        return _addresses(self.db.execute("SELECT recipients FROM scans WHERE identity = ?", (identity,)))

    def latest_recipients(self, since: float, entries: int) -> list[str]:
        """Of the newest entries, with an empty one for each entry that has none."""
        query = "SELECT recipients FROM scans WHERE time >= ? ORDER BY time DESC LIMIT ?"
        return _addresses(self.db.execute(query, (since, entries)))

    def tally(self, since: float, seconds: float) -> list[tuple[int, str, int]]:
        """How many of each verdict fell in each numbered period of `seconds`, from `since` on."""
        return self.db.execute(
            "SELECT CAST((time - ?1) / ?2 AS INTEGER), verdict, count(*) FROM scans "
            "WHERE time >= ?1 GROUP BY 1, 2",
            (since, seconds),
        ).fetchall()


def _addresses(rows: Iterable[tuple[str]]) -> list[str]:
    return [address for (recipients,) in rows for address in recipients.split(", ")]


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
    folded, refusal = " ".join(texts).casefold(), storable(entry.refusal[:FIELD_CHARACTERS])
    return (entry.time, *texts, *judged, identity(entry.raw), folded, entry.refused_by, refusal)


def _condition(query: Query) -> tuple[str, list[Any]]:
    tests: list[tuple[str, Any]] = [("instr(folded, ?)", w) for w in storable(query.text).casefold().split()]
    tests += [("reason = ?", query.reason), ("time >= ?", query.since), ("time < ?", query.until)]
    tests += [("id < ?", query.before_id), ("id > ?", query.after_id)]
    clauses = [clause for clause, value in tests if value is not None]
    values = [value for _, value in tests if value is not None]
    for column, allowed in (("verdict", query.verdicts), ("refused_by", query.refused_by), ("id", query.ids)):
        if allowed:
            clauses.append(f"{column} IN ({', '.join('?' * len(allowed))})")
            values += allowed
    return " AND ".join(clauses) or "1", values
