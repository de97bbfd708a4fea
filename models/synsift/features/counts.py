"""Rows of counted features, in the three arrays of a CSR matrix, with numpy alone."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from synsift.features.views import WIDTH

if TYPE_CHECKING:
    from scipy.sparse import csr_array

KEY_BITS = WIDTH.bit_length()
KEY_MASK = 2**KEY_BITS - 1
MOST_ROWS = 2 ** (32 - KEY_BITS) - 1
"""A row or a count shares 32 bits with a key, so this is also the highest count that is kept."""
_ROW_CODES = np.arange(0, 2**32, 1 << KEY_BITS, dtype=np.uint32)


class Counts(msgspec.Struct, frozen=True):
    indptr: NDArray[np.intp]
    keys: NDArray[np.int32]
    counts: NDArray[np.uint16]

    @classmethod
    def tally(cls, parts: list[NDArray[np.uint32]], rows: int) -> Self:
        """Count occurrences, each coded as `row << KEY_BITS | key`, but for those of later rows."""
        codes = np.concatenate(parts) if parts else np.zeros(0, np.uint32)
        codes.sort()
        edges = codes.searchsorted(row_codes(rows + 1))
        codes = codes[: edges[-1]]
        differs = np.empty(len(codes) + 1, bool)
        differs[0] = differs[-1] = True
        np.not_equal(codes[1:], codes[:-1], out=differs[1:-1])
        firsts = differs.nonzero()[0]
        keys = codes.take(firsts[:-1]).view(np.int32)
        keys &= KEY_MASK
        counts = np.minimum(firsts[1:] - firsts[:-1], MOST_ROWS).astype(np.uint16)
        return cls(firsts.searchsorted(edges), keys, counts)

    @classmethod
    def join(cls, parts: Iterable["Counts"]) -> Self:
        parts = [cls.from_packed([]), *parts]
        sizes = np.concatenate([[0], *(np.diff(part.indptr) for part in parts)])
        keys, counts = zip(*((part.keys, part.counts) for part in parts), strict=True)
        return cls(sizes.cumsum(), np.concatenate(keys), np.concatenate(counts))

    @classmethod
    def from_packed(cls, rows: Sequence[bytes]) -> Self:
        packed = np.frombuffer(b"".join(rows), "<u4")
        indptr = np.cumsum([0, *(len(row) // 4 for row in rows)])
        return cls.unpacked(indptr, packed)

    @classmethod
    def unpacked(cls, indptr: NDArray[np.intp], packed: NDArray[Any]) -> Self:
        return cls(indptr, (packed & KEY_MASK).view(np.int32), (packed >> KEY_BITS).astype(np.uint16))

    def ending_in(self, table: NDArray[np.uint16]) -> Self:
        """With a table of counts under the last keys."""
        rows, columns = table.nonzero()
        places = self.indptr[1:][rows]
        return type(self)(
            self.indptr + rows.searchsorted(np.arange(len(self.indptr))),
            np.insert(self.keys, places, WIDTH - table.shape[1] + columns),
            np.insert(self.counts, places, table[rows, columns]),
        )

    def pack_rows(self) -> list[bytes]:
        """Each row in four bytes a feature."""
        packed = (self.counts.astype("<u4") << KEY_BITS | self.keys.view(np.uint32)).tobytes()
        return [packed[4 * start : 4 * end] for start, end in pairwise(self.indptr.tolist())]

    def matrix(self) -> "csr_array":
        from scipy.sparse import csr_array

        indptr: NDArray[Any] = self.indptr.astype(np.int32) if len(self.keys) < 2**31 else self.indptr
        return csr_array((self.counts.astype(np.float32), self.keys, indptr), shape=(len(self), WIDTH))

    def __len__(self) -> int:
        return len(self.indptr) - 1


def row_codes(rows: int) -> NDArray[np.uint32]:
    return _ROW_CODES[:rows]
