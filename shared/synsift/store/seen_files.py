"""Which files lie in the watched folders, and which messages each holds.

It lives in the store's database, so that a label and the sighting that gave it are committed together.
Every change needs the store's `writing()` block. A root is named by its path and its label.
Paths inside the home are kept relative to it, so that the home can be moved, or reached by another name.
A message on an IMAP server counts as a file, whose path is its URL.
"""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from synsift.mail.imap.urls import is_imap
from synsift.store.lessons import Label
from synsift.store.messages import Store

_UNWATCHED_SECONDS = 30 * 86400
_FILE = "root = ? AND label = ? AND path = ?"


class SeenFiles:
    def __init__(self, store: Store, home: Path) -> None:
        self.db = store.db
        self._home = os.fsencode(home) + b"/"

    def stamps(self, root: str, label: Label) -> dict[str, str]:
        """Each file's size, time and inode when it was last read."""
        rows = self.db.execute(
            "SELECT path, stamp FROM files WHERE root = ? AND label = ?", (self._short(root), label)
        )
        return {self._full(path): stamp for path, stamp in rows}

    def holders(self, root: str, label: Label, identity: bytes) -> dict[str, str]:
        """The `stamps` of the files in which the message was seen."""
        rows = self.db.execute(
            "SELECT path, stamp FROM sightings CROSS JOIN files ON file = id "
            "WHERE identity = ? AND root = ? AND label = ?",
            (identity, self._short(root), label),
        )
        return {self._full(path): stamp for path, stamp in rows}

    def sight(self, root: str, label: Label, path: str, identity: bytes) -> None:
        self.db.execute(
            "INSERT OR IGNORE INTO sightings VALUES (?, ?)", (self._id(root, label, path), identity)
        )

    def leave(self, identity: bytes, label: Label) -> bool:
        """Drop the message's files under `label` that no longer exist. Returns whether there were any."""
        files = self.db.execute(
            "SELECT id, path FROM sightings CROSS JOIN files ON file = id WHERE identity = ? AND label = ?",
            (identity, label),
        ).fetchall()
        gone = [(number, path) for number, path in files if not os.path.exists(self._full(path))]  # noqa: PTH110 (never raises)
        for number, path in gone:
            # One on a server may still be there, and is not to be fetched again.
            rows = "sightings WHERE file" if is_imap(self._full(path)) else "files WHERE id"
            self.db.execute(f"DELETE FROM {rows} = ?", (number,))
        return bool(gone)

    def stamp(self, root: str, label: Label, path: str, stamp: str, identities: list[bytes]) -> None:
        """Note that the file has been read, and holds just these messages."""
        file = self._id(root, label, path)
        last = identities[-1] if identities else None
        self.db.execute("UPDATE files SET stamp = ?, last = ? WHERE id = ?", (stamp, last, file))
        if stamp:
            before = {
                row[0] for row in self.db.execute("SELECT identity FROM sightings WHERE file = ?", (file,))
            }
            self.db.executemany(
                "DELETE FROM sightings WHERE file = ? AND identity = ?",
                [(file, identity) for identity in before.difference(identities)],
            )

    def restamp(self, path: str, stamp: str) -> None:
        """Note that the file was rewritten, and gained nothing."""
        self.db.execute("UPDATE files SET stamp = ? WHERE path = ?", (stamp, self._short(path)))

    def last_in(self, root: str, label: Label, path: str) -> bytes | None:
        """The message that the file ended with when it was last read."""
        row = self.db.execute(
            f"SELECT last FROM files WHERE {_FILE}", self._key(root, label, path)
        ).fetchone()
        return row[0] if row else None

    def drop(self, root: str, label: Label, paths: Iterable[str]) -> None:
        self.db.executemany(
            f"DELETE FROM files WHERE {_FILE}", (self._key(root, label, path) for path in paths)
        )

    def looked_after(self, root: str, label: Label) -> int:
        """The newest lesson when all of the root's files were last read. Any new file came after it."""
        query = "SELECT looked_after FROM roots WHERE root = ? AND label = ?"
        row = self.db.execute(query, (self._short(root), label)).fetchone()
        return int(row[0]) if row else -1

    def note_look(self, root: str, label: Label, lesson: int) -> None:
        self.db.execute("REPLACE INTO roots VALUES (?, ?, ?, NULL)", (self._short(root), label, lesson))

    def keep_roots(self, roots: Collection[tuple[str, Label]], now: float) -> None:
        """Others are kept for a while: if they came back unknown, all their mail would teach again."""
        this = "WHERE root = ? AND label = ?"
        for root, label, since in self.db.execute("SELECT root, label, unwatched FROM roots").fetchall():
            unwatched = None if (self._full(root), label) in roots else since or now
            if unwatched and now - unwatched > _UNWATCHED_SECONDS:
                self.db.execute(f"DELETE FROM files {this}", (root, label))
                self.db.execute(f"DELETE FROM roots {this}", (root, label))
            elif unwatched != since:
                self.db.execute(f"UPDATE roots SET unwatched = ? {this}", (unwatched, root, label))

    def _id(self, root: str, label: Label, path: str) -> int:
        key = self._key(root, label, path)
        self.db.execute("INSERT OR IGNORE INTO files (root, label, path) VALUES (?, ?, ?)", key)
        return int(self.db.execute(f"SELECT id FROM files WHERE {_FILE}", key).fetchone()[0])

    def _key(self, root: str, label: Label, path: str) -> tuple[bytes, Label, bytes]:
        return self._short(root), label, self._short(path)

    def _short(self, path: str) -> bytes:
        return os.fsencode(path).removeprefix(self._home)

    def _full(self, path: bytes) -> str:
        return os.fsdecode(path if path.startswith((b"/", b"imap://", b"imaps://")) else self._home + path)
