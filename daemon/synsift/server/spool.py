"""One message while it passes: its start in memory, and the rest in a file that has no name.

A message that cannot be held is not an exception here, because the client must be read to its end
before it can be answered. `failed` then says why, and whatever follows is dropped.
"""

import os
import tempfile
from collections.abc import Iterator
from typing import BinaryIO

from synsift.server.failures import Failed, Failure

CHUNK = 256 * 1024


class Spool:
    __slots__ = ("_file", "_folder", "_limit", "failed", "head", "size")

    def __init__(self, folder: str, limit: int) -> None:
        self._folder = folder
        self._limit = limit
        self._file: BinaryIO | None = None
        self.head = b""
        """The first `CHUNK` bytes, which for most mail is all of it."""
        self.size = 0
        self.failed: Failed | None = None

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def write(self, data: bytes) -> None:
        self.size += len(data)
        if self.size <= CHUNK:
            self.head += data
        elif self.size > self._limit:
            self._fail(Failed(Failure.TOO_LARGE, f"proxy.max_size_mb allows {self._limit} bytes"))
        elif not self.failed:
            room = CHUNK - len(self.head)
            self.head += data[:room]
            rest = memoryview(data)[room:]
            try:
                self._file = self._file or tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
                while rest:
                    rest = rest[self._file.write(rest) :]
            except OSError as error:
                self._fail(Failed(Failure.SPOOL_FAILED, f"{self._folder}: {error.strerror}"))

    def skip(self, size: int) -> None:
        """Count bytes that nobody will read. Only `head` may be used afterwards."""
        self.size += size

    def chunks(self, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        stop = self.size if stop is None else min(stop, self.size)
        if start < CHUNK:
            yield self.head[start:stop]
        for at in range(max(start, CHUNK), stop, CHUNK):
            assert self._file is not None
            yield os.pread(self._file.fileno(), min(CHUNK, stop - at), at - CHUNK)

    def excerpt(self, limit: int) -> Iterator[bytes]:
        """All of the message or, past `limit` bytes, its two ends: text may follow a large attachment."""
        if self.size <= limit:
            yield from self.chunks()
        else:
            yield from self.chunks(0, limit - limit // 2)
            yield from self.chunks(self.size - limit // 2)

    def _fail(self, failed: Failed) -> None:
        self.failed = failed
        self.close()

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None
