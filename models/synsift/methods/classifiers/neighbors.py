"""k nearest neighbours on sparse rows. scikit-learn's has no inner product, and Dice only on dense rows."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from synsift.methods.arithmetic import ratio
from synsift.methods.stages.scored import ScoredClassifier
from synsift.settings.classifier import Metric

_PAIRS_AT_ONCE = 2_000_000


class NearestNeighbors(ScoredClassifier):
    """A plain majority. Of equally near documents the earlier counts; a tied vote goes to the nearest."""

    def __init__(self, neighbors: int = 5, metric: Metric = "dice") -> None:
        self.neighbors = neighbors
        self.metric = metric

    def fit(self, X: Any, y: Any) -> Self:
        X = sparse.csr_array(X, dtype=np.float32)
        self.classes_, self.labels_ = np.unique(y, return_inverse=True)
        self.n_features_in_ = X.shape[1]
        # By term, so that a document meets only those that share a term with it.
        self.postings_ = X.T.tocsr()
        self.squares_ = row_norms(X, squared=True)
        return self

    def _scores(self, X: Any) -> NDArray[np.float64]:
        """Votes, graded within one vote by how near each class's nearest document is."""
        X = sparse.csr_array(X, dtype=np.float32)
        batches = gen_batches(X.shape[0], max(_PAIRS_AT_ONCE // len(self.labels_), 1))
        return np.vstack([self._class_scores(X[batch]) for batch in batches])

    def contributions(self, row: sparse.csr_array) -> NDArray[np.float64]:
        """Each neighbour's vote for the second class or the first, shared among the terms in common."""
        voters = np.flatnonzero(self._voters(self._nearness(row))[0])
        common = self.postings_[row.indices][:, voters].toarray() * row.data[:, None]
        return np.asarray(ratio(common, common.sum(axis=0)) @ (2 * self.labels_[voters] - 1))

    def _class_scores(self, X: sparse.csr_array) -> NDArray[np.float64]:
        nearness = self._nearness(X)
        voters = self._voters(nearness)
        members = [np.flatnonzero(self.labels_ == label) for label in range(len(self.classes_))]
        votes = np.column_stack([voters[:, member].sum(axis=1) for member in members])
        champions = np.column_stack([member[nearness[:, member].argmax(axis=1)] for member in members])
        nearest = np.take_along_axis(nearness, champions, axis=1)
        lateness = champions.argsort(axis=1).argsort(axis=1)
        return np.asarray(
            votes + ratio(nearest, 2 * np.abs(nearest).sum(axis=1, keepdims=True)) - 1e-12 * lateness
        )

    def _voters(self, nearness: NDArray[np.float64]) -> NDArray[np.bool_]:
        k = min(self.neighbors, len(self.labels_))
        last = np.partition(nearness, -k, axis=1)[:, [-k]]
        nearer, level = nearness > last, nearness == last
        return np.asarray(nearer | (level & (level.cumsum(axis=1) <= k - nearer.sum(axis=1, keepdims=True))))

    def _nearness(self, X: sparse.csr_array) -> NDArray[np.float64]:
        products = safe_sparse_dot(X, self.postings_, dense_output=True).astype(np.float64)
        if self.metric == "inner":
            return np.asarray(products)
        squares = row_norms(X, squared=True)[:, None] + self.squares_
        return ratio(2 * products, squares) if self.metric == "dice" else 2 * products - squares
