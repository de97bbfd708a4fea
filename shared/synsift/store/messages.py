"""The lessons and their messages: the record from which every model is built.

A message is stored once, as its bytes, under its identity. Its label is kept beside it only as what its
lessons add up to. A change is on disk when the `writing()` block around it ends. `revision` grows with every
change that could alter a model, and with no other.
"""

import contextlib
import functools
import json
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from synsift.common.wording import DAY
from synsift.mail import parse
from synsift.mail.addresses import spellings
from synsift.mail.verdict import Label
from synsift.store.database import StoreError, copy_database, opened, transaction
from synsift.store.influence import taught_as
from synsift.store.lessons import Labelling, Lesson, labelling_of, standing
from synsift.store.messages_schema import MIGRATIONS
from synsift.store.opinions import Opinions

FILE_NAME = "messages.db"
# A class with no more than this share of a full store loses nothing.
SPARED_SHARE = 0.25
REDO_SECONDS = DAY
"""How long a message is kept once its label has been taken back."""
TRACE_SECONDS = 90 * DAY
"""How long the lessons on a message outlast it."""

_RANKED = "FROM fingerprints CROSS JOIN messages USING (id) ORDER BY correction DESC, lesson DESC"


class Stored(NamedTuple):
    identity: bytes
    label: Label
    size: int
    lesson: int
    weight: float = 1.0


class Revision(NamedTuple):
    latest: int
    forgot: int
    """The revision at which a lesson was last forgotten or taken back."""


@contextlib.contextmanager
def open_store(home: Path, create: bool = False) -> Iterator["Store"]:
    """A writer must `create`. Otherwise a missing store reads as empty, and an old one stays old."""
    with opened(home / FILE_NAME, MIGRATIONS, create) as db:
        db.execute("PRAGMA synchronous = FULL")
        yield Store(db)


def is_of_earlier_release(home: Path) -> bool:
    with open_store(home) as store:
        return bool(store.db.execute("SELECT 1 FROM pragma_database_list WHERE name = 'file'").fetchone())


@contextlib.contextmanager
def store_copied(home: Path, scratch: Path | None = None) -> Iterator[Path]:
    """A private folder that has a copy of the home's store, for a reader that has to change it."""
    with tempfile.TemporaryDirectory(prefix="synsift-", dir=scratch) as folder:
        if (home / FILE_NAME).exists():
            try:
                copy_database(home / FILE_NAME, Path(folder, FILE_NAME))
            except sqlite3.Error as error:
                raise StoreError(f"Cannot copy {home / FILE_NAME} to {folder}: {error}.") from error
        yield Path(folder)


class Store:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.opinions = Opinions(db)
        self.parsed = functools.lru_cache(20)(parse)
        """A lesson's message is scored, fingerprinted and compared in separate steps."""

    def writing(self) -> contextlib.AbstractContextManager[None]:
        return transaction(self.db)

    def revision(self) -> Revision:
        return Revision(*self.db.execute("SELECT latest, forgot FROM revision").fetchone())

    def counts(self) -> dict[Label, int]:
        return dict(self.db.execute("SELECT label, messages FROM totals"))

    def listing(self) -> tuple[Revision, list[Stored]]:
        """What a model learns from, in the order of identity, which no order of teaching affects."""
        with transaction(self.db, "DEFERRED"):
            weighed, listed = taught_as(*self.opinions.weighed()), []
            for name, label, size, lesson in self.db.execute(
                "SELECT identity, label, size, lesson FROM messages WHERE label NOT NULL ORDER BY identity"
            ):
                if taught := weighed.get(name, (label, 1.0)):
                    listed.append(Stored(name, taught[0], size, lesson, taught[1]))
            return self.revision(), listed

    def lessons_on(self, identity: bytes) -> list[Lesson]:
        """Oldest first."""
        rows = self.db.execute("SELECT * FROM lessons WHERE identity = ? ORDER BY number", (identity,))
        return list(map(Lesson._make, rows))

    def lesson(self, number: int) -> Lesson | None:
        row = self.db.execute("SELECT * FROM lessons WHERE number = ?", (number,)).fetchone()
        return row and Lesson._make(row)

    def standing_lessons(
        self,
        teacher: str | None = None,
        since: float | None = None,
        numbers: tuple[int, int] | None = None,
        identity: bytes | None = None,
    ) -> Iterator[Lesson]:
        """Newest first. Each argument that is given must match. An address stands for its login too."""
        names = None if teacher is None else json.dumps(spellings(teacher) if teacher else [teacher])
        first, last = numbers or (None, None)
        tests = {
            "teacher IN (SELECT value FROM json_each(?))": names,
            "time >= ?": since,
            "identity = ?": identity,
        }
        tests |= {"number >= ?": first, "number <= ?": last}
        given = {test: value for test, value in tests.items() if value is not None}
        rows = self.db.execute(
            "SELECT *, EXISTS (SELECT 1 FROM lessons WHERE identity = one.identity AND label IS NULL) "
            f"FROM lessons AS one WHERE {' AND '.join(['label NOT NULL', *given])} ORDER BY number DESC",
            list(given.values()),
        )
        for *row, is_disturbed in rows:
            if not is_disturbed or Lesson(*row) in standing(self.lessons_on(row[1])):
                yield Lesson(*row)

    def last_trained(self, teacher: str) -> float:
        """When `train` last recorded a lesson of that user's, or else 0."""
        query = "SELECT max(time) FROM lessons WHERE teacher = ? AND channel = 'train'"
        return float(self.db.execute(query, (teacher,)).fetchone()[0] or 0)

    def newest_lesson(self) -> int:
        return int(self.db.execute("SELECT ifnull(max(number), 0) FROM lessons").fetchone()[0])

    def labelling(self, identity: bytes) -> Labelling | None:
        return labelling_of(self.lessons_on(identity))

    def has(self, identity: bytes) -> bool:
        return bool(self.db.execute("SELECT 1 FROM messages WHERE identity = ?", (identity,)).fetchone())

    def raw(self, identity: bytes) -> bytes | None:
        row = self.db.execute(
            "SELECT raw FROM messages JOIN bodies USING (id) WHERE identity = ?", (identity,)
        ).fetchone()
        return None if row is None else bytes(row[0])

    def raws(self, label: Label) -> Iterator[bytes]:
        """As they were stored: see `unwrap_stored`."""
        queries = (
            "SELECT raw FROM messages NOT INDEXED CROSS JOIN bodies USING (id) WHERE label = ? "
            "AND id NOT IN (SELECT id FROM wrappers WHERE replaced) ORDER BY id",
            "SELECT raw FROM wrappers CROSS JOIN messages USING (id) WHERE label = ?",
        )
        return (row[0] for query in queries for row in self.db.execute(query, (label,)))

    def starting_with(self, digits: str) -> list[bytes]:
        """The identities whose hexadecimal form starts so."""
        rows = self.db.execute(
            "SELECT identity FROM messages WHERE label NOT NULL AND instr(lower(hex(identity)), ?) = 1",
            (digits,),
        )
        return [row[0] for row in rows]

    def append(self, lesson: Lesson, earlier: list[Lesson], raw: bytes | None = None) -> Lesson:
        """Number and record a lesson, which follows the message's `earlier` ones, and derive its label."""
        added = self.db.execute(f"INSERT INTO lessons VALUES (NULL{', ?' * 10})", lesson[1:])
        lesson = lesson._replace(number=added.lastrowid or 0)
        now = labelling_of([*earlier, lesson])
        derived = (now.label, now.correction, now.lesson) if now else (None, False, lesson.number)
        if not (lesson.label or lesson.undoes):
            self.db.execute("DELETE FROM messages WHERE identity = ?", (lesson.identity,))
        elif earlier and self.has(lesson.identity):
            self.db.execute(
                "UPDATE messages SET label = ?, correction = ?, lesson = ? WHERE identity = ?",
                (*derived, lesson.identity),
            )
        elif raw is not None:
            added = self.db.execute(
                "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?)",
                (lesson.identity, len(raw), *derived),
            )
            self.db.execute("INSERT INTO bodies VALUES (?, ?)", (added.lastrowid, raw))
        if not lesson.label:
            self.note_forgetting()
        elif lesson.manner == "repeat" and earlier[-1].manner == "repeat" and earlier[-1][2:4] == lesson[2:4]:
            # Or teaching a mailbox every night would grow the table without end.
            self.db.execute("DELETE FROM lessons WHERE number = ?", (earlier[-1].number,))
        return lesson

    def note_forgetting(self) -> None:
        """No model of an earlier revision is to stay."""
        self.db.execute("UPDATE revision SET forgot = latest")

    def complete(self, identity: bytes, raw: bytes) -> None:
        """Take `raw` in place of a stored copy that is only its beginning."""
        row = self.db.execute(
            "SELECT id, raw FROM messages JOIN bodies USING (id) WHERE identity = ? AND size < ?",
            (identity, len(raw)),
        ).fetchone()
        if row and raw.startswith(row[1]):
            self.db.execute("UPDATE bodies SET raw = ? WHERE id = ?", (raw, row[0]))
            self.db.execute("UPDATE messages SET size = ? WHERE id = ?", (len(raw), row[0]))

    def remove(self, identity: bytes) -> None:
        """The message and its lessons."""
        self.db.execute("DELETE FROM messages WHERE identity = ?", (identity,))
        self.db.execute("DELETE FROM lessons WHERE identity = ?", (identity,))

    def remove_teacher(self, teacher: str) -> list[bytes]:
        """All their lessons, and the messages that had no other. Returns the messages that stay."""
        names = {
            row[0] for row in self.db.execute("SELECT identity FROM lessons WHERE teacher = ?", (teacher,))
        }
        self.db.execute("DELETE FROM opinions WHERE teacher = ?", (teacher,))
        self.db.execute("DELETE FROM lessons WHERE teacher = ?", (teacher,))
        self.db.execute("DELETE FROM ignored WHERE teacher = ?", (teacher,))
        for name in names:
            if now := self.labelling(name):
                update = "UPDATE messages SET label = ?, correction = ?, lesson = ? WHERE identity = ?"
                self.db.execute(update, (now.label, now.correction, now.lesson, name))
            else:
                self.remove(name)
        if names:
            self.db.execute("UPDATE revision SET latest = latest + 1, forgot = latest + 1")
        return list(filter(self.has, names))

    def expire(self, now: float) -> None:
        """Delete the messages that have had no label for a while, and old lessons that have no message."""
        unlabelled = "FROM messages JOIN lessons ON number = lesson WHERE messages.label IS NULL AND time < ?"
        for (name,) in self.db.execute(
            f"SELECT messages.identity {unlabelled}", (now - REDO_SECONDS,)
        ).fetchall():
            self.db.execute("DELETE FROM messages WHERE identity = ?", (name,))
        self.db.execute(
            "DELETE FROM lessons WHERE identity IN (SELECT identity FROM lessons WHERE label IS NULL "
            "AND identity NOT IN (SELECT identity FROM messages) GROUP BY identity HAVING max(time) < ?)",
            (now - TRACE_SECONDS,),
        )

    def set_fingerprint(self, identity: bytes, packed: bytes | None) -> None:
        row = "(SELECT id FROM messages WHERE identity = ?)"
        if packed is None:
            self.db.execute(f"DELETE FROM fingerprints WHERE id = {row}", (identity,))
        else:
            self.db.execute(f"REPLACE INTO fingerprints VALUES ({row}, ?)", (identity, packed))

    def fingerprints(self, limit: int) -> list[tuple[Label, int, bytes]]:
        """The newest `limit` with their labels and lessons, corrections before bulk."""
        # With LIMIT, SQLite takes twice as long to sort rows of this size.
        return self.db.execute(f"SELECT label, lesson, packed {_RANKED}").fetchall()[:limit]

    def trim_fingerprints(self, limit: float) -> None:
        rest = f"SELECT id {_RANKED} LIMIT -1 OFFSET CAST(? AS INTEGER)"
        self.db.execute(f"DELETE FROM fingerprints WHERE id IN ({rest})", (limit,))

    def stale_fingerprints(self, current_format: int) -> list[bytes]:
        """The messages whose fingerprints have another format, which the caller is to make anew."""
        update = "UPDATE revision SET fingerprint_format = ?1 WHERE fingerprint_format != ?1"
        if not self.db.execute(update, (current_format,)).rowcount:
            return []
        return [
            row[0] for row in self.db.execute("SELECT identity FROM fingerprints JOIN messages USING (id)")
        ]

    def bulk_fingerprinted(self) -> list[tuple[bytes, Label]]:
        query = "SELECT identity, label FROM fingerprints CROSS JOIN messages USING (id) WHERE NOT correction"
        return self.db.execute(query).fetchall()

    def trim(self, max_messages: float, max_bytes: float) -> int:
        """Drop messages until both limits are met. Returns how many."""
        dropped = 0
        while True:
            totals = self.db.execute("SELECT label, messages, bytes FROM totals").fetchall()
            if sum(row[1] for row in totals) > max_messages:
                shares = {row[0]: row[1] for row in totals}
            elif sum(row[2] for row in totals) > max_bytes:
                shares = {row[0]: row[2] for row in totals}
            else:
                return dropped
            self.remove(self._first_to_go(shares))
            dropped += 1

    def _first_to_go(self, shares: dict[Label, int]) -> bytes:
        """Bulk before corrections, then the larger class, then the oldest. A small class is spared."""
        query = (
            "SELECT correction, ?, identity FROM messages WHERE label = ? ORDER BY correction, lesson LIMIT 1"
        )
        spared = SPARED_SHARE * sum(shares.values())
        firsts = (
            self.db.execute(query, (-share, label)).fetchone()
            for label, share in shares.items()
            if share > spared
        )
        return bytes(min(firsts)[2])
