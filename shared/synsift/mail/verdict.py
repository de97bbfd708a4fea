"""What the filter concluded about one message."""

from dataclasses import dataclass
from typing import Literal

VerdictLabel = Literal["ham", "unsure", "spam", "unscanned"]


@dataclass(frozen=True, slots=True)
class Verdict:
    label: VerdictLabel
    score: float
    threshold: float
    # One of: model, untrained, gtube, correction, allowed, blocked, error, timeout.
    reason: str = "model"
    model: str = ""
