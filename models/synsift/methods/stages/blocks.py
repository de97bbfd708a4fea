"""A large sparse matrix a few rows at a time, so that no stage needs temporary arrays of its size."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from synsift.methods.stages.streamed import Streamed

BLOCK_VALUES = 2**22


def row_blocks(X: sparse.csr_array) -> Iterator[tuple[slice, sparse.csr_array]]:
    """Each block's rows, and the block, whose arrays are views of the matrix's."""
    cuts = np.unique(X.indptr.searchsorted(np.arange(BLOCK_VALUES, X.nnz, BLOCK_VALUES)))
    indptr = X.indptr.copy()
    for start, end in pairwise([0, *cuts[cuts < X.shape[0]].tolist(), X.shape[0]]):
        values = slice(indptr[start], indptr[end])
        # Assigned, because the constructor would copy a small view of a large array.
        block = sparse.csr_array((end - start, X.shape[1]), dtype=X.dtype)
        block.data, block.indices = X.data[values], X.indices[values]
        block.indptr = indptr[start : end + 1] - indptr[start]
        yield slice(start, end), block


def in_blocks(transform: Callable[[Any], sparse.csr_array], X: Any, overwrite: bool) -> sparse.csr_array:
    """`transform(X)`, for a transform that treats each row alone and gives it no more values than it had.

    With `overwrite`, the result may take over the arrays of `X`, which must not be used again.
    """
    if isinstance(X, Streamed):
        return transform(X)
    X = sparse.csr_array(X)
    if X.nnz <= BLOCK_VALUES:
        return transform(X)
    indices, indptr = X.indices if overwrite else np.empty_like(X.indices), np.zeros_like(X.indptr)
    data = None
    for rows, block in row_blocks(X):
        done = transform(block)
        if data is None:
            data = X.data if overwrite and X.dtype == done.dtype else np.empty(X.nnz, done.dtype)
        values = slice(indptr[rows.start], indptr[rows.start] + done.nnz)
        data[values], indices[values] = done.data, done.indices
        indptr[rows.start + 1 : rows.stop + 1] = values.start + done.indptr[1:]
    return sparse.csr_array((data, indices, indptr), shape=(X.shape[0], done.shape[1]))
