"""The entries that commands put on the allow and block lists of a user, a domain or the site."""

import sqlite3
from pathlib import Path
from typing import Literal, NamedTuple

from synsift.settings.lists import Entry, parse_entry
from synsift.store.hashed_tables import HashedTable, hashed

Kind = Literal["allow", "block"]
SITE = ""


class ListEntry(NamedTuple):
    owner: str
    """A user's mailbox, `@domain`, or `SITE`."""
    kind: Kind
    sender: str
    """As `Entry.sender` spells it."""
    needs_proof: bool = True


def entries(db: sqlite3.Connection) -> list[ListEntry]:
    rows = db.execute("SELECT * FROM list_entries ORDER BY owner, kind, sender")
    return [ListEntry(owner, kind, sender, bool(needs_proof)) for owner, kind, sender, needs_proof in rows]


def add(db: sqlite3.Connection, entry: ListEntry) -> None:
    """It takes the place of the owner's entry for the same sender, on either list."""
    db.execute("REPLACE INTO list_entries VALUES (?, ?, ?, ?)", entry)


def remove(db: sqlite3.Connection, owner: str, sender: str) -> bool:
    return bool(
        db.execute("DELETE FROM list_entries WHERE owner = ? AND sender = ?", (owner, sender)).rowcount
    )


class PublishedLists(HashedTable):
    def __init__(self, models: Path) -> None:
        super().__init__(models / "lists", 3)

    def publish_from(self, db: sqlite3.Connection) -> None:
        self.publish(
            sorted(
                (hashed(f"{owner} {key}"), kind == "block", needs_proof)
                for owner, kind, sender, needs_proof in entries(db)
                for key in parse_entry(sender).keys
            )
        )

    def matching(self, owner: str, key: str) -> list[tuple[Kind, Entry]]:
        return [
            ("block" if blocks else "allow", Entry(key, (key,), bool(needs_proof)))
            for blocks, needs_proof in self.rows(f"{owner} {key}")
        ]
