"""What is most worth a person's minute: unsure mail, and stored labels that look wrong."""

from dataclasses import dataclass

import numpy as np

from synsift.admin.history import scanned_message
from synsift.admin.interface import call
from synsift.admin.stored import stored_messages
from synsift.common.errors import InputError
from synsift.filtering.judge import Judge
from synsift.learning.quality_gate import load_scores
from synsift.mail import parse
from synsift.mail.mailboxes import RawMessage
from synsift.mail.verdict import SPAM_POINTS, Label
from synsift.settings import Home, Settings
from synsift.store.corrections import Corrections
from synsift.store.history import Query, ScannedMail, open_history
from synsift.store.messages import open_store
from synsift.store.versions import Versions

# How many of the newest unsure entries are looked at.
CONSIDERED = 500
# A stored message's ID is this much of its identity. That is longer than any history entry's number.
DIGITS = 12


@dataclass
class Unsure:
    scan: ScannedMail
    score: float | None
    """From the active model, which may be newer than the entry. None without a model."""
    copies: int = 1
    """How many entries are near copies of it, itself included. One label settles them all."""


@dataclass(frozen=True)
class Suspect:
    identity: bytes
    label: Label
    score: float
    """From a model that never saw the message."""
    sender: str
    subject: str


@call("reads")
def unsure_mail(
    home: Home, settings: Settings, limit: int = 20, considered: int = CONSIDERED
) -> list[Unsure]:
    """Unlabelled mail that the filter still cannot decide: most copies first, then nearest the threshold."""
    judge, seen = Judge(home, settings), Corrections()
    queue: list[Unsure] = []
    with open_history(home.path) as history, open_store(home.path) as store:
        for scan in history.search(Query(verdicts=("unsure", "unscanned")), considered):
            if store.labelling(scan.identity) or (raw := history.raw(scan.id)) is None:
                continue
            verdict, message = judge.judge([raw])[0]
            if verdict.label in ("ham", "spam"):
                continue
            if match := seen.overruling(message, "unsure"):
                queue[match.number].copies += 1
            else:
                seen.add(message, "spam", scan.id)
                queue.append(Unsure(scan, verdict.score if verdict.label == "unsure" else None))
    return sorted(queue, key=lambda item: (-item.copies, -(item.score or 0)))[:limit]


@call("reads")
def suspect_labels(home: Home, limit: int = 20) -> list[Suspect]:
    """Stored messages that score like the other class, the most glaring first.

    It goes by the newest version even if that was refused, since wrong labels are the usual cause.
    """
    versions = Versions(home.models)
    newest = next(iter(versions.numbers()), 0)
    scores = load_scores(versions.scores_file(newest))
    is_spam, points = scores["is_spam"], scores["points"]
    if is_spam.all() or not is_spam.any():
        return []
    # Wrong labels drag the threshold about, so the line between the classes is drawn from their middles.
    middle = min(SPAM_POINTS, float(np.median(points[is_spam]) + np.median(points[~is_spam])) / 2)
    wrongness = np.where(is_spam, middle - points, points - middle)
    suspects: list[Suspect] = []
    with open_store(home.path) as store:
        for row in np.argsort(-wrongness, kind="stable"):
            if wrongness[row] <= 0 or len(suspects) >= limit:
                break
            identity = scores["identity"][row].tobytes()
            taught = store.labelling(identity)
            if taught and not taught.confirmed and (taught.label == "spam") == is_spam[row]:
                message = parse(store.raw(identity) or b"")
                suspects.append(
                    Suspect(identity, taught.label, float(points[row]), message.sender, message.subject)
                )
    return suspects


@call("reads")
def named_message(home: Home, settings: Settings, name: str) -> RawMessage:
    """By a history entry's number, or the first hexadecimal digits of a stored message's identity."""
    if name.isdecimal() and len(name) < DIGITS:
        return RawMessage(f"entry {name}", scanned_message(home, settings, int(name)))
    with open_store(home.path) as store:
        found = store.starting_with(name.lower())
    if len(found) != 1:
        problem = "Several stored messages have" if found else "No stored message has"
        raise InputError(f"{problem} an identity that starts with {name}. `synsift review` lists them.")
    return next(stored_messages(home, found))
