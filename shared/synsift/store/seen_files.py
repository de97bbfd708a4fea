"""Which files lie in the watched folders, and which messages each holds.

It lives in the store's database, so that a label and the sighting that gave it are committed together.
Every change needs the store's `writing()` block. A root is named by its path and its label.
Paths inside the home are kept relative to it, so that the home can be moved, or reached by another name.
A message on an IMAP server counts as a file, whose path is its URL.
"""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from synsift.common.wording import DAY
from synsift.mail.bookmarks import Bookmark
from synsift.mail.imap.urls import is_imap
from synsift.mail.verdict import Label
from synsift.store.messages import Store

_UNWATCHED_SECONDS = 30 * DAY
_FILE = "root = ? AND label = ? AND path = ?"


class SeenFiles:
    def __init__(self, store: Store, home: Path) -> None:
        self.db = store.db
        self._home = os.fsencode(home) + b"/"

    def stamps(self, root: str, label: Label, only: Iterable[str] | None = None) -> dict[str, str]:
        """Each file's size, time and inode when it was last read."""
        if only is not None:
            query = f"SELECT stamp FROM files WHERE {_FILE}"
            return {
                path: row[0] for path in only for row in self.db.execute(query, self._key(root, label, path))
            }
        rows = self.db.execute(
            "SELECT path, stamp FROM files WHERE root = ? AND label = ?", (self._short(root), label)
        )
        return {self._full(path): stamp for path, stamp in rows}

    def has_more_than(self, root: str, label: Label, files: int) -> bool:
        query = "SELECT 1 FROM files WHERE root = ? AND label = ? LIMIT 1 OFFSET ?"
        return bool(self.db.execute(query, (self._short(root), label, files)).fetchone())

    def holders(self, root: str, label: Label, identity: bytes) -> Iterator[str]:
        """The files in which the message was seen, the newest first. Take only as many as are needed."""
        rows = self.db.execute(
            "SELECT path FROM sightings CROSS JOIN files ON file = id "
            "WHERE identity = ? AND root = ? AND label = ? ORDER BY file DESC",
            (identity, self._short(root), label),
        )
        return (self._full(row[0]) for row in rows)

    def is_contradicted(self, root: str, label: Label, path: str) -> bool:
        """Whether one of the file's messages was also seen under the other label."""
        query = (
            "SELECT 1 FROM sightings CROSS JOIN files ON file = id WHERE label != ? AND identity IN "
            f"(SELECT identity FROM files CROSS JOIN sightings ON file = id WHERE {_FILE})"
        )
        return bool(self.db.execute(query, (label, *self._key(root, label, path))).fetchone())

    def lies_under(self, identity: bytes, label: Label) -> bool:
        query = "SELECT 1 FROM sightings CROSS JOIN files ON file = id WHERE identity = ? AND label = ?"
        return bool(self.db.execute(query, (identity, label)).fetchone())

    def held_in_same_file(self, root: str, label: Label, path: str, stamp: str, identity: bytes) -> bool:
        """Whether the message was seen in this very file, before it was renamed or restored from a backup."""
        holds = "SELECT stamp FROM files {} CROSS JOIN sightings ON file = id WHERE {} AND identity = ?"
        key = self._key(root, label, path)
        here = self.db.execute(holds.format("", _FILE), (*key, identity)).fetchone()
        if here and here[0].rpartition(" ")[0] == stamp.rpartition(" ")[0]:  # all but the inode
            return True
        renamed = holds.format("INDEXED BY files_stamped", "root = ? AND label = ? AND stamp = ?")
        return bool(self.db.execute(renamed, (*key[:2], stamp, identity)).fetchone())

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

    def stamp(
        self, root: str, label: Label, path: str, stamp: str, identities: list[bytes], is_all: bool = True
    ) -> None:
        """Note that the file has been read, and holds these messages."""
        file = self._id(root, label, path)
        last = identities[-1] if identities else None
        self.db.execute("UPDATE files SET stamp = ?, last = ? WHERE id = ?", (stamp, last, file))
        if stamp and is_all:
            before = {
                row[0] for row in self.db.execute("SELECT identity FROM sightings WHERE file = ?", (file,))
            }
            self.db.executemany(
                "DELETE FROM sightings WHERE file = ? AND identity = ?",
                [(file, identity) for identity in before.difference(identities)],
            )

    def bookmark(self, root: str, label: Label, path: str) -> tuple[str, Bookmark | None]:
        """The mbox's stamp when the bookmark was put in, and that."""
        query = f"SELECT bookmarks.* FROM files JOIN bookmarks ON file = id WHERE {_FILE}"
        row = self.db.execute(query, self._key(root, label, path)).fetchone()
        return (row[1], Bookmark(*row[2:])) if row else ("", None)

    def put_bookmark(self, root: str, label: Label, path: str, stamp: str, mark: Bookmark | None) -> None:
        self.db.execute("DELETE FROM bookmarks WHERE file = ?", (file := self._id(root, label, path),))
        if mark:
            self.db.execute("INSERT INTO bookmarks VALUES (?, ?, ?, ?, ?, ?, ?)", (file, stamp, *mark))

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
