"""Tables of whole numbers, published beside the model, in which an address appears only as its hash.

A file is a format number and sorted rows of one width, so it is searched as it is read, with no decoding.
"""

import bisect
import hashlib
import itertools
import logging
import struct
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from synsift.common.files import stamp, write_if_changed

_FORMAT = b"synsift1"

log = logging.getLogger(__name__)


def hashed(name: str | bytes) -> int:
    spelt = name if isinstance(name, bytes) else name.encode(errors="replace")
    return int.from_bytes(hashlib.blake2b(spelt, digest_size=8).digest(), signed=True)


class HashedTable:
    """`refresh` is one `stat`. The file is read when a row is first wanted, and a damaged one is empty."""

    def __init__(self, path: Path, width: int) -> None:
        self._path, self._row = path, struct.Struct(f"<{width}q")
        self._stamp: tuple[int, ...] | None = None
        self._rows: bytes | None = b""

    def __bool__(self) -> bool:
        return self._stamp is not None

    def refresh(self) -> None:
        if (now := stamp(self._path)) != self._stamp:
            self._stamp, self._rows = now, b"" if now is None else None

    def publish(self, rows: Iterable[Sequence[int]]) -> None:
        """`rows` are in the order of their first numbers. Without any there is no file."""
        packed = b"".join(itertools.starmap(self._row.pack, rows))
        if not packed:
            if self._path.exists():
                self._path.unlink()
        else:
            write_if_changed(self._path, _FORMAT + packed)

    def rows(self, name: str | bytes) -> Iterator[tuple[int, ...]]:
        """Those that start with the name's hash, less that."""
        if self._rows is None:
            self._rows = self._read()
        rows, row, key = self._rows, self._row, hashed(name)
        offsets = range(0, len(rows), row.size)
        for at in offsets[bisect.bisect_left(offsets, key, key=lambda at: row.unpack_from(rows, at)[0]) :]:
            if (found := row.unpack_from(rows, at))[0] != key:
                return
            yield found[1:]

    def _read(self) -> bytes:
        try:
            content = self._path.read_bytes()
            if not content.startswith(_FORMAT) or (len(content) - len(_FORMAT)) % self._row.size:
                raise ValueError("it is damaged or of another format")
        except (OSError, ValueError) as error:
            log.error("%s cannot be used: %s. `synsift train` mends it.", self._path, error)
            return b""
        return content[len(_FORMAT) :]
