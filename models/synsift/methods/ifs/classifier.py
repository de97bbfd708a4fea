"""The pattern matcher as a scikit-learn classifier."""

import copy
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from synsift.methods.ifs.kernels import Floats
from synsift.methods.ifs.matcher import Matcher, confidence
from synsift.methods.ifs.patterns import learn_patterns
from synsift.methods.ifs.search import best_settings
from synsift.methods.stages.scored import ScoredClassifier
from synsift.settings.ifs import IfsSettings


class IFSClassifier(ScoredClassifier):
    """Learns `patterns_`, and `settings_`: its own settings, or those that the search chose."""

    def __init__(self, settings: IfsSettings = IfsSettings(), seed: int = 0) -> None:  # noqa: B008 (it is frozen)
        self.settings = settings
        self.seed = seed

    def fit(self, X: Any, y: Any) -> Self:
        given = self.settings
        self.classes_ = np.unique(y)
        self.n_features_in_ = X.shape[1]
        self.patterns_ = learn_patterns(X, y, given.weights)
        self.settings_ = (
            best_settings(X, y, given, [given.measure], self.seed)[given.measure] if given.search else given
        )
        return self

    def using(self, settings: IfsSettings) -> Self:
        """A fitted copy that shares the patterns, and matches with another measure, r or r*."""
        check_is_fitted(self)
        other = copy.copy(self)
        other.settings = other.settings_ = settings
        return other

    def dissimilarities(self, X: Any, exact: bool = False) -> Floats:
        """Documents by classes. See `Matcher.dissimilarities`."""
        check_is_fitted(self)
        X = sparse.csr_array(X)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(f"X has {X.shape[1]} columns, but {self.n_features_in_} were fitted.")
        return Matcher(self.patterns_, self.settings_).dissimilarities(X.indptr, X.indices, X.data, exact)

    def confidence(self, X: Any) -> Floats:
        """Each document's Degree of Confidence. It is not comparable between measures."""
        return confidence(self.dissimilarities(X, exact=True))

    def _scores(self, X: Any) -> Floats:
        return -self.dissimilarities(X)
