"""Average-linkage clustering of terms on their one weight, without a matrix of distances.

On a line, clusters are intervals and their distance is the gap between their means. A merge only widens
the gaps beside it, so every gap that is narrower than its neighbours can be closed in the same pass.
"""

import numpy as np
from numpy.typing import NDArray


def cluster_weights(weights: NDArray[np.float64], clusters: int) -> NDArray[np.intp]:
    """Each weight's cluster, numbered upwards. Equal weights stay together, so there may be fewer."""
    values, value_of, sizes = np.unique(weights, return_inverse=True, return_counts=True)
    heights = _merge_heights(values, sizes)
    starts_cluster = np.zeros(len(values), bool)
    starts_cluster[1 + np.argsort(heights, kind="stable")[::-1][: clusters - 1]] = True
    return np.cumsum(starts_cluster)[value_of]


def _merge_heights(values: NDArray[np.float64], sizes: NDArray[np.intp]) -> NDArray[np.float64]:
    """The distance at which each boundary between the sorted values disappears."""
    sums = values * sizes
    boundaries = np.arange(len(values) - 1)
    heights = np.empty(len(boundaries))
    while len(boundaries):
        gaps = np.diff(sums / sizes)
        around = np.pad(gaps, 1, constant_values=np.inf)
        closing = (gaps < around[:-2]) & (gaps <= around[2:])
        heights[boundaries[closing]] = gaps[closing]
        starts = np.flatnonzero(np.append(True, ~closing))
        sums, sizes = np.add.reduceat(sums, starts), np.add.reduceat(sizes, starts)
        boundaries = boundaries[~closing]
    return heights
