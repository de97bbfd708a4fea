"""Filling the feature cache, in this process or in helper processes on the other cores.

A helper is this module run as a program: it reads identities from standard input, so it ends with its
parent, and leaves its work in the cache. Whatever a helper fails to do is simply still missing.
"""

import contextlib
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

import msgspec

from synsift.common.cores import usable_cores
from synsift.common.errors import SynsiftError
from synsift.features import Extractor
from synsift.mail import parse
from synsift.progress import Progress
from synsift.settings import PipelineSettings
from synsift.store.feature_cache import FeatureCache, open_cache
from synsift.store.messages import Store, open_store

IDENTITY_BYTES = 16
CHUNK = 256
# Starting a helper costs as much as parsing about this many messages.
WORTH_HELPERS = 1500
MOST_HELPERS = 4


def featurise(
    store: Store, cache: FeatureCache, extractor: Extractor, identities: Iterable[bytes]
) -> dict[bytes, bytes]:
    """Make and cache the packed rows of those messages that are still stored."""
    parsed = {(name, len(raw)): parse(raw) for name in identities if (raw := store.raw(name)) is not None}
    rows = extractor.count(list(parsed.values())).pack_rows()
    cache.put(parsed, rows)
    return {name: row for (name, _), row in zip(parsed, rows, strict=True)}


class Helpers:
    """Takes identities as they become known, and starts processes once there are enough of them."""

    def __init__(self, home: Path, pipeline: PipelineSettings) -> None:
        self._command = [
            sys.executable,
            "-P",
            "-m",
            __name__,
            str(home),
            msgspec.json.encode(pipeline).decode(),
        ]
        self._processes: list[subprocess.Popen[bytes]] = []
        self._waiting: list[bytes] = []
        self._chunks_sent = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.kill()
            process.communicate()

    def give(self, identities: Iterable[bytes], progress: Progress) -> None:
        self._waiting += identities
        if not self._processes:
            if len(self._waiting) < WORTH_HELPERS:
                return
            self._processes = [
                # Their own session spares them the terminal's Ctrl-C, and its traceback.
                subprocess.Popen(self._command, bufsize=0, stdin=subprocess.PIPE, process_group=0)
                for _ in range(min(usable_cores(), MOST_HELPERS))
            ]
        while len(self._waiting) >= CHUNK:
            pipe = self._processes[self._chunks_sent % len(self._processes)].stdin
            assert pipe
            with contextlib.suppress(BrokenPipeError):
                pipe.write(b"".join(self._waiting[-CHUNK:]))
            del self._waiting[-CHUNK:]
            self._chunks_sent += 1
            sent = self._chunks_sent * CHUNK
            progress("Reading features", sent, sent + len(self._waiting))

    def wait(self) -> None:
        for process in self._processes:
            process.communicate()
        self._processes, self._waiting = [], []


def _chunks_of_input() -> Iterator[list[bytes]]:
    while data := sys.stdin.buffer.read(CHUNK * IDENTITY_BYTES):
        yield [data[start : start + IDENTITY_BYTES] for start in range(0, len(data), IDENTITY_BYTES)]


def _help(home: Path, pipeline: PipelineSettings) -> None:
    extractor = Extractor(pipeline)
    with (
        contextlib.suppress(SynsiftError),
        open_store(home) as store,
        open_cache(home, extractor.signature) as cache,
    ):
        for identities in _chunks_of_input():
            featurise(store, cache, extractor, identities)


if __name__ == "__main__":
    _help(Path(sys.argv[1]), msgspec.json.decode(sys.argv[2], type=PipelineSettings))
