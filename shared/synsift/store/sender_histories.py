"""What the site's lessons say of each sender. It is derived from them, and goes when they do.

A history belongs to an address. No domain has one, since nothing in a message tells a firm from a provider
at which anyone can have a mailbox. One user's own lessons neither blame a sender nor take credit away.
"""

import enum
import itertools
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from synsift.mail import parse
from synsift.mail.fields import MAX_HEADER_BYTES, header_end
from synsift.mail.proof import Proof
from synsift.settings.lists import ListSettings
from synsift.store.hashed_tables import HashedTable, hashed

HAM_FOR_CREDIT = 3
SPAM_FOR_BLAME = 2


class Standing(enum.IntEnum):
    NONE = 0
    GOOD = 1
    BAD = 2


class Taught(NamedTuple):
    """One stored message of a sender's."""

    is_spam: bool
    is_correction: bool
    is_personal: bool
    is_verified: bool
    """Otherwise it bears a signature, which teaching does not check."""
    lesson: int
    time: int


class History(NamedTuple):
    standing: int = Standing.NONE
    lesson: int = 0
    """The newest that it rests on."""
    spam_since: int = 0
    """The time of the newest lesson, if that says spam."""


def history_of(lessons: Sequence[Taught]) -> History:
    """Oldest first. An unchecked signature may be forged, so its message brings no blame."""
    counted = [one for one in lessons if not one.is_personal and (one.is_verified or one.is_correction)]
    if not counted:
        return History()
    newest = counted[-1]
    if not newest.is_spam:
        is_spotless = not any(one.is_spam for one in counted)
        is_good = any(one.is_correction for one in counted) or len(counted) >= HAM_FOR_CREDIT
        return (
            History(Standing.GOOD, newest.lesson)
            if newest.is_correction or (is_spotless and is_good)
            else History()
        )
    is_bad = all(one.is_spam for one in lessons) and sum(one.is_verified for one in counted) >= SPAM_FOR_BLAME
    return History(Standing.BAD if is_bad else Standing.NONE, newest.lesson, newest.time)


def note_senders(db: sqlite3.Connection, settings: ListSettings) -> None:
    """Read the sender of each stored message that is new, or was read with other verifiers."""
    verifiers = hashed(repr((settings.authserv_ids, settings.trusted_hops)))
    unread = "SELECT messages.id FROM messages LEFT JOIN senders USING (id) WHERE verifiers IS NOT ?"
    for (number,) in db.execute(unread, (verifiers,)).fetchall():
        with db.blobopen("bodies", "raw", number, readonly=True) as blob:
            opening = blob.read(MAX_HEADER_BYTES)
        sender = _sender_of(opening[: header_end(opening, 0, len(opening))[1]], settings)
        db.execute("REPLACE INTO senders VALUES (?, ?, ?, ?)", (number, *sender, verifiers))


def _sender_of(head: bytes, settings: ListSettings) -> tuple[int | None, bool]:
    lowered = head.lower()
    if b"authentication-results" not in lowered and b"dkim-signature" not in lowered:
        return None, False
    proof = Proof(head, False, parse(head).verified, settings.authserv_ids, settings.trusted_hops)
    return hashed(proof.author) if proof.is_verified or proof.signatures else None, proof.is_verified


class Histories(HashedTable):
    def __init__(self, models: Path) -> None:
        super().__init__(models / "senders", 1 + len(History._fields))

    def publish_from(self, db: sqlite3.Connection) -> None:
        rows = db.execute(
            "SELECT sender, messages.label = 'spam', correction, is_personal, is_verified, lesson, "
            "CAST(time AS INTEGER) FROM senders JOIN messages USING (id) JOIN lessons ON number = lesson "
            "WHERE sender NOT NULL AND messages.label NOT NULL ORDER BY sender, lesson"
        )
        histories = (
            (sender, history_of([Taught._make(row[1:]) for row in taught]))
            for sender, taught in itertools.groupby(rows, lambda row: row[0])
        )
        self.publish((sender, *history) for sender, history in histories if any(history))

    def of(self, author: str) -> History:
        return History(*next(self.rows(author), ()))
