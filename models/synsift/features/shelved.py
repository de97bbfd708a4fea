"""Counted features that may be too many for memory, read back a block of rows or a view at a time."""

import tempfile
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from synsift.features.counts import KEY_BITS, KEY_MASK, Counts
from synsift.features.identity_table import TABLE_WIDTH, Table, table_in
from synsift.features.views import VIEW_EDGES, WIDTH

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_BYTES_IN_MEMORY = 2**25
STRIP_EDGES = (*VIEW_EDGES, WIDTH)
"""A strip is the columns of one view. The last is the identity table."""


class ShelvedCounts:
    """Beyond a size they go to a nameless file in `folder`, since /tmp may be memory. Threads may read."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.SpooledTemporaryFile(MOST_BYTES_IN_MEMORY, dir=str(folder))  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._reading = threading.Lock()
        # For each block and strip, where in the file each row starts, and where the last ends.
        self._places: list[NDArray[np.int64]] = []
        self._tables = [np.zeros((0, TABLE_WIDTH), np.uint16)]
        self.rows = self.nnz = 0

    def add(self, block: Counts) -> None:
        packed = block.counts.astype(np.uint32) << KEY_BITS | block.keys.view(np.uint32)
        codes = (np.arange(len(block)) * WIDTH).repeat(np.diff(block.indptr))
        codes += block.keys
        edges = codes.searchsorted(np.add.outer(STRIP_EDGES, np.arange(len(block)) * WIDTH))
        sizes = np.diff(edges, axis=0)
        ends = self.nnz + sizes.cumsum().reshape(sizes.shape)
        self._file.seek(4 * self.nnz)
        self._file.write(_joined(packed, edges[:-1], edges[1:]))
        self._tables.append(table_in(block.matrix()))
        self._places.append(np.hstack([ends[:, :1] - sizes[:, :1], ends]))
        self.rows, self.nnz = self.rows + len(block), self.nnz + len(packed)

    def identity_table(self) -> Table:
        return np.vstack(self._tables)

    def blocks(self, strips: int = len(VIEW_EDGES)) -> Iterator[Counts]:
        """As they were added, with the first `strips` alone."""
        for places in (places[:strips] for places in self._places):
            edges = places.T - places[0, 0]
            packed = _joined(self._read(places[0, 0], places[-1, -1]), edges[:-1], edges[1:])
            yield Counts.unpacked((edges - edges[0]).sum(axis=1), np.frombuffer(packed, np.uint32))

    def matrix(self, width: int = WIDTH) -> "csr_array":
        """The first `width` columns, which end where a strip does."""
        from scipy.sparse import csr_array

        strips = STRIP_EDGES.index(width)
        size = sum(places[strips - 1, -1] - places[0, 0] for places in self._places)
        keys, counts, indptr = np.empty(size, np.int32), np.empty(size, np.float32), [0]
        for block in self.blocks(strips):
            values = slice(indptr[-1], indptr[-1] + len(block.keys))
            keys[values], counts[values] = block.keys, block.counts
            indptr += (values.start + block.indptr[1:]).tolist()
        starts = np.array(indptr, np.int32 if size < 2**31 else np.int64)
        return csr_array((counts, keys, starts), shape=(self.rows, width))

    def strip(self, number: int) -> Iterator[tuple[NDArray[np.int32], NDArray[np.int32]]]:
        """The columns, counted from the strip's first, and the `indptr` of each block."""
        for places in (places[number] for places in self._places):
            packed = self._read(places[0], places[-1])
            packed &= KEY_MASK
            packed -= STRIP_EDGES[number]
            yield packed.view(np.int32), (places - places[0]).astype(np.int32)

    def _read(self, start: int, end: int) -> NDArray[np.uint32]:
        packed = np.empty(end - start, np.uint32)
        with self._reading:
            self._file.seek(4 * start)
            self._file.readinto(packed.data)
        return packed


def _joined(values: NDArray[np.uint32], starts: NDArray[Any], ends: NDArray[Any]) -> bytes:
    """These stretches of `values`, end to end. They are long enough for slices to beat an index array."""
    data = values.data
    return b"".join([data[a:b] for a, b in zip(starts.ravel().tolist(), ends.ravel().tolist(), strict=True)])
