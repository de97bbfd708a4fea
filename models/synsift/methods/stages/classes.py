"""Per-class totals of a documents-by-terms matrix, from which every term statistic is made."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from synsift.methods.stages.blocks import row_blocks
from synsift.methods.stages.streamed import Streamed


class ClassTotals:
    """Each table is classes by terms, with the classes in sorted order, and is computed when first used."""

    def __init__(self, X: Any, y: Any) -> None:
        self.matrix: Any = X if isinstance(X, Streamed) else sparse.csr_array(X)
        self.classes, self.labels = np.unique(y, return_inverse=True)
        if len(self.labels) != self.matrix.shape[0]:
            raise ValueError(f"X has {self.matrix.shape[0]} rows, but y has {len(self.labels)} labels.")
        # A column, so that it broadcasts against the tables.
        self.sizes = np.bincount(self.labels).astype(np.float64)[:, None]

    @functools.cached_property
    def documents(self) -> NDArray[np.float64]:
        """How many of the class's documents have the term."""
        if isinstance(self.matrix, Streamed):
            return np.asarray(self.matrix.documents * (self.matrix.weights != 0))
        return self.summed(lambda X: (X.data != 0).astype(np.float32))

    @functools.cached_property
    def occurrences(self) -> NDArray[np.float64]:
        """The sum of the term's values in the class."""
        if isinstance(self.matrix, Streamed):
            return self.matrix.occurrences
        return self.summed(lambda X: X.data.astype(np.float64))

    @property
    def other_documents(self) -> NDArray[np.float64]:
        """How many documents outside the class have the term."""
        return np.asarray(self.documents.sum(axis=0) - self.documents)

    @property
    def other_sizes(self) -> NDArray[np.float64]:
        return len(self.labels) - self.sizes

    @property
    def home_classes(self) -> NDArray[np.intp]:
        """For each term, the class in which it occurs most per document."""
        return np.asarray(np.abs(self.occurrences / self.sizes).argmax(axis=0))

    def summed(self, convert: Callable[[sparse.csr_array], NDArray[Any]]) -> NDArray[np.float64]:
        """The table of what `convert` gives for each stored entry of a block of rows."""
        tables = (self._table(X, convert(X), self.labels[rows]) for rows, X in row_blocks(self.matrix))
        return functools.reduce(np.add, tables)

    def _table(self, X: Any, values: NDArray[Any], labels: NDArray[np.intp]) -> NDArray[np.float64]:
        matrix = sparse.csr_array((values, X.indices, X.indptr), shape=X.shape)
        membership = np.eye(len(self.classes), dtype=values.dtype)[labels]
        return np.ascontiguousarray((matrix.T @ membership).T, dtype=np.float64)
