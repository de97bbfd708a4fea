"""Numbers, times and verdicts as the window writes them."""

import re
import time
from datetime import date, datetime
from typing import Any, cast

from synsift.mail.headers import shown_score
from synsift.mail.verdict import Verdict
from synsift.store.history import DAY, ScannedMail

_ADDRESS = re.compile(r"[^\s<>()]+@[^\s<>()]+")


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


def verdict_text(verdict: Verdict | None) -> str:
    """Rounding never takes a score across the threshold."""
    if verdict is None or verdict.label == "unscanned":
        return verdict.label if verdict else ""
    return f"{verdict.label} {points(shown_score(verdict) if verdict.score > 0 else verdict.score)}"


def scan_text(scan: ScannedMail) -> str:
    return verdict_text(Verdict(cast(Any, scan.verdict), scan.score, scan.threshold))


def subject_text(subject: str) -> str:
    return " ".join(subject[:1000].split()) or "(no subject)"


def sender_text(sender: str) -> str:
    """The address, which a narrow column would cut off after the name."""
    return match[0] if (match := _ADDRESS.search(sender[:500].rpartition("<")[2])) else sender
