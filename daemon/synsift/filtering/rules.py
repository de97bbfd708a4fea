"""The rules that decide a message. The judge asks them in order, and the first with a verdict has it.

A rule looks at one case and does no I/O. The model has scored every case beforehand, a batch at a
time, so a rule may depend on what the model thinks, and asking again for another recipient is cheap.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

from synsift.mail import Message
from synsift.mail.envelope import Envelope
from synsift.mail.headers import GTUBE, GTUBE_POINTS
from synsift.mail.verdict import Reason, Verdict
from synsift.settings.verdict import VerdictSettings
from synsift.store.corrections import Corrections

if TYPE_CHECKING:
    from synsift.filtering.lists import SenderLists

# How far a rule puts a message above the threshold, or below the unsure band.
POINTS_OVER = 5.0
POINTS_UNDER = 3.0

NOTES: dict[Reason, str] = {
    "untrained": "There is no model yet, so mail passes unscanned. `synsift status` says what is missing.",
    "error": "It could not be scored. `synsift status` says whether the model is usable.",
}


class Case(NamedTuple):
    raw: bytes
    message: Message
    envelope: Envelope
    arriving: bool
    by_model: Verdict
    scale: VerdictSettings

    def overruled(self, label: Literal["ham", "spam"], reason: Reason) -> Verdict:
        points = self.scale.threshold + POINTS_OVER if label == "spam" else self.scale.unsure - POINTS_UNDER
        return Verdict(label, points, self.scale.threshold, reason, self.by_model.model)


class Ruling(NamedTuple):
    verdict: Verdict | None = None
    """None leaves the case to the next rule."""
    note: str = ""
    """Why the rule decided, or why it did not where a user would expect it to."""


Rule = Callable[[Case], Ruling]
_SILENT = Ruling()


def gtube(case: Case) -> Ruling:
    if GTUBE not in case.message.text:
        return _SILENT
    verdict = Verdict("spam", GTUBE_POINTS, case.scale.threshold, "gtube", case.by_model.model)
    return Ruling(verdict, "It holds the GTUBE test string, which is always spam.")


def listed(lists: "SenderLists", case: Case) -> Ruling:
    reason, note = lists.look_up(case.raw, case.arriving)
    if not reason:
        return Ruling(None, note)
    return Ruling(case.overruled("spam" if reason == "blocked" else "ham", reason), note)


def corrected(corrections: Corrections, case: Case) -> Ruling:
    if case.by_model.reason == "untrained":  # the first lessons corrected nothing
        return _SILENT
    if not (match := corrections.overruling(case.message, case.by_model.label)):
        return _SILENT
    note = f"It is a copy or near copy of a message taught as {match.label}, which overrules the model."
    return Ruling(case.overruled(match.label, "correction"), note)


def scored(case: Case) -> Ruling:
    """The last rule, which always decides."""
    return Ruling(case.by_model, NOTES.get(case.by_model.reason, ""))
