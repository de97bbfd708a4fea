"""Small matrices of counts whose classes differ, for testing stages against their formulas."""

import numpy as np
from scipy import sparse


def random_counts(documents=60, terms=25, classes=3, seed=0):
    """Dense counts, the same as a sparse matrix, and labels. The classes are of unequal size."""
    random = np.random.default_rng(seed)
    labels = np.arange(documents) % (classes + 1) % classes
    counts = random.poisson(random.gamma(0.6, 1, (classes, terms))[labels]).astype(np.float32)
    return counts, sparse.csr_array(counts), labels
