"""Each stored message's packed features, so that a rebuild parses only what is new.

It is a cache: it is not synced to disk, and deleting it loses nothing.
"""

import contextlib
import sqlite3
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from synsift.store.database import opened, transaction

FILE_NAME = "features.db"

MIGRATIONS = (
    """
    CREATE TABLE features (signature TEXT, identity BLOB, size INTEGER, packed BLOB NOT NULL);
    CREATE UNIQUE INDEX features_of ON features (signature, identity, size)
    """,
)

Key = tuple[bytes, int]
"""A message's identity and size. A copy that was cut short has the identity of the whole."""


@contextlib.contextmanager
def open_cache(home: Path, signature: str) -> Iterator["FeatureCache"]:
    # A write-ahead log would write every row twice.
    with opened(home / FILE_NAME, MIGRATIONS, journal="DELETE") as db:
        db.execute("PRAGMA synchronous = OFF")
        yield FeatureCache(db, signature)


class FeatureCache:
    def __init__(self, db: sqlite3.Connection, signature: str) -> None:
        self.db = db
        self.signature = signature

    def held(self) -> set[Key]:
        return set(
            self.db.execute("SELECT identity, size FROM features WHERE signature = ?", (self.signature,))
        )

    def put(self, keys: Iterable[Key], rows: Iterable[bytes]) -> None:
        with transaction(self.db):
            self.db.executemany(
                "INSERT OR IGNORE INTO features VALUES (?, ?, ?, ?)",
                ((self.signature, *key, row) for key, row in zip(keys, rows, strict=True)),
            )

    def get(self, keys: Iterable[Key]) -> list[bytes | None]:
        query = "SELECT packed FROM features WHERE signature = ? AND identity = ? AND size = ?"
        with transaction(self.db, "DEFERRED"):
            found = (self.db.execute(query, (self.signature, *key)).fetchone() for key in keys)
            return [row[0] if row else None for row in found]

    def keep_only(self, keys: Iterable[Key]) -> None:
        """Drop the rows of other messages, and those made under other settings."""
        with transaction(self.db):
            self.db.execute("DELETE FROM features WHERE signature < ?1 OR signature > ?1", (self.signature,))
            self.db.executemany(
                "DELETE FROM features WHERE signature = ? AND identity = ? AND size = ?",
                [(self.signature, *key) for key in self.held().difference(keys)],
            )

    def keep_messages(self, identities: Container[bytes]) -> None:
        """Drop the rows of other messages, whatever settings they were made under."""
        with transaction(self.db):
            rows = self.db.execute("SELECT rowid, identity FROM features").fetchall()
            gone = [(row,) for row, identity in rows if identity not in identities]
            self.db.executemany("DELETE FROM features WHERE rowid = ?", gone)
