"""Lessons, and the label that a message's lessons add up to.

A lesson is never changed. Taking one back is a further lesson, which can be taken back in its turn.
Their order is that of their numbers: the clock, which may step back, is only for people to read.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from synsift.mail.verdict import Label

LABELS: tuple[Label, ...] = ("ham", "spam")
Channel = Literal["train", "learn", "folder", "spamd", "history", "gui"]
Manner = Literal["bulk", "repeat", "correction", "confirmation"]
"""A correction was picked out, or went against a verdict or label. A confirmation was picked out and given
its label again. A repeat is the same label again in bulk, which changes nothing."""

ADMINISTRATOR = ""


class Lesson(NamedTuple):
    number: int
    identity: bytes
    label: Label | None
    """None if it forgets the message, or `undoes` another lesson."""
    teacher: str
    channel: Channel
    time: float
    manner: Manner
    undoes: int | None = None
    is_personal: bool = False
    """It is a user's own view, and does not speak for the site."""
    said: float | None = None
    """For a user's lesson, the model's score at the time."""
    via: str = ""
    """The alias through which the message reached that user."""


class Labelling(NamedTuple):
    """A message's label, and how it came by it."""

    label: Label
    channel: Channel
    manner: Manner
    lesson: int
    """The newest that gives it."""

    @property
    def correction(self) -> bool:
        return self.manner in ("correction", "confirmation")

    @property
    def confirmed(self) -> bool:
        return self.manner == "confirmation"


def undone(lessons: Sequence[Lesson]) -> set[int]:
    """Of one message's lessons, oldest first, the numbers of those that are taken back."""
    numbers: set[int] = set()
    for lesson in reversed(lessons):
        if lesson.undoes and lesson.number not in numbers:
            numbers.add(lesson.undoes)
    return numbers


def standing(lessons: Sequence[Lesson]) -> list[Lesson]:
    """Those that give a label, and have been neither taken back nor forgotten."""
    taken_back, kept = undone(lessons), list[Lesson]()
    for lesson in lessons:
        if lesson.label and lesson.number not in taken_back:
            kept.append(lesson)
        elif not (lesson.label or lesson.undoes):
            kept.clear()
    return kept


def newest_by_teacher(lessons: Sequence[Lesson]) -> list[Lesson]:
    """The standing lesson that gave each teacher's label, oldest first."""
    newest: dict[str, Lesson] = {}
    for lesson in standing(lessons):
        before = newest.get(lesson.teacher)
        if not (before and before.label == lesson.label and lesson.manner == "repeat"):
            newest[lesson.teacher] = lesson
    return sorted(newest.values())


def site_lesson(lessons: Sequence[Lesson]) -> Lesson | None:
    """The newest that speaks for the site, unless its teacher has since thought otherwise."""
    return next((one for one in reversed(newest_by_teacher(lessons)) if not one.is_personal), None)


def labelling_of(lessons: Sequence[Lesson]) -> Labelling | None:
    """The newest standing lesson decides, and a personal one only if none speaks for the site."""
    found: Labelling | None = None
    for_site = any(one.is_personal for one in lessons) and site_lesson(lessons)
    for lesson in standing(lessons):
        if for_site and lesson.teacher != for_site.teacher:
            continue
        assert lesson.label
        if found and found.label == lesson.label and lesson.manner == "repeat":
            found = found._replace(lesson=lesson.number)
        else:
            found = Labelling(lesson.label, lesson.channel, lesson.manner, lesson.number)
    return found
