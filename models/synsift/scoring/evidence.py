"""One reason for a score, as a reader sees it. Names, words and quotes hold the sender's text."""

from dataclasses import dataclass
from typing import Literal

from synsift.features.views import Kind

Part = Literal["who", "says", "how"]
PARTS: dict[Part, str] = {"who": "Who sent it", "says": "What it says", "how": "How it was sent"}

_LONGEST_QUOTE_SHOWN = 80
_TOLD_BY_HEADER = {
    **dict.fromkeys(("From", "Sender", "Reply-To"), "Sender"),
    **dict.fromkeys(("To", "Cc"), "Recipients"),
    **dict.fromkeys(("Message-Id", "X-Mailer", "User-Agent"), "Mail program"),
    **dict.fromkeys(("In-Reply-To", "References"), "Sent as a reply"),
    **dict.fromkeys(("List-Id", "List-Post", "List-Unsubscribe"), "Mailing list"),
    "Date": "Form of the date",
    "Received": "Route",
}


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

    @property
    def label(self) -> str:
        if not self.quote:
            return f"{self.name} ({self.concept})" if self.concept else self.name
        quote = " ".join(self.quote.split())
        if len(quote) > _LONGEST_QUOTE_SHOWN:
            quote = quote[: _LONGEST_QUOTE_SHOWN - 1].rstrip() + "…"
        if self.view == "headers":
            return f"{_TOLD_BY_HEADER.get(self.name.removesuffix(' header'), 'Header')} “{quote}”"
        return f"{self.name} “{quote}”"

    def __str__(self) -> str:
        return f"{self.label} {signed(round(self.points * 100))}"


def signed(hundredths: int) -> str:
    return f"{hundredths / 100:+.2f}" if hundredths else "0.00"
