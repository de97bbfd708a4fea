"""A sparse matrix that is never whole in memory, for pipelines that only ask whether a feature is present.

Each of its values is its column's weight times a factor that a row has for a whole strip of columns. So
weighting, scaling and dropping columns change only those vectors, and every fold reads the same blocks.
"""

import copy
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Blocks = Callable[[], Iterable[sparse.csr_array]]
"""Gives all the rows of some columns, a few rows at a time. Every value is 1."""


def presences(columns: NDArray[Any], indptr: NDArray[Any], width: int) -> sparse.csr_array:
    """A block for a `Strip`, whose values take no memory of their own."""
    # Assigned, because the constructor is slow, and would copy a small view of a large array.
    block = copy.copy(_empty(len(indptr) - 1, width))
    block.data, block.indices, block.indptr = (
        _ones(len(columns).bit_length())[: len(columns)],
        columns,
        indptr,
    )
    return block


@functools.lru_cache(64)
def _empty(rows: int, width: int) -> sparse.csr_array:
    return sparse.csr_array((rows, width), dtype=np.float32)


@functools.cache
def _ones(bits: int) -> NDArray[np.float32]:
    ones = np.ones(2**bits, np.float32)
    ones.flags.writeable = False
    return ones


class Strip(NamedTuple):
    blocks: Blocks
    width: int
    kept: NDArray[np.int32]
    """Which of the blocks' columns are in use."""
    factors: NDArray[np.float32]

    @classmethod
    def of(cls, blocks: Blocks, rows: int, width: int) -> Self:
        return cls(blocks, width, np.arange(width, dtype=np.int32), np.ones(rows, np.float32))

    def times(self, vector: NDArray[Any]) -> NDArray[np.float32]:
        spread = np.zeros(self.width, np.float32)
        spread[self.kept] = vector
        return np.asarray(np.concatenate([block @ spread for block in self.blocks()]) * self.factors)

    def with_rows(self, by_row: NDArray[Any]) -> Iterator[tuple[sparse.csr_array, NDArray[Any]]]:
        start = 0
        for block in self.blocks():
            yield block, by_row[start : (start := start + block.shape[0])]

    def summed(self, membership: NDArray[np.float32]) -> NDArray[np.float32]:
        """For each column of `membership`, the sum of its rows in all the blocks' columns."""
        sums = np.zeros((self.width, membership.shape[1]), np.float32)
        for block, members in self.with_rows(membership):
            sums += block.T @ members
        return np.ascontiguousarray(sums.T)


@dataclass(frozen=True, eq=False)
class Streamed:
    """Only the first strip's columns can be merged, so that strip is in memory."""

    strips: Sequence[Strip]
    membership: NDArray[np.float32]
    """For each row of the blocks, 1 under its class. One that has none is not in this matrix."""
    weights: NDArray[np.float32]
    _documents: dict[Blocks, NDArray[np.float32]] = field(default_factory=dict)
    dtype = np.float32

    @property
    def shape(self) -> tuple[int, int]:
        return int(np.count_nonzero(self.membership)), len(self.weights)

    @property
    def nnz(self) -> int:
        return int(self.documents.sum())

    @property
    def documents(self) -> NDArray[np.float64]:
        """How many of each class's rows have each column."""
        for strip in self.strips:
            if strip.blocks not in self._documents:
                self._documents[strip.blocks] = strip.summed(self.membership)
        return np.hstack(
            [self._documents[one.blocks].take(one.kept, axis=1) for one in self.strips], dtype=np.float64
        )

    @property
    def occurrences(self) -> NDArray[np.float64]:
        """The sum of each column's values in each class."""
        sums = [one.summed(self.membership * one.factors[:, None])[:, one.kept] for one in self.strips]
        return np.asarray(np.hstack(sums, dtype=np.float64) * self.weights)

    @property
    def first_strip(self) -> sparse.csr_array:
        rows = self.strips[0].with_rows(self._members)
        return sparse.vstack([block[wanted].astype(bool) for block, wanted in rows], "csr")

    def of_rows(self, rows: NDArray[np.bool_]) -> Self:
        """`rows` is a mask over all the rows of the blocks. Rows that were left out cannot come back."""
        return replace(self, membership=self.membership * rows[:, None], _documents={})

    def mapped(
        self, column_map: NDArray[np.int32], columns: int, merge: Callable[[Any], sparse.csr_array]
    ) -> Self:
        """Before any weighting. `merge` applies the map to a matrix, and is given the first strip."""
        first, *rest = (one._replace(kept=one.kept[column_map[at] >= 0]) for one, at in self._placed())
        width = columns - sum(len(one.kept) for one in rest)
        merged = []
        for block, wanted in first.with_rows(self._members):
            # Zeros are dropped, so that the rows of other folds need no merging.
            arrays = wanted.repeat(np.diff(block.indptr)), block.indices, block.indptr
            block = merge(sparse.csr_array(arrays, shape=(block.shape[0], len(column_map))))
            merged.append(presences(block.indices.copy(), block.indptr, width))
        strips = [Strip.of(lambda: merged, len(self.membership), width), *rest]
        self._documents.pop(first.blocks, None)
        return replace(self, strips=strips, weights=np.ones(columns, np.float32))

    def weighted(self, weights: NDArray[np.float32]) -> Self:
        return replace(self, weights=weights)

    def scaled(self, lengths: Iterable[float], damping: float) -> Self:
        """Each strip of each row as `Scaling` leaves a block."""
        strips = [
            one._replace(factors=length / np.sqrt(one.times(self.weights[at] ** 2) + damping))
            for (one, at), length in zip(self._placed(), lengths, strict=True)
        ]
        return replace(self, strips=strips)

    def __matmul__(self, vectors: NDArray[Any]) -> NDArray[np.float64]:
        """By one vector, which may be a column."""
        vector, products = vectors.ravel() * self.weights, np.zeros(len(self.membership))
        for strip, at in self._placed():
            if vector[at].any():
                products += strip.times(vector[at])
        return products[self._members].reshape(-1, *vectors.shape[1:])

    def __getitem__(self, index: Any) -> Any:
        """A mask of rows gives those as a CSR matrix. `[:, columns]` takes whole strips, unread."""
        if isinstance(index, tuple):
            columns = range(*index[1].indices(len(self.weights)))
            strips = [one for one, at in self._placed() if len(one.kept) and at.start in columns]
            return replace(self, strips=strips, weights=self.weights[index[1]])
        rows, parts = self._members, []
        rows[rows] = index
        for strip, at in self._placed():
            part = sparse.vstack([block[wanted] for block, wanted in strip.with_rows(rows)], "csr")[
                :, strip.kept
            ]
            part.data = self.weights[at][part.indices] * strip.factors[rows].repeat(np.diff(part.indptr))
            parts.append(part)
        return sparse.hstack(parts, "csr")

    @property
    def _members(self) -> NDArray[np.bool_]:
        return np.asarray(functools.reduce(np.add, self.membership.T) > 0)  # `any` is slow along short rows

    def _placed(self) -> Iterator[tuple[Strip, slice]]:
        """Each strip, with its columns in this matrix."""
        start = 0
        for strip in self.strips:
            yield strip, slice(start, start := start + len(strip.kept))
