"""The stage that merges terms of like weight, and then searches for the clusters' weights."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from synsift.settings.terms import CoevolutionSettings, Scheme
from synsift.stages.classes import ClassTotals
from synsift.weighting.clustering import cluster_weights
from synsift.weighting.coevolution import coevolve
from synsift.weighting.schemes import term_weights


class TermClusterer(TransformerMixin, BaseEstimator):
    """Takes unweighted frequencies, and gives each cluster's weight times its terms' summed frequencies.

    That is the product with `projection_`, terms by clusters. `owners_` is each cluster's class.
    """

    def __init__(
        self,
        settings: CoevolutionSettings = CoevolutionSettings(clusters=50),  # noqa: B008 (it is frozen)
        scheme: Scheme = "novel",
        power: float = 0.5,
        seed: int = 0,
    ) -> None:
        self.settings = settings
        self.scheme = scheme
        self.power = power
        self.seed = seed

    def fit(self, X: Any, y: Any) -> Self:
        totals = ClassTotals(X, y)
        self.n_features_in_ = totals.matrix.shape[1]
        terms = np.flatnonzero(totals.documents.any(axis=0))
        # The search encodes weights from 0 up, and tfidf2 is negative for the commonest terms.
        weights = np.maximum(term_weights(totals, self.scheme, self.power)[terms], 0)
        homes = totals.home_classes[terms]
        clusters = np.empty(len(terms), np.int32)
        owners: list[int] = []
        for home in np.unique(homes):
            own = cluster_weights(weights[homes == home], self.settings.clusters)
            clusters[homes == home] = len(owners) + own
            owners += [home] * (own.max() + 1)
        self.owners_ = np.array(owners, np.intp)
        self.weights_ = np.bincount(clusters, weights) / np.bincount(clusters)
        self.projection_ = sparse.csr_array(
            (np.ones(len(terms), np.float32), (terms.astype(np.int32), clusters)),
            shape=(self.n_features_in_, max(len(owners), 1)),
        )
        if self.settings.rounds and owners:
            frequencies = np.ascontiguousarray((totals.matrix @ self.projection_).toarray().T, np.float64)
            self.weights_ = coevolve(
                frequencies, self.owners_, self.weights_, totals.labels, self.settings, self.seed
            )
        self.projection_.data[:] = self.weights_[self.projection_.indices]
        return self

    def transform(self, X: Any) -> sparse.csr_array:
        check_is_fitted(self)
        clustered = sparse.csr_array(X) @ self.projection_
        clustered.sort_indices()
        return clustered
