"""What the filter concluded about one message."""

from dataclasses import dataclass
from typing import Literal

VerdictLabel = Literal["ham", "unsure", "spam", "unscanned"]
Reason = Literal["model", "gtube", "allowed", "blocked", "correction", "untrained", "error", "timeout"]


@dataclass(frozen=True, slots=True)
class Verdict:
    label: VerdictLabel
    score: float
    threshold: float
    reason: Reason = "model"
    model: str = ""
