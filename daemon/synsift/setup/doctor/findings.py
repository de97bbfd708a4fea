"""What a check reports."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    state: Literal["ok", "warning", "fault"]
    text: str
    """Unless all is well, the cause and then how to mend it."""


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str) -> Finding:
    return Finding("warning", text)


def fault(text: str) -> Finding:
    return Finding("fault", text)
