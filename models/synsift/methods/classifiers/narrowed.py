"""Lets a classifier whose cost grows with the vocabulary work on the most informative terms alone."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from synsift.methods.selection.selector import TermSelector
from synsift.methods.stages.scored import ScoredClassifier

_ORDERS = 6
_STEPS = 400


class Narrowed(ScoredClassifier):
    """`estimator` on the `max_features` terms with the most information gain, or at 0 on all."""

    def __init__(self, estimator: Any, max_features: int = 2000) -> None:
        self.estimator = estimator
        self.max_features = max_features

    def fit(self, X: Any, y: Any) -> Self:
        self.selector_ = TermSelector("information_gain", share=1.0, count=self.max_features).fit(X, y)
        self.estimator_ = clone(self.estimator).fit(self._narrow(X), y)
        self.classes_, self.n_features_in_ = self.estimator_.classes_, X.shape[1]
        return self

    def _scores(self, X: Any) -> NDArray[np.float64]:
        """The estimator's own, or else from its class probabilities."""
        X, estimator = self._narrow(X), self.estimator_
        if hasattr(estimator, "decision_function"):
            return np.asarray(estimator.decision_function(X)).reshape(X.shape[0], -1)
        probabilities = estimator.predict_proba(X).astype(np.float64)
        if isinstance(estimator, DecisionTreeClassifier):
            # Leaves are pure, so only their sizes can grade them: Laplace's estimate.
            scores = np.log1p(probabilities * estimator.tree_.n_node_samples[estimator.apply(X), None])
        else:
            # Half a vote keeps a unanimous ensemble finite, and on the scale of a split one.
            scores = np.log(
                probabilities + (0.5 / estimator.n_estimators if hasattr(estimator, "n_estimators") else 1e-7)
            )
        return np.asarray(scores)

    def contributions(self, row: sparse.csr_array) -> NDArray[np.float64]:
        """Each stored value's share of one row's margin over an empty row's: its Shapley value, sampled.

        Leaving out one term at a time would explain nothing, since a tree rarely misses just one.
        """
        used = np.flatnonzero(self.selector_.column_map_[row.indices] >= 0)
        shares = np.zeros(row.nnz)
        steps = min(len(used), _STEPS)
        # Terms join one at a time, or in a row with very many, several at a time.
        step_of = np.arange(len(used)) * steps // max(len(used), 1)
        joined = sparse.csr_array(step_of < np.arange(steps + 1)[:, None])
        random = np.random.default_rng(0)
        for _ in range(_ORDERS // 2):
            shuffled = random.permutation(used)
            for order in (shuffled, shuffled[::-1]):
                entries = order[joined.indices]
                growing = sparse.csr_array(
                    (row.data[entries], row.indices[entries], joined.indptr), (steps + 1, row.shape[1])
                )
                shares[order] += (np.diff(self.decision_function(growing)) / np.bincount(step_of))[step_of]
        return shares / _ORDERS

    def _narrow(self, X: Any) -> sparse.csr_array:
        narrow = self.selector_.transform(X)
        # The trees and libsvm take no other index type.
        narrow.indices, narrow.indptr = narrow.indices.astype(np.int32), narrow.indptr.astype(np.int32)
        return narrow
