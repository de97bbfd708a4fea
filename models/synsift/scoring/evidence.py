"""What moved a score, as a reader sees it. Names, words and quotes hold the sender's text.

A message has hundreds of items of evidence. Those of one topic make one reason, whose points are their sum.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from synsift.features.views import Kind

Part = Literal["who", "says", "how"]
PARTS: dict[Part, str] = {"who": "Who sent it", "says": "What it says", "how": "How it was sent"}

_LONGEST_SHOWN = 80
_LEAST_SHARE_NAMED = 0.15
"""Of the strongest item's points. A reason does not name what hardly counted."""


@dataclass(frozen=True, slots=True)
class Evidence:
    view: Kind
    name: str
    words: tuple[str, ...]
    """The message's own words behind it, strongest first."""
    points: float
    part: Part = "says"
    quote: str = ""
    """The passage or header that it came from."""
    concept: str = ""
    """What the words have in common, or mean in English. Empty where that would add nothing."""
    topic: str = ""
    """Empty if it is a reason by itself."""

    @property
    def is_wording(self) -> bool:
        return self.view in ("concepts", "words")

    @property
    def mention(self) -> str:
        """What it is called within its topic."""
        if self.quote and self.view != "headers":
            return quoted(self.quote) if self.topic else f"{self.name} {quoted(self.quote)}"
        return f"{self.name} ({self.concept})" if self.concept else self.name

    @property
    def label(self) -> str:
        return f"{self.topic}: {self.mention}" if self.topic and not self.is_wording else self.mention

    def __str__(self) -> str:
        return f"{self.label} {signed(round(self.points * 100))}"


class Reason(NamedTuple):
    label: str
    points: float
    part: Part
    evidence: tuple[Evidence, ...]
    """Strongest first."""


def gathered(evidence: Iterable[Evidence]) -> list[Reason]:
    """Strongest first."""
    topics: dict[str | int, list[Evidence]] = defaultdict(list)
    for number, item in enumerate(sorted(evidence, key=lambda item: -abs(item.points))):
        topics[item.topic or number].append(item)
    return sorted(map(_reason, topics.values()), key=lambda reason: -abs(reason.points))


def _reason(items: list[Evidence]) -> Reason:
    """It names the strongest items that go the way of the sum, as many as fit."""
    points, topic = sum(item.points for item in items), items[0].topic
    first, *others = [item for item in items if item.points * points > 0] or items
    named = {first.mention: None}
    for item in others:
        is_slight = abs(item.points) < _LEAST_SHARE_NAMED * abs(first.points)
        if is_slight or len(", ".join([*named, item.mention])) > _LONGEST_SHOWN:
            break
        named[item.mention] = None
    more = len({item.mention for item in items}) - len(named)
    label = f"{topic}: " * bool(topic) + ", ".join(named) + f" (and {more} more)" * bool(more)
    return Reason(label, points, first.part, tuple(items))


def shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_SHOWN else text[: _LONGEST_SHOWN - 1].rstrip() + "…"


def quoted(text: str) -> str:
    return f"“{shortened(text)}”"


def signed(hundredths: int) -> str:
    return f"{hundredths / 100:+.2f}" if hundredths else "0.00"
