"""How far a plain mbox has been read, and whether it has only grown since.

Its first message is always read again, because servers keep their counters in it. So is the last, which may
not have been whole.
"""

import os
import zlib
from typing import IO, NamedTuple

from synsift.mail.mailboxes import MBOX_SEPARATOR

SMALLEST_BYTES = 2**18
_END_BYTES = 2**15
_PIECE_BYTES = 2**20
_SEARCHED_BYTES = (2**14, 2**17, 2**20, 2**23, 2**26)


class Bookmark(NamedTuple):
    size: int
    second: int
    last: int
    """Where the second and the last message start."""
    checksum: int
    """Of all from the second message on."""
    end_checksum: int

    @property
    def read(self) -> range:
        """The bytes that need not be read again."""
        return range(self.second, self.last)


def bookmark(file: IO[bytes], size: int, before: Bookmark | None = None) -> Bookmark | None:
    """For the first `size` bytes, if they are a plain mbox. It has only grown since `before`."""
    if os.pread(file.fileno(), 5, 0) != b"From ":
        return None
    second, last = _start_of_message(file, size, 0), _start_of_message(file, size, -1)
    if not (second and last):
        return None
    checksum = (
        _checksum(file, before.size, size, before.checksum) if before else _checksum(file, second, size)
    )
    return Bookmark(size, second, last, checksum, _checksum(file, size - _END_BYTES, size))


def has_only_grown(file: IO[bytes], size: int, mark: Bookmark, by_its_ends: bool) -> bool:
    """`by_its_ends` misses a change in the middle that moves nothing, until it is asked again without."""
    return (
        size >= mark.size
        and _start_of_message(file, size, 0) == mark.second
        and _checksum(file, mark.size - _END_BYTES, mark.size) == mark.end_checksum
        and (by_its_ends or _checksum(file, mark.second, mark.size) == mark.checksum)
    )


def _start_of_message(file: IO[bytes], size: int, which: int) -> int | None:
    """After the first (0) or the last (-1) of the separators between messages."""
    for length in _SEARCHED_BYTES:
        offset = max(size - length, 0) if which else 0
        if found := list(MBOX_SEPARATOR.finditer(os.pread(file.fileno(), min(length, size), offset))):
            return offset + found[which].start() + 1
        if length >= size:
            break
    return None


def _checksum(file: IO[bytes], start: int, end: int, so_far: int = 0) -> int:
    for offset in range(max(start, 0), end, _PIECE_BYTES):
        so_far = zlib.crc32(os.pread(file.fileno(), min(_PIECE_BYTES, end - offset), offset), so_far)
    return so_far
