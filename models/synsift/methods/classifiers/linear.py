"""Classifiers that score each class by one weighted sum of a document's values."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import normalize

from synsift.methods.stages.classes import ClassTotals
from synsift.methods.stages.scored import ScoredClassifier

Floats = NDArray[np.float64]


class _LinearClassifier(ScoredClassifier):
    """As in scikit-learn, two classes share one row of `coef_`."""

    def fit(self, X: Any, y: Any) -> Self:
        totals = ClassTotals(X, y)
        self.classes_, self.n_features_in_ = totals.classes, X.shape[1]
        parts = self._learn(totals)
        self.coef_, self.intercept_ = (np.diff(part, axis=0) if len(part) == 2 else part for part in parts)
        return self

    def _scores(self, X: Any) -> Floats:
        return np.asarray(X @ self.coef_.T + self.intercept_)

    def _learn(self, totals: ClassTotals) -> tuple[Floats, Floats]:
        """Each class's coefficients and intercept, or for two classes their difference."""
        raise NotImplementedError


class Logistic(_LinearClassifier):
    """Weighting every document by `c` is the parameter C, which scikit-learn is replacing."""

    def __init__(self, c: float = 1.0, fit_intercept: bool = True) -> None:
        self.c = c
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        weights = self.c * (np.ones(len(y)) if sample_weight is None else sample_weight)
        fitted = LogisticRegression(fit_intercept=self.fit_intercept, max_iter=1000).fit(X, y, weights)
        self.classes_, self.n_features_in_ = fitted.classes_, X.shape[1]
        self.coef_, self.intercept_ = fitted.coef_, fitted.intercept_
        return self


class NaiveBayes(_LinearClassifier):
    """Multinomial naive Bayes over the terms whose values in training were positive.

    An unseen term would speak for the smaller class, and a negative weight (tfidf2) is no count.
    """

    def __init__(self, smoothing: float = 0.1) -> None:
        self.smoothing = smoothing

    def _learn(self, totals: ClassTotals) -> tuple[Floats, Floats]:
        usable = totals.occurrences.sum(axis=0) > 0
        coefficients = np.zeros(totals.occurrences.shape)
        if usable.any():
            # Its likelihoods depend on the classes' totals alone, so those stand in for the documents.
            bayes = MultinomialNB(alpha=self.smoothing).partial_fit(
                totals.occurrences[:, usable], totals.classes, totals.classes
            )
            coefficients[:, usable] = bayes.feature_log_prob_
        return coefficients, np.log(totals.sizes[:, 0] / len(totals.labels))


class Rocchio(_LinearClassifier):
    """The class whose centroid has the largest cosine with the document.

    scikit-learn's NearestCentroid makes the training matrix dense.
    """

    def _learn(self, totals: ClassTotals) -> tuple[Floats, Floats]:
        return normalize(totals.occurrences), np.zeros(len(totals.classes))


class DecisionRule(_LinearClassifier):
    """Rule (7) of Gasanova et al.: a term's value goes to the one class that uses it most."""

    def _learn(self, totals: ClassTotals) -> tuple[Floats, Floats]:
        owned = np.arange(len(totals.classes))[:, None] == totals.home_classes
        return (owned & totals.occurrences.any(axis=0)).astype(np.float64), np.zeros(len(totals.classes))
