"""Numbers, times and verdicts as the window writes them."""

import time
from datetime import date, datetime

from synsift.mail.verdict import Verdict
from synsift.store.history import DAY


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def span(seconds: float) -> str:
    for length, unit in ((DAY, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= length:
            return counted(int(seconds // length), unit)
    return counted(max(0, int(seconds)), "second")


def ago(when: float) -> str:
    seconds = time.time() - when
    return "just now" if seconds < 10 else f"{span(seconds)} ago"


def moment(when: float) -> str:
    """The time of day if it is today's, else the date too."""
    local = datetime.fromtimestamp(when)
    return f"{local:%H:%M:%S}" if local.date() == date.today() else f"{local:%d %b %H:%M}"


def points(score: float) -> str:
    return f"{score:.1f}".replace("-", "−")


def scored(label: str, score: float) -> str:
    return label if label == "unscanned" else f"{label} {points(score)}"


def verdict_text(verdict: Verdict | None) -> str:
    return scored(verdict.label, verdict.score) if verdict else ""


def subject_text(subject: str) -> str:
    return subject.strip() or "(no subject)"


def sender_text(sender: str) -> str:
    """The address, which a narrow column would cut off after the name."""
    return sender.rpartition("<")[2].strip(" >") or sender
