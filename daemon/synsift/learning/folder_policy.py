"""Whether a message that has appeared in a watched folder teaches. No file, store or clock is read here."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from synsift.store.lessons import Label, Lesson, labelling_of

Decision = Literal["lesson", "correction", "superseded", "own_verdict"]
"""A correction may count as picked out. A superseded message was labelled otherwise since it got there."""


class Sighting(NamedTuple):
    label: Label
    """The folder's."""
    is_own: bool
    """The folder is the home's `ham` or `spam`, which only people fill."""
    is_filed_by_hand: bool
    """No verdict sends mail to such a folder, an archive for instance."""
    after_lesson: int
    """It was not yet there when this lesson was the newest."""
    arrived: float
    """By the clock of whatever holds the folder."""
    has_moved: bool
    """It has left a folder with the other label."""
    verdict: str | None
    """What the filter said of it."""


def decide(sighting: Sighting, lessons: Sequence[Lesson], now: float, own_verdicts: bool) -> Decision:
    """`lessons` are the message's, oldest first. `own_verdicts` is the setting of that name."""
    labelling = labelling_of(lessons)
    from_folder = labelling is not None and labelling.channel == "folder"
    # A file's time does not change when the folder above it is moved, hence the exception.
    if lessons and not _came_after(sighting, lessons[-1], now) and not (sighting.has_moved and from_folder):
        return "superseded"
    if sighting.is_own:
        return "correction"
    is_taken_back = from_folder and labelling is not None and labelling.label != sighting.label
    if _was_sent_there(sighting) and not (own_verdicts or is_taken_back):
        return "own_verdict"
    # Mail trickles into a mailbox all day. Only what goes against a verdict is a correction.
    return "lesson" if sighting.verdict in (sighting.label, "unscanned", None) else "correction"


def _came_after(sighting: Sighting, lesson: Lesson, now: float) -> bool:
    """By sequence. Only if both happened between two looks at the folder can nothing but a clock tell."""
    if lesson.number <= sighting.after_lesson:
        return True
    clock_stepped_back_between = sighting.arrived <= now < lesson.time
    return lesson.time < sighting.arrived or clock_stepped_back_between


def _was_sent_there(sighting: Sighting) -> bool:
    """Whether mail with that verdict lands in the folder with no person's help."""
    if sighting.label == "spam":
        return sighting.verdict == "spam"
    return sighting.verdict not in ("spam", None) and not sighting.is_filed_by_hand
