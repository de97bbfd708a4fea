"""The labelled messages: the record from which every model is built.

A message is stored once, as its bytes, under its identity. A change is on disk when the `writing()`
block around it ends. `revision` grows with every change that could alter a model, and with no other.
"""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from synsift.store.database import opened, transaction

FILE_NAME = "messages.db"
# A class with no more than this share of a full store loses nothing.
SPARED_SHARE = 0.25

Label = Literal["ham", "spam"]
LABELS: tuple[Label, ...] = ("ham", "spam")
Channel = Literal["train", "learn", "folder"]

MIGRATIONS = (
    """
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY,
        identity BLOB NOT NULL UNIQUE,
        size INTEGER NOT NULL,
        label TEXT NOT NULL CHECK (label IN ('ham', 'spam')),
        origin TEXT NOT NULL,
        time REAL NOT NULL,
        correction INTEGER NOT NULL,
        confirmed INTEGER NOT NULL
    );
    CREATE INDEX first_to_go ON messages (label, correction, time);
    CREATE TABLE bodies (id INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE, raw BLOB NOT NULL);
    CREATE TABLE fingerprints (
        id INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE, packed BLOB NOT NULL
    );
    CREATE TABLE totals (label TEXT PRIMARY KEY, messages INTEGER NOT NULL, bytes INTEGER NOT NULL);
    INSERT INTO totals VALUES ('ham', 0, 0), ('spam', 0, 0);
    CREATE TABLE revision (latest INTEGER NOT NULL, forgot INTEGER NOT NULL);
    INSERT INTO revision VALUES (0, 0);
    CREATE TRIGGER added AFTER INSERT ON messages BEGIN
        UPDATE totals SET messages = messages + 1, bytes = bytes + new.size WHERE label = new.label;
        UPDATE revision SET latest = latest + 1;
    END;
    CREATE TRIGGER removed AFTER DELETE ON messages BEGIN
        UPDATE totals SET messages = messages - 1, bytes = bytes - old.size WHERE label = old.label;
        UPDATE revision SET latest = latest + 1;
    END;
    CREATE TRIGGER changed AFTER UPDATE ON messages WHEN old.label != new.label OR old.size != new.size BEGIN
        UPDATE totals SET messages = messages - 1, bytes = bytes - old.size WHERE label = old.label;
        UPDATE totals SET messages = messages + 1, bytes = bytes + new.size WHERE label = new.label;
        UPDATE revision SET latest = latest + 1;
    END;
    CREATE TABLE files (
        id INTEGER PRIMARY KEY,
        root BLOB NOT NULL,
        path BLOB NOT NULL,
        label TEXT NOT NULL,
        stamp TEXT NOT NULL DEFAULT '',
        last BLOB,
        UNIQUE (root, label, path)
    );
    CREATE TABLE sightings (
        file INTEGER REFERENCES files ON DELETE CASCADE, identity BLOB, PRIMARY KEY (file, identity)
    ) WITHOUT ROWID;
    CREATE INDEX sightings_of ON sightings (identity)
    """,
)


class Labelling(NamedTuple):
    """What a person said of a message, and how."""

    label: Label
    origin: Channel
    time: float
    correction: bool = False
    """It was picked out, or went against a verdict, as opposed to arriving in bulk."""
    confirmed: bool = False
    """It was picked out and given the same label again."""


class Stored(NamedTuple):
    identity: bytes
    label: Label
    size: int
    time: float


class Revision(NamedTuple):
    latest: int
    forgot: int
    """The revision at which a message was last forgotten."""


@contextlib.contextmanager
def open_store(home: Path) -> Iterator["Store"]:
    with opened(home / FILE_NAME, MIGRATIONS) as db:
        db.execute("PRAGMA synchronous = FULL")
        yield Store(db)


class Store:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def writing(self) -> contextlib.AbstractContextManager[None]:
        return transaction(self.db)

    def revision(self) -> Revision:
        return Revision(*self.db.execute("SELECT latest, forgot FROM revision").fetchone())

    def counts(self) -> dict[Label, int]:
        return dict(self.db.execute("SELECT label, messages FROM totals"))

    def listing(self) -> tuple[Revision, list[Stored]]:
        """Every message of one revision, in the order of identity, which no order of teaching affects."""
        with transaction(self.db, "DEFERRED"):
            rows = self.db.execute("SELECT identity, label, size, time FROM messages ORDER BY identity")
            return self.revision(), list(map(Stored._make, rows))

    def labelling(self, identity: bytes) -> Labelling | None:
        row = self.db.execute(
            "SELECT label, origin, time, correction, confirmed FROM messages WHERE identity = ?", (identity,)
        ).fetchone()
        return None if row is None else Labelling(row[0], row[1], row[2], bool(row[3]), bool(row[4]))

    def raw(self, identity: bytes) -> bytes | None:
        row = self.db.execute(
            "SELECT raw FROM messages JOIN bodies USING (id) WHERE identity = ?", (identity,)
        ).fetchone()
        return None if row is None else bytes(row[0])

    def raws(self, label: Label) -> Iterator[bytes]:
        query = (
            "SELECT raw FROM messages NOT INDEXED CROSS JOIN bodies USING (id) WHERE label = ? ORDER BY id"
        )
        return (row[0] for row in self.db.execute(query, (label,)))

    def starting_with(self, digits: str) -> list[bytes]:
        """The identities whose hexadecimal form starts so."""
        rows = self.db.execute(
            "SELECT identity FROM messages WHERE instr(lower(hex(identity)), ?) = 1", (digits,)
        )
        return [row[0] for row in rows]

    def add(self, identity: bytes, raw: bytes, labelling: Labelling) -> None:
        added = self.db.execute(
            "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", (identity, len(raw), *labelling)
        )
        self.db.execute("INSERT INTO bodies VALUES (?, ?)", (added.lastrowid, raw))

    def relabel(self, identity: bytes, labelling: Labelling) -> None:
        self.db.execute(
            "UPDATE messages SET label = ?, origin = ?, time = ?, correction = ?, confirmed = ? "
            "WHERE identity = ?",
            (*labelling, identity),
        )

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
        self.db.execute("DELETE FROM messages WHERE identity = ?", (identity,))

    def forget(self, identity: bytes) -> None:
        """Remove it, and note that the next model must replace the active one whatever its figures."""
        self.remove(identity)
        self.db.execute("UPDATE revision SET forgot = latest")

    def set_fingerprint(self, identity: bytes, packed: bytes | None) -> None:
        row = "(SELECT id FROM messages WHERE identity = ?)"
        if packed is None:
            self.db.execute(f"DELETE FROM fingerprints WHERE id = {row}", (identity,))
        else:
            self.db.execute(f"REPLACE INTO fingerprints VALUES ({row}, ?)", (identity, packed))

    def fingerprints(self, limit: int) -> list[tuple[Label, float, bytes]]:
        """The newest `limit` with their labels and times, corrections before bulk. The rest are dropped."""
        ranked = "FROM fingerprints CROSS JOIN messages USING (id) ORDER BY correction DESC, time DESC, id"
        self.db.execute(f"DELETE FROM fingerprints WHERE id IN (SELECT id {ranked} LIMIT -1 OFFSET {limit})")
        return self.db.execute(f"SELECT label, time, packed {ranked}").fetchall()

    def bulk_fingerprinted(self) -> list[tuple[bytes, Label]]:
        query = "SELECT identity, label FROM fingerprints CROSS JOIN messages USING (id) WHERE NOT correction"
        return self.db.execute(query).fetchall()

    def trim(self, max_messages: int, max_bytes: int) -> int:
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
            self.db.execute("DELETE FROM messages WHERE id = ?", (self._first_to_go(shares),))
            dropped += 1

    def _first_to_go(self, shares: dict[Label, int]) -> int:
        """Bulk before corrections, then the larger class, then the oldest. A small class is spared."""
        query = "SELECT correction, ?, id FROM messages WHERE label = ? ORDER BY correction, time, id LIMIT 1"
        spared = SPARED_SHARE * sum(shares.values())
        firsts = (
            self.db.execute(query, (-share, label)).fetchone()
            for label, share in shares.items()
            if share > spared
        )
        return int(min(firsts)[2])
