"""Giving messages a label, taking it back, and forgetting them.

When a function here returns, the change is on disk and the corrections table is published, so the next
verdict honours it. The model follows at the next rebuild. numpy is imported only if scores are asked for.
"""

import itertools
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from synsift.learning.deriving import derive, match_copies
from synsift.learning.teachers import Registrar, open_registrar
from synsift.mail.batching import batches
from synsift.mail.envelope import Envelope
from synsift.mail.headers import our_verdict
from synsift.mail.identity import identity
from synsift.mail.imap.logins import Logins, Passwords
from synsift.mail.intake import PICKED_OUT, Account, Reading, Unreadable
from synsift.mail.letters import filed_letter
from synsift.mail.mailboxes import RawMessage
from synsift.mail.unwrapping import originals, reported_in, unwrapped
from synsift.mail.verdict import Label, Verdict
from synsift.progress import Progress, silent
from synsift.settings import Home, Settings
from synsift.store import corrections, correspondents, people, senders
from synsift.store.lessons import ADMINISTRATOR, Channel, Lesson, Manner, labelling_of, standing, undone
from synsift.store.limits import limits_in_force
from synsift.store.messages import Store, open_store
from synsift.store.unwrap_stored import unwrap_stored

Action = Literal["ham", "spam", "forget"]
Outcome = Literal["added", "known", "relabelled", "forgotten", "unknown"]

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Taught:
    """What became of one message. The last four fields are filled only if scores were asked for."""

    source: str
    identity: bytes
    outcome: Outcome
    lesson: int | None
    """The number that `undo` takes. None if nothing changed that could be taken back."""
    sender: str = ""
    subject: str = ""
    before: Verdict | None = None
    after: Verdict | None = None


@dataclass
class Report:
    taught: list[Taught] = field(default_factory=list)
    account: Account = field(default_factory=Account)
    dropped: int = 0
    """Older messages that the store's limits pushed out."""
    unwrapped: int = 0
    """Wrappers and forwards that gave way to the messages inside them."""

    def note_unwrapped(self) -> None:
        self.unwrapped += 1

    @property
    def counts(self) -> Counter[Outcome]:
        return Counter(item.outcome for item in self.taught)

    @property
    def unreadable(self) -> list[Unreadable]:
        return self.account.unreadable


def learn(
    home: Home,
    settings: Settings,
    action: Action,
    messages: Iterable[RawMessage],
    scored: bool = False,
    progress: Progress = silent,
    channel: Channel = "learn",
    teacher: str = ADMINISTRATOR,
) -> Report:
    """Label or forget messages. With `scored`, report each one's verdict before and just after."""
    report = Report()
    # Those tables grow with the store, and a user's lesson counts at once without them. A rebuild follows.
    with_senders = teacher == ADMINISTRATOR or action == "forget"
    judge = _judging(home, settings, teacher) if scored else None
    with open_store(home.path, create=True) as store, open_registrar(home, store) as registrar:
        unwrap_stored(store)
        messages = _meant(store, action, messages, report)
        first = list(itertools.islice(messages, PICKED_OUT + 1))
        try:
            for batch in batches(itertools.chain(first, messages)):
                raws = [message.raw for message in batch]
                before = judge(raws) if judge else []
                with store.writing():
                    taught = [
                        _forget(store, message, channel, teacher)
                        if action == "forget"
                        else record(
                            store,
                            message,
                            action,
                            channel,
                            len(first) <= PICKED_OUT,
                            None,
                            teacher,
                            registrar,
                        )
                        for message in batch
                    ]
                if judge:
                    settle(store, home, settings, report, with_senders)
                    for item, (was, _, _), now in zip(taught, before, judge(raws), strict=True):
                        item.before, (item.after, item.sender, item.subject) = was, now
                report.taught += taught
                progress("Learning", len(report.taught), 0)
        finally:
            settle(store, home, settings, report, with_senders)
    return report


def learn_paths(
    home: Home,
    settings: Settings,
    action: Action,
    paths: Iterable[str | Path],
    scored: bool = False,
    progress: Progress = silent,
    teacher: str = ADMINISTRATOR,
    passwords: Passwords = None,
) -> Report:
    """`learn` for files, mailboxes and IMAP folders. What cannot be read is reported, not raised."""
    reading = Reading(None if action == "forget" else action, list(paths), (), Logins(home.path, passwords))
    report = learn(home, settings, action, reading, scored, progress, teacher=teacher)
    report.account = reading.account
    senders.keep_letters(home, reading.letters, teacher)
    return report


def undo(home: Home, settings: Settings, lessons: Sequence[int], channel: Channel = "learn") -> list[int]:
    """Take lessons back. Returns the lessons that say so, and taking those back is redoing."""
    with open_store(home.path, create=True) as store:
        with store.writing():
            targets = filter(None, map(store.lesson, sorted(set(lessons), reverse=True)))
            undoing = [_take_back(store, target, ADMINISTRATOR, channel) for target in targets]
        settle(store, home, settings, Report())
    return list(filter(None, undoing))


def erase_teacher(store: Store, teacher: str) -> None:
    """Inside the caller's `writing()` block. Call `settle` afterwards."""
    for name in store.remove_teacher(teacher):
        derive(store, name)


def record(
    store: Store,
    message: RawMessage,
    label: Label,
    channel: Channel,
    picked: bool,
    when: float | None = None,
    teacher: str = ADMINISTRATOR,
    registrar: Registrar | None = None,
) -> Taught:
    """Store one lesson, inside the caller's `writing()` block. Call `settle` afterwards.

    Without a `registrar`, the administrator answers for it, whoever the teacher is.
    """
    source, raw = message.source, message.raw
    name = identity(raw)
    earlier = store.lessons_on(name)
    previous = labelling_of(_known_to(teacher, earlier))
    outcome: Outcome
    manner: Manner
    if previous is None:
        disputes = channel != "train" and our_verdict(raw) not in (label, "unscanned", None)
        outcome, manner = "added", "correction" if picked or disputes else "bulk"
    elif previous.label != label:
        outcome, manner = "relabelled", "correction"
    else:
        # "Already learned" is no answer to someone who still sees it misjudged.
        outcome, manner = "known", "confirmation" if picked else "repeat"
    if earlier:
        store.complete(name, raw)
    lesson = Lesson(0, name, label, teacher, channel, when or time.time(), manner)
    lesson = store.append(registrar.completed(lesson, raw) if registrar else lesson, earlier, raw)
    if manner == "repeat":
        return Taught(source, name, outcome, None)
    if channel != "train":
        _retract_other_reading(store, raw, label, channel, teacher)
    if earlier or channel != "train":
        derive(store, name)
    return Taught(source, name, outcome, lesson.number)


def settle(
    store: Store, home: Home, settings: Settings, report: Report, with_senders: bool = True
) -> dict[str, float]:
    """Bring the store within the limits in force, which are returned, and publish its corrections."""
    wanted = {
        "store.max_messages": settings.store.max_messages,
        "store.max_megabytes": settings.store.max_megabytes,
        "store.near_copies": settings.store.near_copies,
        "retrain.keep_models": settings.retrain.keep_models,
    }
    with store.writing():
        limits, fallen = limits_in_force(store.db, wanted, time.time())
        dropped = store.trim(limits["store.max_messages"], limits["store.max_megabytes"] * 1_000_000)
        store.trim_fingerprints(limits["store.near_copies"])
        for name in store.stale_fingerprints(corrections.FORMAT):
            derive(store, name)
        match_copies(store, home.models, settings.store.near_copies)
    if fallen and dropped:
        log.warning("The store dropped its %d oldest messages, under %s", dropped, " and ".join(fallen))
    report.dropped += dropped
    corrections.publish(store, home.models, settings.store.near_copies)
    people.publish(store, home.models, settings.store.near_copies)
    if with_senders:
        senders.publish(store, home.models, settings.lists)
    return limits


def _meant(
    store: Store, action: Action, messages: Iterable[RawMessage], report: Report
) -> Iterator[RawMessage]:
    """What is inside wrappers and reports. To forget a forward is to forget whatever it taught."""
    for message in messages:
        is_report = action == "spam" or (action == "forget" and not store.has(identity(message.raw)))
        yield from unwrapped([message], is_report, report.note_unwrapped)


def _retract_other_reading(store: Store, raw: bytes, label: Label, channel: Channel, teacher: str) -> None:
    """A forward is either wanted mail or a report of the spam in it. The later lesson ends the other."""
    if label == "spam":
        stale = [store.raw(forward)] if (forward := reported_in(raw)) else []
    else:
        stale = [one for one in originals(raw, True) if one != raw and store.raw(identity(one)) == one]
    for one in filter(None, stale):
        _forget(store, RawMessage("", one), channel, teacher)


def _forget(store: Store, message: RawMessage, channel: Channel, teacher: str) -> Taught:
    """A user takes back their own lessons. The administrator removes the message."""
    name = identity(message.raw)
    earlier = store.lessons_on(name)
    was_taught = [one for one in standing(earlier) if teacher in (ADMINISTRATOR, one.teacher)]
    if teacher != ADMINISTRATOR:
        for lesson in was_taught:
            _take_back(store, lesson, teacher, channel)
    elif store.has(name):
        store.append(Lesson(0, name, None, teacher, channel, time.time(), "correction"), earlier)
    letter = filed_letter(message.raw)
    was_sent = letter and correspondents.forget(store.db, letter, teacher)
    return Taught(message.source, name, "forgotten" if was_taught or was_sent else "unknown", None)


def _take_back(store: Store, target: Lesson, teacher: str, channel: Channel) -> int | None:
    name, earlier = target.identity, store.lessons_on(target.identity)
    if target.number in undone(earlier) or not (target.label or target.undoes) or not store.has(name):
        return None
    lesson = store.append(
        Lesson(0, name, None, teacher, channel, time.time(), "bulk", target.number), earlier
    )
    derive(store, name)
    store.note_forgetting()  # a user's opinion goes only now, and may be all that changes
    return lesson.number


def _known_to(teacher: str, lessons: list[Lesson]) -> list[Lesson]:
    """Those that a teacher's next lesson repeats or reverses: not what other people think for themselves."""
    return [
        one for one in lessons if not one.label or one.teacher == teacher or not (teacher or one.is_personal)
    ]


def _judging(
    home: Home, settings: Settings, teacher: str
) -> Callable[[list[bytes]], list[tuple[Verdict, str, str]]]:
    from synsift.filtering.judge import Judge

    judge = Judge(home, settings)

    def verdicts(raws: list[bytes]) -> list[tuple[Verdict, str, str]]:
        judge.refresh()
        envelopes = [Envelope(recipients=(teacher,) if teacher else ())] * len(raws)
        return [
            (verdict, message.sender, message.subject)
            for verdict, message in judge.judge(raws, False, envelopes)
        ]

    return verdicts
