"""All that the store keeps about senders, as one: the lists, correspondents and histories."""

import time
from collections.abc import Sequence
from pathlib import Path

from synsift.mail.letters import Letter
from synsift.settings import Home
from synsift.settings.lists import ListSettings
from synsift.store import correspondents
from synsift.store.correspondents import Correspondents
from synsift.store.hashed_tables import hashed
from synsift.store.list_entries import PublishedLists
from synsift.store.messages import Store, open_store
from synsift.store.sender_histories import Histories, note_senders
from synsift.store.versions import Versions


def publish(store: Store, models: Path, settings: ListSettings) -> None:
    """Write the tables as the store now has them. Its lock keeps older ones from landing last."""
    with store.writing():
        if serves_another_home(store, models):
            return
        correspondents.expire(store.db, time.time())
        note_senders(store.db, settings)
        for table in (PublishedLists(models), Correspondents(models), Histories(models)):
            table.publish_from(store.db)


def keep_letters(home: Home, letters: Sequence[Letter], owner: str = "") -> None:
    """Learn from sent mail, at once. `owner` is whose folder held it, if that is known."""
    if not letters:
        return
    with open_store(home.path, create=True) as store, store.writing():
        if not serves_another_home(store, home.models):
            correspondents.note(store.db, letters, time.time(), owner)
            correspondents.expire(store.db, time.time())
            Correspondents(home.models).publish_from(store.db)


def serves_another_home(store: Store, models: Path) -> bool:
    """Whether the models folder is a trainer's, whose tables this store must not replace."""
    return not store.revision().latest and Versions(models).active_link.exists()


def count_naming(store: Store, mailbox: str) -> int:
    """How many entries and records of correspondence name this person, as a user or as a sender."""
    return sum(
        store.db.execute(f"SELECT count(*) {rows}", (name,)).fetchone()[0] for rows, name in _naming(mailbox)
    )


def erase(store: Store, mailbox: str) -> None:
    """Remove those, and their history. It needs a `writing()` block, and `publish` afterwards."""
    for rows, name in _naming(mailbox):
        store.db.execute(f"DELETE {rows}", (name,))
    store.db.execute("UPDATE senders SET sender = NULL WHERE sender = ?", (hashed(mailbox),))


def _naming(mailbox: str) -> list[tuple[str, str | int]]:
    return [
        ("FROM list_entries WHERE ? IN (owner, sender)", mailbox),
        ("FROM correspondence WHERE ? IN (addressee, user, author)", hashed(mailbox)),
    ]
