"""Reading a watched mbox from where the last look stopped."""

import contextlib
import os
from typing import NamedTuple

from synsift.mail.bookmarks import SMALLEST_BYTES, Bookmark, bookmark, has_only_grown


class Resumption(NamedTuple):
    skipped: range = range(0)
    """The bytes that hold nothing new."""
    mark: Bookmark | None = None
    """For the next look."""
    is_checked: bool = True
    """Otherwise the skipped bytes are only presumed to be as they were."""


def resumption(path: str, before: Bookmark | None, presume: bool) -> Resumption:
    """Call it before the messages are read: whatever is written in between then fails the next check."""
    with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:  # noqa: PTH123
        size = os.fstat(file.fileno()).st_size
        if before and has_only_grown(file, size, before, presume := presume and size > before.size):
            return Resumption(before.read, bookmark(file, size, before), not presume)
        return Resumption(mark=bookmark(file, size) if size >= SMALLEST_BYTES else None)
    return Resumption()
