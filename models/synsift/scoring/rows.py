"""Sparse rows of feature values, and the arithmetic on them that training and scoring share."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Rows(NamedTuple):
    """A CSR matrix's arrays, with each row's columns in ascending order."""

    indptr: NDArray[Any]
    columns: NDArray[Any]
    values: NDArray[np.float32]


def run_sums(values: NDArray[Any], edges: NDArray[Any]) -> NDArray[np.float64]:
    """The sum of `values` between each two consecutive edges, of which the last is their end."""
    sums = np.zeros(len(edges) - 1)
    filled = edges[1:] > edges[:-1]
    sums[filled] = np.add.reduceat(values, edges[:-1][filled])
    return sums


class Scaling(NamedTuple):
    """Divides each block of each row by its length, so that long and short messages count alike."""

    block_of_column: NDArray[np.uint8]
    block_lengths: NDArray[np.float32]
    """The length that each block is scaled to."""
    damping: NDArray[np.float32]
    """Added to a block's squared length, so that one or two features alone stay weak."""

    def apply(self, rows: Rows) -> None:
        blocks = self.block_of_column.take(rows.columns)
        opens_run = np.empty(len(blocks) + 1, bool)
        np.not_equal(blocks[1:], blocks[:-1], out=opens_run[1:-1])
        opens_run[rows.indptr] = True
        edges = opens_run.nonzero()[0]
        lengths = np.sqrt(np.add.reduceat(rows.values * rows.values, edges[:-1]) + self.damping)
        factors = self.block_lengths.take(blocks.take(edges[:-1])) / lengths
        np.multiply(rows.values, factors.repeat(edges[1:] - edges[:-1]), out=rows.values)
