"""Numbers, times and verdicts as the window writes them."""

import re
from datetime import date, datetime
from typing import Any, cast

from synsift.admin.history import ScannedMail
from synsift.admin.lists import ListEntry
from synsift.mail.headers import rounded_score
from synsift.mail.verdict import Verdict

_ADDRESS = re.compile(r"[^\s<>()]+@[^\s<>()]+")


def moment(when: float) -> str:
    """The time of day if it is today's, else the date too."""
    local = datetime.fromtimestamp(when)
    return f"{local:%H:%M:%S}" if local.date() == date.today() else f"{local:%d %b %H:%M}"


def points(score: float, decimals: int = 1) -> str:
    return f"{score:z.{decimals}f}".replace("-", "−")


def verdict_text(verdict: Verdict | None) -> str:
    """Rounding never takes a score across the threshold."""
    if verdict is None or verdict.label == "unscanned":
        return verdict.label if verdict else ""
    return f"{verdict.label} {points(rounded_score(verdict))}"


def scan_text(scan: ScannedMail) -> str:
    return verdict_text(Verdict(cast(Any, scan.verdict), scan.score, scan.threshold))


def listing_text(entry: ListEntry) -> str:
    proof = " It counts for mail that is proved to be theirs, as by DKIM."
    said = f"{entry.kind.title()}ed {entry.sender} for {entry.owner or 'everyone'}."
    return said + proof * (entry.kind == "allow" and entry.needs_proof)


def subject_text(subject: str) -> str:
    return " ".join(subject[:1000].split()) or "(no subject)"


def sender_text(sender: str) -> str:
    """The address, which a narrow column would cut off after the name."""
    return match[0] if (match := _ADDRESS.search(sender[:500].rpartition("<")[2])) else sender
