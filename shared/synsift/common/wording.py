"""Counts and times in words."""

import time

DAY = 86400
UNITS = {"day": DAY, "hour": 3600, "minute": 60, "second": 1}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def ago(when: float) -> str:
    seconds = max(0, time.time() - when)
    unit = next((name for name, length in UNITS.items() if seconds >= 2 * length), "second")
    return f"{counted(int(seconds // UNITS[unit]), unit)} ago"
