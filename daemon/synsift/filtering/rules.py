"""The rules that decide a message. The judge asks them in order, and the first with a verdict has it.

A rule looks at one case and does no I/O. The model has scored every case beforehand, a batch at a
time, so a rule may depend on what the model thinks, and asking again for another recipient is cheap.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from synsift.filtering.personal import People
from synsift.mail import Message
from synsift.mail.envelope import Envelope
from synsift.mail.headers import GTUBE, GTUBE_POINTS
from synsift.mail.proof import Proof
from synsift.mail.verdict import BY_USERS, Reason, Verdict, VerdictLabel
from synsift.settings.verdict import VerdictSettings
from synsift.store.authorship import Authorship, authorship
from synsift.store.corrections import Corrections
from synsift.store.people import Precedent, Precedents

if TYPE_CHECKING:
    from synsift.filtering.lists import SenderLists

# How far a rule puts a message above the threshold, or below the unsure band.
POINTS_OVER = 5.0
POINTS_UNDER = 3.0
# How far one user's lessons can lift a sender's mail over the threshold.
LONE_POINTS = 5.0
# Nearly all spam on a wanted list scores this much, and nearly none of its other posts.
SUSPECT_POINTS = 2.0
OVERWHELMING_POINTS = 2.5
"""This far above the threshold lies typical spam, and a stolen account is likelier than a wrong model."""

NOTES: dict[Reason, str] = {
    "untrained": "There is no model yet, so mail passes unscanned. `synsift status` says what is missing.",
    "error": "It could not be scored. `synsift status` says whether the model is usable.",
}


@dataclass
class Case:
    raw: bytes
    message: Message
    envelope: Envelope
    arriving: bool
    by_model: Verdict
    scale: VerdictSettings
    proof: Proof
    recipient: str = ""
    """The one for whom the rules are being asked, as `mailbox_of` spells it. Empty if unknown."""
    rulings: "dict[Rule, Ruling]" = field(default_factory=dict)

    @cached_property
    def authorship(self) -> Authorship:
        return authorship(self.raw, self.message, self.proof)

    def overruled(self, label: Literal["ham", "spam"], reason: Reason) -> Verdict:
        points = self.scale.threshold + POINTS_OVER if label == "spam" else self.scale.unsure - POINTS_UNDER
        return Verdict(label, points, self.scale.threshold, reason, self.by_model.model)


class Ruling(NamedTuple):
    verdict: Verdict | None = None
    """None leaves the case to the next rule."""
    note: str = ""
    """Why the rule decided, or why it did not where a user would expect it to."""
    unless_written_since: float | None = None
    """The verdict does not hold if the recipient has written to the sender since then."""
    gives_way: bool = False
    """The verdict stands in for the model's alone, so the rules between are still asked."""


Rule = Callable[[Case], Ruling]
SILENT = Ruling()
_MILDEST_FIRST = ("ham", "unscanned", "unsure", "spam")


def once(rule: Rule) -> Rule:
    """For a costly rule whose answer is the same for every recipient."""
    return lambda case: case.rulings.get(rule) or case.rulings.setdefault(rule, rule(case))


def harshness(verdict: Verdict) -> tuple[int, bool, float]:
    return _MILDEST_FIRST.index(verdict.label), verdict.reason not in BY_USERS, verdict.score


def gtube(case: Case) -> Ruling:
    if GTUBE not in case.message.text:
        return SILENT
    verdict = Verdict("spam", GTUBE_POINTS, case.scale.threshold, "gtube", case.by_model.model)
    return Ruling(verdict, "It holds the GTUBE test string, which is always spam.")


def listed(lists: "SenderLists", case: Case) -> Ruling:
    reason, note, is_personal = lists.look_up(case.proof, case.recipient)
    if not reason:
        return Ruling(None, note)
    label: Literal["ham", "spam"] = "spam" if reason == "blocked" else "ham"
    return Ruling(case.overruled(label, "personal" if is_personal else reason), note)


def personal(people: People, own_aliases: Sequence[str], case: Case) -> Ruling:
    """An alias's mail is spam only if each of its known readers has said so, and one alone is not enough.

    Nothing in a message shows whom else an alias reaches, and most people never teach.
    """
    if not (readers := people.readers_of(case.recipient)):
        return SILENT
    is_own = not readers[0].alias or (
        len(readers) == 1
        and (
            readers[0].alias in people.own_aliases
            or any(fnmatchcase(case.recipient, pattern.strip().lower()) for pattern in own_aliases)
        )
    )
    rulings = [_precedent(taste, case, "personal", 0 if is_own else alias) for taste, alias in readers]
    decided = [ruling for ruling in rulings if ruling.verdict]
    if wanted := [ruling for ruling in decided if ruling.verdict and ruling.verdict.label == "ham"]:
        return wanted[0]
    if is_own:
        return (decided or rulings)[0]
    if len(decided) < len(readers):
        return SILENT
    if len(readers) > 1:
        return rulings[0]
    limit = "That alone junks nothing, as others may read this alias: see lists.own_aliases."
    verdict = _doubted(case, "personal") if case.by_model.label == "ham" else None
    return rulings[0]._replace(verdict=verdict, note=f"{rulings[0].note} {limit}", gives_way=True)


def corrected(corrections: Corrections, case: Case) -> Ruling:
    if case.by_model.reason == "untrained":  # the first lessons corrected nothing
        return SILENT
    if not (match := corrections.overruling(case.message, case.by_model.label)):
        return SILENT
    note = f"It is a copy or near copy of a message taught as {match.label} in lesson {match.lesson}."
    return Ruling(case.overruled(match.label, "correction"), note)


def agreed(people: People, case: Case) -> Ruling:
    """Lessons on which users agree."""
    return _precedent(people.agreed, case, "reported")


def reported(people: People, case: Case) -> Ruling:
    """The limit to what one user can do to others through the model."""
    verdict = case.by_model
    if verdict.label != "spam" or not (people.reported or people.doubted):
        return SILENT
    # Spam gets onto wanted lists too, so a report of another author's post shelters less.
    lifts = {case.authorship.list_id: OVERWHELMING_POINTS, case.authorship.series: LONE_POINTS}
    lift = max(points if source in people.doubted else 0 for source, points in lifts.items())
    if verdict.score >= case.scale.threshold + lift:
        if not lift and people.reported.isdisjoint(lifts):
            return SILENT
        note = "A user has reported earlier mail from its sender or list."
        return Ruling(replace(verdict, reason="reported"), note)
    note = "Its score may rest on one user's report of its sender or list, which cannot junk another's mail."
    return Ruling(_doubted(case, "reported"), note)


def scored(case: Case) -> Ruling:
    """The last rule, which always decides."""
    return Ruling(case.by_model, NOTES.get(case.by_model.reason, ""))


def _doubted(case: Case, reason: Reason) -> Verdict:
    points = (case.scale.threshold + case.scale.unsure) / 2
    label: VerdictLabel = "unsure" if points < case.scale.threshold else "ham"
    return replace(case.by_model, label=label, score=min(points, case.scale.threshold - 0.1), reason=reason)


def _precedent(taste: Precedents | None, case: Case, reason: Reason, alias: int = 0) -> Ruling:
    if not taste:
        return SILENT
    is_own = reason == "personal"
    if found := taste.copy_of(case.message):
        what, is_forgeable = "a copy of it", False
    elif found := taste.from_author(case.authorship, needs_series=not is_own):
        what, is_forgeable = "mail from its sender", True
    elif is_own and (found := taste.from_list(case.authorship)):
        what, is_forgeable = "mail from its list", True
    else:
        return SILENT
    # What seems an alias may be a colleague's mailbox, from which some mail reaches the teacher.
    if found.label == "spam" and alias not in (0, found.via):
        return SILENT
    who = "The recipient" if is_own else "A user, with whom others or the administrator agree,"
    fact = f"{who} taught {what} as {found.label} in lesson {found.lesson}"
    if is_forgeable and _seems_forged(case, found):
        return Ruling(None, f"{fact}, but this scores far higher, and is not proved to be from that sender.")
    if is_forgeable and _was_intruder(case, found):
        return Ruling(None, f"{fact}, but that looked like spam, and this is someone else's and does not.")
    since = (found.time if is_own else 0) if is_forgeable and found.label == "spam" else None
    return Ruling(case.overruled(found.label, reason), f"{fact}.", since)


def _was_intruder(case: Case, junked: Precedent) -> bool:
    """Much of the spam that is missed comes through wanted lists, and reporting it must not end them."""
    is_suspect = junked.label == "spam" and (junked.said or 0) >= SUSPECT_POINTS
    return is_suspect and case.by_model.label == "ham" and case.authorship.voice != junked.authorship.voice


def _seems_forged(case: Case, rescue: Precedent) -> bool:
    """Anyone can copy a From or a List-Id, or add a signature that does not hold.

    A sender who does not sign is known only by the network that their mail comes from.
    """
    if rescue.label == "spam":
        return False
    if case.by_model.score < max(case.scale.threshold, rescue.said or 0) + OVERWHELMING_POINTS:
        return False
    mail, taught = case.authorship, rescue.authorship
    is_same_way = not taught.vouching and taught.network != 0 and mail.network == taught.network
    return not (mail.author == taught.author and (is_same_way or case.proof()))
