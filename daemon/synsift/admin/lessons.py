"""Who taught what: listing lessons, taking them back, confirming them, and ignoring a teacher."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from synsift.admin.interface import call
from synsift.admin.undoing import Done, Reversal
from synsift.learning import teaching
from synsift.mail import parse
from synsift.mail.addresses import spellings
from synsift.mail.fields import header_end, header_start
from synsift.mail.mailboxes import RawMessage
from synsift.mail.verdict import Label
from synsift.settings import Home, Settings
from synsift.store.influence import Reach
from synsift.store.lessons import ADMINISTRATOR, Channel, Lesson
from synsift.store.messages import Store, open_store


@dataclass(frozen=True)
class Selection:
    """Each part that is given must match. Lessons that were taken back never do."""

    teacher: str | None = None
    since: float | None = None
    waiting: bool = False
    """Only those that wait for review."""
    numbers: tuple[int, int] | None = None
    """The first and the last."""
    identity: bytes | None = None
    limit: int | None = None
    """Only the newest so many."""


class Listed(NamedTuple):
    number: int
    time: float
    label: Label
    teacher: str
    channel: Channel
    reach: Reach
    said: float | None
    identity: bytes
    sender: str
    subject: str


class Teacher(NamedTuple):
    name: str
    ham: int
    spam: int
    waiting: int
    is_ignored: bool


@call("reads")
def find(home: Home, selection: Selection) -> Iterator[Listed]:
    """Newest first."""
    with open_store(home.path) as store:
        for lesson, reach in _selected(store, selection):
            assert lesson.label
            raw = store.raw(lesson.identity) or b""
            message = parse(raw[: header_end(raw, header_start(raw), len(raw))[1]])
            facts = (lesson.number, lesson.time, lesson.label, lesson.teacher, lesson.channel)
            yield Listed(*facts, reach, lesson.said, lesson.identity, message.sender, message.subject)


@call("reads")
def find_at_once(home: Home, selection: Selection) -> list[Listed]:
    """For a selection with a limit."""
    return list(find(home, selection))


@call("reads")
def teachers(home: Home) -> list[Teacher]:
    """The users who have taught or are ignored. Those with lessons to review first, then the busiest."""
    waiting = waiting_by_teacher(home)
    with open_store(home.path) as store:
        are_ignored = store.opinions.ignored()
        counts = dict.fromkeys(are_ignored, (0, 0))
        counts |= {name: (ham, spam) for name, ham, spam in store.opinions.tally() if name}
    found = [Teacher(name, *both, waiting.get(name, 0), name in are_ignored) for name, both in counts.items()]
    return sorted(found, key=lambda one: (-one.waiting, -one.ham - one.spam, one.name))


@call("reads")
def numbers(home: Home, selection: Selection) -> list[int]:
    with open_store(home.path) as store:
        return [lesson.number for lesson, _ in _selected(store, selection)]


@call("reads")
def waiting_by_teacher(home: Home) -> dict[str, int]:
    with open_store(home.path) as store:
        opinions, by_lesson = store.opinions.weighed()
    return dict(Counter(one.teacher for one in opinions if by_lesson[one.lesson].reach == "held"))


@call("writes")
def confirm(home: Home, settings: Settings, lessons: Sequence[int]) -> Done[int]:
    """Give users' lessons again as the administrator, so that they reach everyone."""
    given = []
    with open_store(home.path, create=True) as store:
        with store.writing():
            for lesson in filter(None, map(store.lesson, sorted(lessons))):
                if lesson.label and lesson.teacher and (raw := store.raw(lesson.identity)):
                    given.append(teaching.record(store, RawMessage("", raw), lesson.label, "learn", True))
        teaching.settle(store, home, settings, teaching.Report())
    made = [one.lesson for one in given if one.lesson]
    return Done(len(made), Reversal(made))


@call("writes")
def take_back(home: Home, settings: Settings, lessons: Sequence[int]) -> Done[int]:
    undoing = teaching.undo(home, settings, lessons)
    return Done(len(undoing), Reversal(undoing))


@call("writes")
def set_ignored(home: Home, settings: Settings, teacher: str, is_ignored: bool) -> int:
    """An ignored user's lessons, past and future, count for that user alone. Returns how many there are."""
    with open_store(home.path, create=True) as store:
        with store.writing():
            # The mail server may know them by a bare login.
            known = {teacher, *store.opinions.teachers(), *store.opinions.ignored()}
            for name in known.intersection(spellings(teacher)):
                store.opinions.set_ignored(name, is_ignored)
        teaching.settle(store, home, settings, teaching.Report())
        return sum(1 for _ in store.standing_lessons(teacher=teacher))


@call("reads")
def ignored(home: Home) -> list[str]:
    with open_store(home.path) as store:
        return sorted(store.opinions.ignored())


def _selected(store: Store, selection: Selection) -> Iterator[tuple[Lesson, Reach]]:
    _, by_lesson = store.opinions.weighed()
    are_ignored = store.opinions.ignored()

    def reach_of(lesson: Lesson) -> Reach:
        if lesson.number in by_lesson:
            return by_lesson[lesson.number].reach
        if lesson.teacher != ADMINISTRATOR and lesson.teacher in are_ignored:
            return "ignored"
        return "own" if lesson.is_personal else "site"

    found = store.standing_lessons(selection.teacher, selection.since, selection.numbers, selection.identity)
    reaching = ((lesson, reach_of(lesson)) for lesson in found)
    wanted = (pair for pair in reaching if pair[1] == "held" or not selection.waiting)
    return itertools.islice(wanted, selection.limit)
