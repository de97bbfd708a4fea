"""Who gives a lesson, what is noted about it at the time, and what is derived from a user's lessons."""

import contextlib
import functools
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from synsift.common.errors import ModelError
from synsift.common.wording import DAY
from synsift.mail import parse
from synsift.mail.addresses import ANY_DOMAIN, mailbox_of, spellings
from synsift.mail.envelope import delivery_addresses
from synsift.settings import Home
from synsift.store import corrections
from synsift.store.database import StoreError
from synsift.store.history import History, open_history
from synsift.store.influence import is_news
from synsift.store.lessons import ADMINISTRATOR, Lesson, newest_by_teacher, site_lesson
from synsift.store.messages import Store
from synsift.store.versions import Versions

if TYPE_CHECKING:
    from synsift.scoring import Model

# A site has one person if this many of its latest messages, or more, were all for them.
FEWEST_SCANNED = 50
LATEST_SCANNED = 2000
LATEST_DAYS = 30


class Registrar:
    """Completes users' lessons. Nothing is read from the home until one is given."""

    def __init__(self, home: Home, store: Store, stack: contextlib.ExitStack) -> None:
        self._home, self._store, self._stack = home, store, stack
        self._is_alone = functools.cache(self._is_only_person)

    def completed(self, lesson: Lesson, raw: bytes) -> Lesson:
        # `train` is the administrator's own work, whoever's mailbox it reads.
        if lesson.teacher == ADMINISTRATOR or lesson.channel == "train":
            return lesson
        said = float(self._model.points([parse(raw)])[0]) if self._model else None
        via = self._alias(lesson, raw)
        return lesson._replace(said=said, via=via, is_personal=not self._is_alone(lesson.teacher))

    def _alias(self, lesson: Lesson, raw: bytes) -> str:
        """The one address through which the message reached its teacher, unless that was their own."""
        seen: list[str] = []
        with _despite_damage():
            seen = self._history.recipients_of(lesson.identity)
        scanned, noted = (
            set(map(mailbox_of, addresses)) - {""} for addresses in (seen, delivery_addresses(raw))
        )
        # A user can upload any header, and must not junk a colleague's mail with one.
        is_trusted = lesson.label == "ham" or lesson.channel not in ("spamd", "folder")
        if any(lesson.teacher in spellings(mailbox) for mailbox in scanned):
            return ""
        mailboxes = (scanned & noted or scanned) if scanned or not is_trusted else noted
        others = [mailbox for mailbox in mailboxes if lesson.teacher not in spellings(mailbox)]
        if len(others) != 1:
            return ""
        # A spamd client may scan everyone's mail under its own account, such as "nobody".
        is_account = others[0].endswith(f"@{ANY_DOMAIN}") and others[0] not in spellings(lesson.teacher)
        return "" if is_account else others[0]

    def _is_only_person(self, teacher: str) -> bool:
        opinions = self._store.opinions
        if set(opinions.teachers()) - {teacher} or teacher in opinions.ignored():
            return False
        theirs = {teacher, *(alias for alias, _ in opinions.aliases())}
        with _despite_damage():
            latest = self._history.latest_recipients(time.time() - LATEST_DAYS * DAY, LATEST_SCANNED)
            return len(latest) >= FEWEST_SCANNED and all(
                theirs.intersection(spellings(mailbox_of(address))) for address in set(latest)
            )
        return False

    @functools.cached_property
    def _history(self) -> History:
        return self._stack.enter_context(open_history(self._home.path))

    @functools.cached_property
    def _model(self) -> "Model | None":
        from synsift.scoring import Model

        try:
            return Model.load(Versions(self._home.models).active_link)
        except ModelError:
            return None


@contextlib.contextmanager
def open_registrar(home: Home, store: Store) -> Iterator[Registrar]:
    with contextlib.ExitStack() as stack:
        yield Registrar(home, store, stack)


def derive_opinions(store: Store, name: bytes, lessons: list[Lesson]) -> None:
    """After any change to a message's lessons."""
    if all(lesson.teacher == ADMINISTRATOR for lesson in lessons):
        return
    from synsift.mail.proof import Proof
    from synsift.store.authorship import authorship

    users = [one for one in newest_by_teacher(lessons) if one.teacher and one.channel != "train"]
    present = store.opinions.keep_only(name, (one.number for one in users))
    for one in users:
        if one.label and one.number not in present and (raw := store.raw(name)):
            message = parse(raw)
            proof = Proof(raw, False, message.verified, (), 0)
            author = authorship(message, proof)
            matters = one.manner in ("correction", "confirmation") or is_news(one.label, one.said)
            if one.teacher in spellings(proof.author):  # spam often claims to be from its victim
                author = msgspec.structs.replace(author, author=0)
            topic = author.series or int.from_bytes(name[:7])
            store.opinions.add(one, topic, author, corrections.pack(message) if matters else None)
    for_site = site_lesson(lessons)
    store.opinions.set_site_lesson(name, for_site.number if for_site else None)


def match_copies(store: Store, models: Path, limit: int) -> None:
    """Give each new opinion the topic of an earlier one on a copy, so that users can agree on a campaign."""
    if new := store.opinions.unmatched():
        earlier = ((row.label, row.lesson, row.fingerprint or b"") for row in store.opinions.matched(limit))
        table = corrections.Corrections.decode(corrections.encode(store, models, earlier))
        for lesson, name in new:
            message = parse(store.raw(name) or b"")
            match = table.overruling(message, "")
            store.opinions.set_topic(lesson, match.lesson if match else None)
            table.add(message, "spam", lesson)


def _despite_damage() -> contextlib.AbstractContextManager[None]:
    """Teaching outlives a damaged history."""
    return contextlib.suppress(StoreError, sqlite3.DatabaseError)
