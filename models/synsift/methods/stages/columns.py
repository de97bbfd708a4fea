"""Stages that only drop and merge columns."""

import functools
import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from synsift.methods.stages.blocks import row_blocks
from synsift.methods.stages.streamed import Streamed


class ColumnMapper(TransformerMixin, BaseEstimator):
    """A stage whose `fit` ends with `self._set_map(...)`, so that a chain of them is one look-up.

    `column_map_[i]` is the output column of input column `i`, or -1 if it is dropped. Columns that
    meet are summed, or joined by OR where `merges_by_or` is true.
    """

    column_map_: NDArray[np.int32]
    n_columns_: int

    @property
    def merges_by_or(self) -> bool:
        return False

    def transform(self, X: Any) -> sparse.csr_array:
        check_is_fitted(self)
        return mapped(X, self.column_map_, self.n_columns_, self.merges_by_or)

    def _set_map(self, column_map: NDArray[np.integer[Any]]) -> None:
        self.column_map_ = column_map.astype(np.int32, copy=False)
        self.n_columns_ = int(column_map.max(initial=-1)) + 1
        self.n_features_in_ = len(column_map)

    def _keep(self, kept: NDArray[np.bool_]) -> None:
        """Set the map that keeps these columns, in their order."""
        self._set_map(np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, -1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class DropRare(ColumnMapper):
    """Keeps the columns found in at least `min_documents` and `min_share` of the documents.

    The last `reserved` columns are no features, and are dropped too.
    """

    def __init__(self, min_documents: int = 1, min_share: float = 0.0, reserved: int = 0) -> None:
        self.min_documents = min_documents
        self.min_share = min_share
        self.reserved = reserved

    def fit(self, X: Any, y: object = None) -> Self:
        kept = document_counts(X) >= max(self.min_documents, math.ceil(self.min_share * X.shape[0]))
        kept[len(kept) - self.reserved :] = False
        self._keep(kept)
        return self


def mapped(X: Any, column_map: NDArray[np.int32], width: int, by_or: bool) -> sparse.csr_array:
    """What a `ColumnMapper` with this map makes of `X`."""
    if isinstance(X, Streamed):
        return X.mapped(column_map, max(width, 1), lambda block: mapped(block, column_map, width, by_or))
    X = sparse.csr_array(X)
    if X.shape[1] != len(column_map):
        raise ValueError(f"X has {X.shape[1]} columns, but {len(column_map)} were fitted.")
    columns = column_map.take(X.indices)
    kept = columns >= 0
    result = sparse.csr_array(
        (X.data * kept, np.maximum(columns, 0, out=columns), X.indptr.copy()),
        shape=(X.shape[0], max(width, 1)),
    )
    result.eliminate_zeros()
    result.sum_duplicates()
    if by_or:
        result.data[:] = 1
    return result


def document_counts(X: Any) -> NDArray[np.intp]:
    """In how many rows each column occurs."""
    if isinstance(X, Streamed):
        return np.asarray(X.documents.sum(axis=0), np.intp)
    counts = (
        np.bincount(block.indices, minlength=X.shape[1]) for _, block in row_blocks(sparse.csr_array(X))
    )
    return functools.reduce(np.add, counts)
