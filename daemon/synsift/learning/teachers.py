"""What is noted about a user's lesson when it is given: the score, the alias, and whether it is personal."""

import contextlib
import functools
import sqlite3
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from synsift.common.errors import ModelError
from synsift.common.wording import DAY
from synsift.mail.addresses import ANY_DOMAIN, mailbox_of, spellings
from synsift.mail.envelope import delivery_addresses
from synsift.settings import Home
from synsift.store.database import StoreError
from synsift.store.history import History, open_history
from synsift.store.lessons import ADMINISTRATOR, Lesson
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
        said = float(self._model.points([self._store.parsed(raw)])[0]) if self._model else None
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


def _despite_damage() -> contextlib.AbstractContextManager[None]:
    """Teaching outlives a damaged history."""
    return contextlib.suppress(StoreError, sqlite3.DatabaseError)
