"""Times as people read and type them."""

import re
import time
from datetime import datetime

import click

from synsift.common.wording import DAY, UNITS


def local_time(when: float) -> str:
    """Short, for a table: the time of day is given for this year, and the year for any other."""
    moment = time.localtime(when)
    return time.strftime("%b %d %H:%M" if moment.tm_year == time.localtime().tm_year else "%b %d %Y", moment)


def parse_since(text: str) -> float:
    """A span back from now, such as 2h, or an ISO date and time, local unless it says otherwise."""
    if span := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([a-z]+)", text.strip().lower()):
        for name, length in (UNITS | {"week": 7 * DAY}).items():
            if f"{name}s".startswith(span[2]):
                return time.time() - float(span[1]) * length
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError):
        raise click.BadParameter(
            f"{text!r} is no time. Write 30m, 2h, 7d, 2026-12-31 or '2026-12-31 14:00'.", param_hint="--since"
        ) from None
