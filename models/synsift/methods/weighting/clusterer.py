"""The stage that merges terms of like weight, and then searches for the clusters' weights."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from synsift.methods.stages.classes import ClassTotals
from synsift.methods.weighting.clustering import cluster_weights
from synsift.methods.weighting.coevolution import coevolve
from synsift.methods.weighting.schemes import term_weights
from synsift.settings.coevolution import CoevolutionSettings
from synsift.settings.weighting import Scheme

FOLDS = 5


class TermClusterer(TransformerMixin, BaseEstimator):
    """Takes unweighted frequencies, and gives each cluster's weight times its terms' summed frequencies.

    That is the product with `projection_`, terms by clusters. `owners_` is each cluster's class.
    With `held_out`, `fit_transform` differs from `transform`, as it does in scikit-learn's TargetEncoder:
    a training document's terms are placed in clusters by what the other documents say of them.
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
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any) -> sparse.csr_array:
        totals = ClassTotals(X, y)
        self.n_features_in_ = totals.matrix.shape[1]
        terms, homes, weights = self._weigh(totals)
        clusters = np.empty(len(terms), np.int32)
        owners: list[int] = []
        for home in np.unique(homes):
            own = cluster_weights(weights[homes == home], self.settings.clusters)
            clusters[homes == home] = len(owners) + own
            owners += [home] * (own.max() + 1)
        self.owners_ = np.array(owners, np.intp)
        self.weights_ = np.bincount(clusters, weights) / np.bincount(clusters)
        self.projection_ = self._membership(terms, clusters)
        if not owners:
            return self.transform(X)
        if self.settings.held_out and totals.sizes.min() > 1:
            frequencies = self._held_out_frequencies(totals)
        else:
            frequencies = (totals.matrix @ self.projection_).toarray()
        if self.settings.rounds:
            by_cluster = np.ascontiguousarray(frequencies.T, np.float64)
            self.weights_ = coevolve(
                by_cluster, self.owners_, self.weights_, totals.labels, self.settings, self.seed
            )
        self.projection_.data[:] = self.weights_[self.projection_.indices]
        return sparse.csr_array(frequencies * self.weights_.astype(np.float32))

    def transform(self, X: Any) -> sparse.csr_array:
        check_is_fitted(self)
        clustered = sparse.csr_array(X) @ self.projection_
        clustered.sort_indices()
        return clustered

    def _weigh(
        self, totals: ClassTotals, fewest: int = 1
    ) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]:
        """The terms that occur, their classes and their weights."""
        terms = np.flatnonzero(totals.documents.sum(axis=0) >= fewest)
        # The search encodes weights from 0 up, and tfidf2 is negative for the commonest terms.
        weights = np.maximum(term_weights(totals, self.scheme, self.power)[terms], 0)
        return terms, totals.home_classes[terms], weights

    def _membership(self, terms: NDArray[np.intp], clusters: NDArray[np.int32]) -> sparse.csr_array:
        return sparse.csr_array(
            (np.ones(len(terms), np.float32), (terms.astype(np.int32), clusters)),
            shape=(self.n_features_in_, max(len(self.owners_), 1)),
        )

    def _held_out_frequencies(self, totals: ClassTotals) -> NDArray[np.float32]:
        """Documents by clusters, as they would be for new documents.

        A rare term belongs to the class of the very documents that have it, so that the training set
        looks perfectly parted, and leaves a search or a classifier nothing to learn.
        """
        X, labels = totals.matrix, totals.labels
        shuffle = np.random.default_rng(self.seed).random(len(labels))
        fold_of = np.argsort(np.lexsort((shuffle, labels))) % FOLDS
        # A term too rare to have been kept without the held-out documents is one that they would not find.
        counts = totals.documents.sum(axis=0)
        fewest = int(counts[counts > 0].min())
        frequencies = np.zeros((len(labels), len(self.owners_)), np.float32)
        for fold in np.unique(fold_of):
            held = fold_of == fold
            terms, homes, weights = self._weigh(ClassTotals(X[~held], labels[~held]), fewest)
            clusters = np.full(len(terms), -1, np.int32)
            for home in np.unique(self.owners_):
                own = np.flatnonzero(self.owners_ == home)
                borders = (self.weights_[own[1:]] + self.weights_[own[:-1]]) / 2
                clusters[homes == home] = own[borders.searchsorted(weights[homes == home])]
            frequencies[held] = (
                X[held] @ self._membership(terms[clusters >= 0], clusters[clusters >= 0])
            ).toarray()
        return frequencies
