"""Counts to term frequencies, for training and scoring alike. Needs numpy alone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from synsift.settings.weighting import Frequency


def term_frequencies(counts: NDArray[Any], indptr: NDArray[Any], form: Frequency) -> NDArray[np.float32]:
    """A new array with the frequency of each of a CSR matrix's positive counts."""
    if form == "binary":
        return np.ones(len(counts), np.float32)
    values = counts.astype(np.float32)
    if form == "log":
        np.log1p(values, out=values)
    elif form == "relative":
        sizes = np.diff(indptr)
        filled = sizes > 0
        values /= np.repeat(np.add.reduceat(values, indptr[:-1][filled]), sizes[filled])
    return values
