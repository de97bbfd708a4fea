"""SQLite files that are owner-only, versioned, and safe for several writers.

A file's `user_version` counts the migrations applied to it. Each step and its number are committed
together, so a crash leaves one version or the next. Only a writer migrates, since the release that wrote
the file may still be at work on it. SQLite's errors leave as `StoreError`.
"""

import contextlib
import os
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

from synsift.common.errors import SynsiftError
from synsift.common.files import stamp
from synsift.store.locks import create_private, locked

BUSY_SECONDS = 60
WAL_INDEX_BYTES = 32768

_open_paths: list[Path] = []


class StoreError(SynsiftError):
    """A database cannot be read or written."""


class DamagedError(StoreError):
    """A database's file is not what SQLite wrote."""


@contextlib.contextmanager
def opened(
    path: Path, migrations: Sequence[str], create: bool = True, journal: str = "WAL"
) -> Iterator[sqlite3.Connection]:
    """A connection in autocommit mode, with the schema brought up to date.

    Without `create`, a database in memory that cannot be written stands in for a missing or an older file.
    """
    if not (create or os.path.lexists(path)):
        with _stand_in(path, migrations, 0) as db:
            yield db
        return
    _open_paths.append(path)
    try:
        create_private(path)
        with contextlib.ExitStack() as stack:
            db = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
            stack.callback(db.close)
            if not create and shutil.disk_usage(path).free < WAL_INDEX_BYTES and not _has_wal_index(path):
                db.execute("PRAGMA locking_mode = EXCLUSIVE")  # the only way to read without making one
            if _version(db) != len(migrations):
                # Changing the journal mode fails at once, without waiting, when two processes race.
                with locked(path.with_name(".schema.lock")):
                    if (version := _version(db)) < len(migrations) and not create:
                        db.close()
                        db = stack.enter_context(_stand_in(path, migrations, version))
                    else:
                        _migrate(db, path, migrations, journal)
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("PRAGMA secure_delete = ON")
            db.execute("PRAGMA journal_size_limit = 16000000")
            yield db
    except sqlite3.DatabaseError as error:
        if is_damage(error):
            # The error does not say whose it is, and a sound file must not be moved away on our advice.
            if set(_open_paths) != {path} and _is_sound(path):
                raise
            raise DamagedError(
                f"{path} is damaged: {error}. Restore it from a backup, or move it away to start afresh."
            ) from error
        if not isinstance(error, sqlite3.OperationalError):
            raise
        raise StoreError(f"Cannot use {path}: {error}. Check its permissions and the free space.") from error
    finally:
        _open_paths.remove(path)


@contextlib.contextmanager
def transaction(db: sqlite3.Connection, kind: str = "IMMEDIATE") -> Iterator[None]:
    """All or nothing. A writer takes its lock first: upgrading a read later could fail without waiting."""
    db.execute(f"BEGIN {kind}")
    with db:
        yield


def copy_database(path: Path, copy: Path) -> None:
    """As of one moment, while others write."""
    with (
        contextlib.closing(sqlite3.connect(path, timeout=BUSY_SECONDS)) as source,
        contextlib.closing(sqlite3.connect(copy)) as target,
    ):
        target.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
        source.backup(target)


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def storable(text: str) -> str:
    """The text without the lone surrogates that undecodable bytes leave, which SQLite refuses."""
    return text if text.isascii() else text.encode(errors="replace").decode()


@contextlib.contextmanager
def _stand_in(path: Path, migrations: Sequence[str], version: int) -> Iterator[sqlite3.Connection]:
    """The file's tables, copied and migrated. `bodies`, which no step may alter, is read in place."""
    with contextlib.closing(sqlite3.connect(":memory:", timeout=BUSY_SECONDS, isolation_level=None)) as db:
        db.executescript(";".join(migrations[:version]))
        if version:
            db.execute("DROP TABLE bodies")
            db.execute("ATTACH ? AS file", (os.fsencode(path),))
            # In the order of their making, so that totals which triggers keep are overwritten afterwards.
            tables = db.execute("SELECT name FROM main.sqlite_master WHERE type = 'table'").fetchall()
            with transaction(db, "DEFERRED"):
                for (table,) in tables:
                    db.execute(f"DELETE FROM main.{table}")
                    db.execute(f"INSERT INTO main.{table} SELECT * FROM file.{table}")
        db.executescript(";".join([*migrations[version:], "PRAGMA query_only = ON"]))
        yield db


def _is_sound(path: Path) -> bool:
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=BUSY_SECONDS)) as db:
            return bool(db.execute("PRAGMA integrity_check(1)").fetchone()[0] == "ok")
    except sqlite3.DatabaseError:
        return False


def _has_wal_index(path: Path) -> bool:
    return (stamp(Path(f"{path}-shm")) or (0, 0))[1] >= WAL_INDEX_BYTES


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrate(db: sqlite3.Connection, path: Path, migrations: Sequence[str], journal: str) -> None:
    version = _version(db)
    if version > len(migrations):
        raise StoreError(
            f"{path} has format {version}, and this Synsift knows formats up to {len(migrations)}. "
            "Upgrade Synsift."
        )
    if version == 0:
        db.executescript(
            f"PRAGMA page_size = 16384; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = {journal}"
        )
    db.execute("PRAGMA foreign_keys = OFF")  # or replacing a table would delete what refers to it
    for number, step in enumerate(migrations[version:], version + 1):
        db.executescript(f"BEGIN IMMEDIATE; {step}; PRAGMA user_version = {number}; COMMIT")
