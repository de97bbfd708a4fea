"""Whom the site's people have written to, and their Message-IDs. Only hashes are kept, even in the store."""

import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from synsift.common.wording import DAY
from synsift.mail.addresses import spellings
from synsift.mail.letters import Letter
from synsift.store.hashed_tables import HashedTable, hashed

ADDRESS_SECONDS = 3 * 365 * DAY
MESSAGE_ID_SECONDS = 365 * DAY
MOST_A_USER = 10_000
"""Rows. A stolen account that writes to the world pushes out only its own."""


class Written(NamedTuple):
    addressee: int
    time: int


def note(db: sqlite3.Connection, letters: Iterable[Letter], now: float, owner: str = "") -> None:
    """`owner` is whose folder held them, if that is known."""
    db.executemany(
        "INSERT INTO correspondence VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
        "SET time = max(time, excluded.time), expires = excluded.expires",
        (
            (
                hashed(about),
                hashed(addressee),
                hashed(user or owner or author),
                hashed(author),
                int(time),
                end,
            )
            for user, author, addressees, message_id, time in letters
            for addressee in addressees
            for about, end in ((addressee, now + ADDRESS_SECONDS), (message_id, now + MESSAGE_ID_SECONDS))
            if about
        ),
    )


def forget(db: sqlite3.Connection, letter: Letter, user: str) -> bool:
    """Its Message-ID, and those of its addressees whom its author has not written to since.

    A `user` can take back only their own.
    """
    query = (
        "DELETE FROM correspondence WHERE about = ? AND author = ? AND ? IN (user, author) "
        "RETURNING addressee, time"
    )
    rows = db.execute(
        query, (hashed(letter.message_id), hashed(letter.author), hashed(user or letter.author))
    ).fetchall()
    db.executemany(
        "DELETE FROM correspondence WHERE about = ? AND time <= ? AND author = ?",
        [(*row, hashed(letter.author)) for row in rows],
    )
    return bool(rows)


def expire(db: sqlite3.Connection, now: float) -> None:
    """Past a user's limit, Message-IDs go before addresses."""
    db.execute("DELETE FROM correspondence WHERE expires < ?", (now,))
    crowded = "SELECT user FROM correspondence GROUP BY user HAVING count(*) > ?"
    for (user,) in db.execute(crowded, (MOST_A_USER,)).fetchall():
        db.execute(
            "DELETE FROM correspondence WHERE (about, addressee, user, author) IN (SELECT about, addressee, "
            "user, author FROM correspondence WHERE user = ? ORDER BY about = addressee DESC, time DESC "
            "LIMIT -1 OFFSET ?)",
            (user, MOST_A_USER),
        )


class Correspondents(HashedTable):
    def __init__(self, models: Path) -> None:
        super().__init__(models / "correspondents", 5)

    def publish_from(self, db: sqlite3.Connection) -> None:
        self.publish(db.execute("SELECT about, addressee, user, author, time FROM correspondence ORDER BY 1"))

    def written(self, about: str | bytes, recipient: str) -> Iterator[Written]:
        """The recipient's letters to an address or under a Message-ID. With no recipient, anyone's."""
        names = set(map(hashed, spellings(recipient)))
        for addressee, user, author, time in self.rows(about):
            if not recipient or user in names or author in names:
                yield Written(addressee, time)
