"""Whether a message that has appeared in a watched folder teaches. No file, store or clock is read here."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from synsift.mail.addresses import mailbox_of
from synsift.mail.imap.urls import is_imap, parse_url
from synsift.mail.verdict import Label
from synsift.store.lessons import ADMINISTRATOR, Lesson, labelling_of

Decision = Literal["lesson", "correction", "superseded", "own_verdict"]
"""A correction may count as picked out. A superseded message was labelled otherwise since it got there."""

_NAME = r"(?P<name>[^/@.\s][^/@\s]*)"
_DOMAIN = r"(?P<domain>[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,})"
# As mail servers lay mailboxes out, the surest sign first.
_LAYOUTS = (
    rf"/{_NAME}@{_DOMAIN}(?:/|$)",
    rf"^/home/{_NAME}/(?i:maildir|mail|mbox)(?:/|$)",
    rf"/{_DOMAIN}/(?!(?i:maildir|mail)(?:/|$)){_NAME}(?:/|$)",
    rf"/{_NAME}/(?i:maildir)(?:/|$)",
    rf"^/(?:home|var(?:/spool)?/v?mail)/{_NAME}(?:/|$)",
)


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
    is_unsorted: bool = False
    """The mailbox has no Junk folder, so spam is delivered among the rest."""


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
    if was_sent_there(sighting) and not (own_verdicts or is_taken_back):
        return "own_verdict"
    # Mail trickles into a mailbox all day. Only what goes against a verdict is a correction.
    return "lesson" if sighting.verdict in (sighting.label, "unscanned", None) else "correction"


def owner_of(path: str) -> str:
    """Whose mailbox a folder is, as far as its path says."""
    if is_imap(path):
        return mailbox_of(parse_url(path).user)
    for layout in _LAYOUTS:
        if found := re.search(layout, path):
            return mailbox_of(f"{found['name']}@{found.groupdict().get('domain', '')}")
    return ADMINISTRATOR


def _came_after(sighting: Sighting, lesson: Lesson, now: float) -> bool:
    """By sequence. Only if both happened between two looks at the folder can nothing but a clock tell."""
    if lesson.number <= sighting.after_lesson:
        return True
    clock_stepped_back_between = sighting.arrived <= now < lesson.time
    return lesson.time < sighting.arrived or clock_stepped_back_between


def was_sent_there(sighting: Sighting) -> bool:
    """Whether mail with that verdict lands in the folder with no person's help."""
    if sighting.label == "spam":
        return sighting.verdict == "spam"
    if sighting.verdict == "spam":
        return sighting.is_unsorted
    return sighting.verdict is not None and not sighting.is_filed_by_hand
