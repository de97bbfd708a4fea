"""What the filter concluded about one message."""

from dataclasses import dataclass
from typing import Literal

SPAM_POINTS = 5.0
"""The threshold for which models are calibrated."""

Label = Literal["ham", "spam"]
VerdictLabel = Literal["ham", "unsure", "spam", "unscanned"]
Reason = Literal[
    "model",
    "gtube",
    "allowed",
    "blocked",
    "correction",
    "personal",
    "reported",
    "reply",
    "correspondent",
    "sender",
    "untrained",
    "error",
    "timeout",
]

BY_USERS = ("personal", "reported", "sender")
"""The reasons that rest on users' lessons, for which mail is never refused."""


@dataclass(frozen=True, slots=True)
class Verdict:
    label: VerdictLabel
    score: float
    threshold: float
    reason: Reason = "model"
    model: str = ""


def label_for(points: float, threshold: float, unsure: float) -> Literal["ham", "unsure", "spam"]:
    return "spam" if points >= threshold else "unsure" if points >= unsure else "ham"
