"""Numbers, times and verdicts as the window writes them."""

import re
from datetime import date, datetime
from typing import Any, cast

from synsift.admin.history import ScannedMail
from synsift.mail.headers import rounded_score
from synsift.mail.verdict import Verdict

_ADDRESS = re.compile(r"[^\s<>()]+@[^\s<>()]+")


def moment(when: float) -> str:
    """The time of day if it is today's, else the date too."""
    local = datetime.fromtimestamp(when)
    return f"{local:%H:%M:%S}" if local.date() == date.today() else f"{local:%d %b %H:%M}"


def points(score: float) -> str:
    return f"{score:z.1f}".replace("-", "−")


def verdict_text(verdict: Verdict | None) -> str:
    """Rounding never takes a score across the threshold."""
    if verdict is None or verdict.label == "unscanned":
        return verdict.label if verdict else ""
    return f"{verdict.label} {points(rounded_score(verdict))}"


def scan_text(scan: ScannedMail) -> str:
    return verdict_text(Verdict(cast(Any, scan.verdict), scan.score, scan.threshold))


def subject_text(subject: str) -> str:
    return " ".join(subject[:1000].split()) or "(no subject)"


def sender_text(sender: str) -> str:
    """The address, which a narrow column would cut off after the name."""
    return match[0] if (match := _ADDRESS.search(sender[:500].rpartition("<")[2])) else sender
