"""A score set out as a sum, for every place that shows one.

Lines are in whole hundredths, so what is shown adds up: items to their reason, reasons to their part, and
the rest to the score.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from synsift.common.wording import counted
from synsift.mail.verdict import Verdict
from synsift.scoring.evidence import PARTS, Evidence, Reason, gathered, quoted, signed

_DEPTHS = {"reason": 1, "item": 2}


class Line(NamedTuple):
    kind: Literal["start", "part", "reason", "item", "rule", "score"]
    text: str
    hundredths: int
    evidence: tuple[Evidence, ...] = ()

    @property
    def depth(self) -> int:
        """The lines at 0 add up to the score, and the others to the line that they stand under."""
        return _DEPTHS.get(self.kind, 0)

    @property
    def figure(self) -> str:
        return f"{self.hundredths / 100:.2f}" if self.kind in ("start", "score") else signed(self.hundredths)

    def __str__(self) -> str:
        return f"{self.figure:>{6 + 7 * self.depth}}  {self.text}"


class Account(NamedTuple):
    """What the model made of a message, whether or not a rule then decided."""

    start: float
    """The score with no evidence either way."""
    evidence: Sequence[Evidence]
    """Strongest first."""

    def parts(self) -> dict[str, float]:
        return {part: sum(item.points for item in self.evidence if item.part == part) for part in PARTS}

    def lines(self, verdict: Verdict, top: int, items: int = 0) -> list[Line]:
        """With the `top` strongest reasons of each part, and so many `items` of evidence for each reason."""
        score, start, parts = round(verdict.score * 100), round(self.start * 100), self.parts()
        if verdict.score < verdict.threshold:  # rounding never takes it across
            score = min(score, math.ceil(round(verdict.threshold * 100, 6)) - 1)
        is_overruled = abs(verdict.score - self.start - sum(parts.values())) > 0.005
        by_model = round((self.start + sum(parts.values())) * 100) if is_overruled else score
        start = start if self.evidence else by_model
        lines = [Line("start", "Starting point", start)]
        for (part, title), total in zip(
            PARTS.items(), _apportioned(list(parts.values()), by_model - start), strict=True
        ):
            reasons = gathered(item for item in self.evidence if item.part == part)
            lines.append(Line("part", title, total))
            for line in _shares("reason", reasons, total, top):
                lines += [line, *_items(line, items)]
        if is_overruled:
            lines.append(Line("rule", f"Overruled by a rule: {verdict.reason}", score - by_model))
        return [*lines, Line("score", "Score", score)]


def _items(reason: Line, top: int) -> list[Line]:
    """A header is quoted here, since its reason has said what it means."""
    if not (top and reason.evidence and reason.evidence[0].topic):
        return []
    alone = [
        Reason(quoted(item.quote) if item.quote else item.mention, item.points, item.part, (item,))
        for item in reason.evidence
    ]
    return _shares("item", alone, reason.hundredths, top)


def _shares(kind: Literal["reason", "item"], reasons: Sequence[Reason], total: int, top: int) -> list[Line]:
    """The strongest, and a line for the rest."""
    shown = [one for one in reasons[: top + (len(reasons) == top + 1)] if abs(one.points) > 0.005]
    rest = reasons[len(shown) :]
    *figures, of_rest = _apportioned([*(one.points for one in shown), sum(one.points for one in rest)], total)
    lines = [Line(kind, one.label, figure, one.evidence) for one, figure in zip(shown, figures, strict=True)]
    lines.sort(key=lambda line: -abs(line.hundredths))  # rounding may have parted near equals
    return [*lines, Line(kind, counted(len(rest), f"weaker {kind}"), of_rest)] if of_rest else lines


def _apportioned(points: Sequence[float], total: int) -> list[int]:
    """Hundredths that add up to `total`. What rounding has moved furthest gives way, but 0 stays 0."""
    rounded = [round(one * 100) for one in points]
    movable = [at for at, one in enumerate(points) if one] or [0]
    while missing := total - sum(rounded):
        at = max(movable, key=lambda at: (points[at] * 100 - rounded[at]) * missing)
        rounded[at] += 1 if missing > 0 else -1
    return rounded
