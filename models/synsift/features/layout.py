"""The bytes of a batch of messages, end to end in one buffer, view after view.

numpy costs a microsecond a call and a nanosecond a byte, so all views of all messages are hashed together.
"""

import functools
from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synsift.features.counts import row_codes
from synsift.features.hashing import Hashes
from synsift.features.sources import Strip
from synsift.features.views import VIEW_RANGES, View


class Occurrences(NamedTuple):
    """Features as they occur in a batch. Feature `i` is spelt `buffer[starts[i]:ends[i]]`."""

    keys: NDArray[np.int64]
    row_codes: NDArray[np.uint32]
    buffer: bytes
    starts: NDArray[np.intp]
    ends: NDArray[np.intp] | None
    """None for n-grams."""
    edges: NDArray[np.intp]
    """Where in the buffer each view's part of each message begins."""


class Layout:
    def __init__(self, strips: Mapping[View, Strip]) -> None:
        self.buffer = b"".join([strip.buffer for strip in strips.values()])
        self.views = tuple(strips)
        lengths = [length for strip in strips.values() for length in strip.lengths]
        self.rows = len(lengths) // len(strips)
        self.edges = np.array([0, *accumulate(lengths)])

    def edges_of(self, view: View) -> slice:
        """Which of `edges` begin that view's parts, and end its last."""
        first = self.views.index(view) * self.rows
        return slice(first, first + self.rows + 1)

    def keyed(self, hashes: Hashes, firsts: NDArray[np.intp]) -> tuple[NDArray[np.int64], NDArray[np.uint32]]:
        """The keys and row codes of hashes, of which each part's begin at `firsts`."""
        sizes = firsts[1:] - firsts[:-1]
        shifts, offsets, rows = _per_part(self.views, self.rows)
        keys = (hashes >> shifts.repeat(sizes)).view(np.int64)
        keys += offsets.repeat(sizes)
        return keys, rows.repeat(sizes)


def keys_in(view: View, hashes: Hashes) -> NDArray[np.int64]:
    shifts, offsets, _ = _per_part((view,), 1)
    keys: NDArray[np.int64] = (hashes >> shifts).view(np.int64) + offsets
    return keys


@functools.lru_cache(maxsize=512)
def _per_part(views: tuple[View, ...], rows: int) -> tuple[Hashes, NDArray[np.int64], NDArray[np.uint32]]:
    ranges = [VIEW_RANGES[view.name] for view in views]
    shifts = np.array([65 - len(keys).bit_length() for keys in ranges], np.uint64)
    offsets = np.array([keys.start for keys in ranges])
    return shifts.repeat(rows), offsets.repeat(rows), np.tile(row_codes(rows), len(views))
