"""Finding a person's mail in the history and the store, and removing it to the last byte.

A kept copy of a message goes if it names them anywhere, or was theirs alone. An entry of the history that
others received too stays for those others, without the person's address.
"""

import functools
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from synsift.learning.teaching import erase_teacher
from synsift.progress import Progress
from synsift.store import senders
from synsift.store.database import BUSY_SECONDS, StoreError, transaction
from synsift.store.history import History
from synsift.store.messages import Store
from synsift.upkeep.person import Person

_STEP = 200


@dataclass
class InHistory:
    entries: list[int] = field(default_factory=list)
    shared: list[int] = field(default_factory=list)
    """Entries that stay for their other recipients."""
    copies: list[int] = field(default_factory=list)
    """Entries that stay, but lose a message that names the person."""
    identities: set[bytes] = field(default_factory=set)
    """Of the messages of `entries` and `copies`."""
    received_by_others: set[bytes] = field(default_factory=set)
    unaddressed: dict[int, bytes] = field(default_factory=dict)
    """The messages of entries with no recipient, as from spamd. Only the store can tell whose they are."""


@dataclass
class InStore:
    messages: set[bytes] = field(default_factory=set)
    """The identities that go, whether or not the message is still stored."""
    stored: set[bytes] = field(default_factory=set)
    lessons: int = 0
    """Those that they gave."""
    labels: set[tuple[bytes, str]] = field(default_factory=set)
    """The labels that nobody else gave these messages."""
    aliases: list[str] = field(default_factory=list)
    ties: int = 0
    seen_files: list[int] = field(default_factory=list)


def find_in_history(history: History, person: Person, progress: Progress) -> InHistory:
    found = InHistory()
    total = history.db.execute("SELECT count(*) FROM scans").fetchone()[0]
    rows = history.db.execute(
        "SELECT id, identity, sender, recipients, author, subject, raw FROM scans LEFT JOIN bodies USING (id)"
    )
    is_user = functools.lru_cache(4096)(person.is_user)
    for done, (number, identity, sender, recipients, author, subject, raw) in enumerate(rows):
        if not done % 1000:
            progress("Searching the history", done, total)
        everyone = recipients.split(", ")
        theirs = [one for one in everyone if is_user(one)]
        is_author = person.is_named_in(f"{sender}\n{author}\n{subject}")
        is_named = bool(raw) and not is_author and person.is_named_in_mail(raw)
        if is_author or len(theirs) == len(everyone) or (is_named and not recipients):
            found.entries.append(number)
            found.identities.add(identity)
            continue
        if not recipients:
            found.unaddressed[number] = identity
            continue
        found.received_by_others.add(identity)
        if theirs:
            found.shared.append(number)
        if is_named:
            found.copies.append(number)
            found.identities.add(identity)
    return found


def erase_from_history(history: History, person: Person, found: InHistory) -> None:
    """In small steps, so that workers can record mail between them."""
    db = history.db
    for table, numbers in (("scans", found.entries), ("bodies", found.copies)):
        for step in _steps(numbers):
            with transaction(db):
                db.executemany(f"DELETE FROM {table} WHERE id = ?", [(number,) for number in step])
    for step in _steps(found.shared):
        with transaction(db):
            for number in step:
                _drop_recipient(db, number, person)


def _drop_recipient(db: sqlite3.Connection, number: int, person: Person) -> None:
    query = "SELECT sender, recipients, queue_id, author, subject FROM scans WHERE id = ?"
    if texts := list(db.execute(query, (number,)).fetchone() or ()):
        texts[1] = ", ".join(one for one in texts[1].split(", ") if not person.is_user(one))
        folded = " ".join(texts).casefold()
        # The next hop's reply may name the person too.
        change = "UPDATE scans SET recipients = ?, folded = ?, refusal = '' WHERE id = ?"
        db.execute(change, (texts[1], folded, number))


def find_in_store(store: Store, person: Person, scanned: InHistory, progress: Progress) -> InStore:
    found, total = InStore(), sum(store.counts().values())
    teachers = ", ".join("?" * len(person.spellings))
    found.lessons = store.db.execute(
        f"SELECT count(*) FROM lessons WHERE teacher IN ({teachers})", person.spellings
    ).fetchone()[0]
    found.ties = sum(senders.count_naming(store, name) for name in person.spellings)
    taught_alone = store.db.execute(
        f"SELECT identity FROM lessons GROUP BY identity HAVING min(teacher IN ({teachers}))",
        person.spellings,
    )
    found.labels = set(
        store.db.execute(
            f"SELECT identity, label FROM lessons GROUP BY 1, 2 HAVING min(teacher IN ({teachers}))",
            person.spellings,
        )
    )
    found.aliases = sorted({via for via, teacher in store.opinions.aliases() if teacher in person.spellings})
    found.messages = scanned.identities | {identity for (identity,) in taught_alone}
    found.seen_files = [
        number for number, path in store.db.execute("SELECT id, path FROM files") if person.is_named_in(path)
    ]
    for number in found.seen_files:
        seen = store.db.execute("SELECT identity FROM sightings WHERE file = ?", (number,))
        found.messages.update(identity for (identity,) in seen)
    copies = store.db.execute(
        "SELECT identity, raw FROM messages JOIN bodies USING (id) "
        "UNION ALL SELECT identity, raw FROM messages JOIN wrappers USING (id)"
    )
    for done, (identity, raw) in enumerate(copies):
        if not done % 1000:
            progress("Searching the store", min(done, total), total)
        if identity in found.messages or person.is_named_in_mail(raw or b""):
            found.stored.add(identity)
    found.messages |= found.stored
    return found


def erase_from_store(store: Store, person: Person, found: InStore) -> None:
    """Needs the store's `writing()` block."""
    before = store.revision().latest
    for identity in found.messages:
        store.remove(identity)
    for teacher in person.spellings:
        erase_teacher(store, teacher)
        senders.erase(store, teacher)
    store.db.execute(
        "INSERT OR IGNORE INTO changed_teachers SELECT teacher FROM lessons WHERE via = ?", (person.mailbox,)
    )
    store.db.execute("UPDATE lessons SET via = '' WHERE via = ?", (person.mailbox,))
    store.db.executemany("DELETE FROM files WHERE id = ?", [(number,) for number in found.seen_files])
    roots = store.db.execute("SELECT root FROM roots").fetchall()
    store.db.executemany(
        "DELETE FROM roots WHERE root = ?", [row for row in roots if person.is_named_in(row[0])]
    )
    store.db.execute("UPDATE revision SET forgot = latest WHERE latest > ?", (before,))


def scrub(db: sqlite3.Connection, path: Path) -> None:
    """Write the file anew and empty its log. `secure_delete` misses what rows leave behind as they move."""
    db.executescript("PRAGMA temp_store = FILE; VACUUM")
    deadline = time.monotonic() + BUSY_SECONDS
    # SQLite waits for readers, but not for another process's checkpoint.
    while db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        if time.monotonic() > deadline:
            raise StoreError(
                f"Another program has long been reading {path}, so erased mail may remain in its "
                "write-ahead log. Run this again once that has ended."
            )
        time.sleep(0.05)


def _steps(numbers: list[int]) -> Iterator[list[int]]:
    return (numbers[start : start + _STEP] for start in range(0, len(numbers), _STEP))
