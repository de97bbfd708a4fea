"""Learning a whole site: the newest mail of each user, in fair shares, with that user as its teacher.

Only names of messages are held while the sample is chosen. Those chosen are read again to be stored.
"""

import contextlib
import heapq
import os
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from synsift.common.errors import InputError
from synsift.learning.folder_policy import Sighting, was_sent_there
from synsift.learning.folder_reader import past_verdicts
from synsift.learning.roots import mailboxes_of
from synsift.learning.teaching import Report, record, settle
from synsift.mail.batching import batches
from synsift.mail.identity import identity
from synsift.mail.intake import Account, Mailbox, Unreadable
from synsift.mail.letters import Letter
from synsift.mail.mail_root import UserMailbox
from synsift.mail.mailboxes import RawMessage, messages_in
from synsift.mail.receipt import receipt_time
from synsift.mail.unwrapping import unwrapped
from synsift.mail.verdict import Label
from synsift.progress import Progress
from synsift.settings import Home, Settings
from synsift.store.erased import is_erased, unerased, user_erased_at
from synsift.store.lessons import LABELS, labelling_of
from synsift.store.messages import Store, open_store
from synsift.store.senders import keep_letters

SITE_MESSAGES = 10_000
"""Of each class, for all users together."""
EVEN_SHARE = 100
"""Up to this many from one user is never too many."""
SENT_MESSAGES = 1000
_CHECKED_MESSAGES = 60
_DELIVERED = re.compile(r"/(?:cur|new)/(\d{9,10}\.)?[^/]*\Z")


@dataclass
class User:
    owner: str
    paths: list[str]
    has_junk: bool
    ham: int = 0
    spam: int = 0
    """These two count the sample."""
    letters: int = 0
    own_verdicts: int = 0
    """Recent messages that were passed over, since they lie where the filter sent them."""
    wanted_in_junk: float | None = None
    """The share of their Junk that looks wanted, if it was left out for that."""


@dataclass
class Survey:
    users: list[User] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)


class _Pick(NamedTuple):
    delivered: float
    position: int
    file: str
    identity: bytes


class SiteImport:
    """Making one finds the mailboxes, or raises. `per_user` replaces the fair share."""

    def __init__(self, home: Home, settings: Settings, patterns: Sequence[str], per_user: int | None) -> None:
        self._home, self._settings, self._per_user = home, settings, per_user
        self._account = Account()
        self._mailboxes: dict[str, list[UserMailbox]] = defaultdict(list)
        for mailbox in sorted({one for pattern in patterns for one in self._found_under(pattern)}):
            self._mailboxes[mailbox.owner].append(mailbox)
        users = [
            User(owner, [box.path for box in boxes], any(box.junk for box in boxes))
            for owner, boxes in self._mailboxes.items()
        ]
        self.survey = Survey(users, self._account.unreadable)
        self._picks: dict[Label, dict[str, list[_Pick]]] = {"ham": {}, "spam": {}}
        self._letters: dict[str, list[Letter]] = defaultdict(list)

    def choose(self, progress: Progress) -> Survey:
        """Change nothing, and say what would be learned."""
        users = self.survey.users
        room = self._settings.store.max_messages * 2 // 5
        most = self._per_user or max(1, min(max(EVEN_SHARE, SITE_MESSAGES // len(users)), room // len(users)))
        with open_store(self._home.path) as store, past_verdicts(self._home) as verdict_on:
            for done, user in enumerate(users):
                progress("Reading mailboxes", done, len(users))
                for label in LABELS:
                    self._picks[label][user.owner] = self._newest(user, label, most, store, verdict_on)
        progress("Checking the Junk folders", 0, 0)
        self._leave_out_wanted_junk()
        for picks in self._picks.values():
            share = self._per_user or fair_share(map(len, picks.values()))
            for theirs in picks.values():
                del theirs[share:]
        for user in users:
            user.ham, user.spam = (len(self._picks[label][user.owner]) for label in LABELS)
            user.letters = len(self._letters[user.owner])
        self.survey.unreadable[:] = dict.fromkeys(self.survey.unreadable)
        return self.survey

    def store(self, progress: Progress) -> None:
        """What was chosen. The administrator answers for it, so it teaches the whole site."""
        done, total = 0, sum(user.ham + user.spam for user in self.survey.users)
        with open_store(self._home.path, create=True) as store:
            try:
                for label, picks in self._picks.items():
                    for owner, theirs in picks.items():
                        for batch in batches(_read_again(theirs, label)):
                            with store.writing():
                                for message in batch:
                                    record(store, message, label, "train", picked=False, teacher=owner)
                            progress("Storing messages", done := min(total, done + len(batch)), total)
            finally:
                settle(store, self._home, self._settings, Report())
            letters = {owner: list(unerased(store, theirs, owner)) for owner, theirs in self._letters.items()}
        for owner, theirs_sent in letters.items():
            keep_letters(self._home, theirs_sent, owner)

    def _found_under(self, pattern: str) -> list[UserMailbox]:
        if found := mailboxes_of(self._home, pattern, self._account.note_unreadable):
            return found
        for source, why in self._account.unreadable:
            raise InputError(f"Cannot read {source}: {why}. Run this as a user who may read the mail.")
        raise InputError(
            f"No mailbox was found under {pattern}. Name the folder that holds the domains or the users, "
            "or give a pattern in quotes, such as '/srv/mail/*/*/Maildir'."
        )

    def _newest(
        self,
        user: User,
        label: Label,
        most: int,
        store: Store,
        verdict_on: Callable[[bytes, bytes], str | None],
    ) -> list[_Pick]:
        """Newest first. No file is opened that is older than all of a full sample."""
        paths = [
            path
            for box in self._mailboxes[user.owner]
            for path in ([box.path] if label == "ham" else box.junk)
        ]
        boxes = [Mailbox(path, label, self._account, is_users=True) for path in paths]
        files = sorted(_dated_files(boxes), key=lambda one: one[:2], reverse=True)
        if label == "ham":
            for _, file, box in [one for one in files if one[2].why_not_file(one[1]) == "sent"][
                :SENT_MESSAGES
            ]:
                list(box.messages(file))
        heap: list[_Pick] = []
        erased = user_erased_at(store, user.owner)
        for delivered, file, box in files:
            if delivered < erased or (len(heap) == most and delivered < heap[0].delivered):
                break
            if box.why_not_file(file):
                continue
            is_filed = box.role(file) in ("archive", "not_junk")
            for position, (source, raw) in enumerate(box.messages(file)):
                name = identity(raw)
                verdict = verdict_on(name, raw)
                sighting = Sighting(label, False, is_filed, -1, delivered, False, verdict, not user.has_junk)
                # Mail that passed before there was a model lies where it would have without us.
                if (
                    verdict != "unscanned"
                    and was_sent_there(sighting)
                    and not self._settings.watch.own_verdicts
                ):
                    user.own_verdicts += 1
                elif not (is_erased(store, name, raw) or _is_settled(store, name, label, user.owner)):
                    when = delivered if source == file else min(delivered, receipt_time(raw) or 0)
                    (heapq.heappush if len(heap) < most else heapq.heappushpop)(
                        heap, _Pick(when, position, file, name)
                    )
        for box in boxes:
            self._letters[user.owner] += box.letters
        return list({pick.identity: pick for pick in sorted(heap, reverse=True)}.values())

    def _leave_out_wanted_junk(self) -> None:
        from synsift.learning.junk_check import misused, text_of

        def texts(picks: list[_Pick], label: Label) -> list[str]:
            spread = picks[:: max(1, len(picks) // _CHECKED_MESSAGES)]
            return [text_of(message.raw) for message in _read_again(spread, label)]

        ham, spam = self._picks["ham"], self._picks["spam"]
        shares = misused(
            [text for picks in ham.values() for text in texts(picks, "ham")],
            {owner: texts(picks, "spam") for owner, picks in spam.items()},
        )
        wanted = {pick.identity for picks in ham.values() for pick in picks}
        for user in self.survey.users:
            user.wanted_in_junk = shares.get(user.owner)
            theirs = [] if user.owner in shares else spam[user.owner]
            spam[user.owner] = [pick for pick in theirs if pick.identity not in wanted]


def fair_share(counts: Iterable[int]) -> int:
    """The most to take from one user: twice what the typical one gives."""
    return max(EVEN_SHARE, 2 * statistics.median_low([count for count in counts if count] or [0]))


def _is_settled(store: Store, name: bytes, label: Label, owner: str) -> bool:
    """Whether it was forgotten, taken back or labelled otherwise, but for an earlier import of this user."""
    lessons = store.lessons_on(name)
    if not (labelling := labelling_of(lessons)):
        return bool(lessons)
    is_imported = all(one.channel == "train" and one.teacher == owner for one in lessons)
    return labelling.label != label and not is_imported


def _dated_files(boxes: Iterable[Mailbox]) -> Iterator[tuple[float, str, Mailbox]]:
    for box in boxes:
        for file in box.files():
            with contextlib.suppress(OSError):  # A Maildir's files are renamed as mail is read.
                changed = os.stat(file).st_mtime  # noqa: PTH116 (a Path costs more than the call)
                # A copy renews a file's time, and a migration its name.
                named = _DELIVERED.search(file)
                yield min(changed, float(named[1]) if named and named[1] else time.time()), file, box


def _read_again(picks: Sequence[_Pick], label: Label) -> Iterator[RawMessage]:
    """Oldest first. What has been moved or deleted since is passed over."""
    wanted = {pick.identity for pick in picks}
    for file in dict.fromkeys(pick.file for pick in reversed(picks)):
        for message in messages_in(file, lambda *_: None):
            if (name := identity(message.raw)) in wanted:
                wanted.remove(name)
                yield from unwrapped([message], label == "spam")
