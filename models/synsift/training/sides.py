"""The mean of two linear classifiers: one for what a message says, and one for its headers.

Fitted on both at once, a classifier leans on whichever side separates the training mail more easily, and
fails when that side changes. Fitted apart, each side has to be able to decide alone.

Each is then moved up to a fifth away from naive Bayes, which overrates features that merely come together.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from synsift.features.views import IS_CONTENT
from synsift.methods.classifiers import margins
from synsift.methods.stages.classes import ClassTotals
from synsift.methods.stages.scored import ScoredClassifier
from synsift.scoring.prior import GOOD_ROUTE_SHARE, Standing

_CONTENT_SHARE = 0.57
_MOST_FROM_NAIVE = 0.2


class TwoSided(ScoredClassifier):
    """`first_header_column_` is None where the margin is plainly linear: with one side, or many classes."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any, view_of_column: NDArray[np.uint8], sample_weight: Any = None) -> Self:
        first = np.count_nonzero(IS_CONTENT[view_of_column])
        if 0 < first < X.shape[1]:
            # With no intercept, mail that is like nothing seen before leans to neither class.
            unbiased = clone(self.estimator).set_params(fit_intercept=False)
            fits, parts = [], []
            for side, say in ((slice(first), _CONTENT_SHARE), (slice(first, None), 1 - _CONTENT_SHARE)):
                values = X[:, side]
                fits.append(clone(unbiased).fit(values, y, sample_weight))
                parts.append(say * _less_naive(fits[-1], values, y))
            self.coef_ = np.hstack(parts)
            self.intercept_ = np.zeros(len(self.coef_))
        else:  # plain text has no headers
            fits = [clone(self.estimator).fit(X, y, sample_weight)]
            self.coef_, self.intercept_ = fits[0].coef_, fits[0].intercept_
        self.classes_, self.n_features_in_ = fits[0].classes_, X.shape[1]
        self.first_header_column_ = first if len(fits) == len(self.classes_) == 2 else None
        return self

    def _scores(self, X: Any) -> NDArray[np.float64]:
        if self.first_header_column_ is None:
            return np.asarray(X @ self.coef_.T + self.intercept_)
        content, route = self.sides(X)
        return np.asarray(content + np.maximum(route, GOOD_ROUTE_SHARE * route))[:, None]

    def sides(self, X: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        of_headers = np.arange(self.n_features_in_) >= self.first_header_column_
        content, headers = (X @ (self.coef_[0] * side) for side in (~of_headers, of_headers))
        return content, headers


def margins_given(standing: Standing, classifier: Any, values: Any) -> tuple[NDArray[np.float64], Standing]:
    """The margins, and the standing with what they add to it."""
    if isinstance(classifier, TwoSided) and classifier.first_header_column_:
        content, route = classifier.sides(values)
        route *= standing.route_shares(route)
        return content + route, standing.with_sides(content, route)
    return margins(classifier, values), standing


def _less_naive(fit: Any, X: Any, y: Any) -> NDArray[np.float64]:
    """The coefficients, moved away from those of naive Bayes.

    A penalised fit stays close to them, and so overrates features that merely come together, as a list's or
    a template's do. With little mail that is the safer error.
    """
    if len(fit.classes_) != 2:
        return np.asarray(fit.coef_)
    totals = ClassTotals(X, y)
    shares = (totals.documents + 1) / (totals.sizes + 2)
    ratios = np.log(shares[1] / shares[0])
    naive = np.sign(ratios) * np.sqrt(np.abs(ratios))
    apart = np.diff(totals.occurrences / totals.sizes, axis=0)[0]
    if apart @ naive <= 0:
        return np.asarray(fit.coef_)
    naive *= (apart @ fit.coef_[0]) / (apart @ naive)
    return np.asarray(fit.coef_ + _MOST_FROM_NAIVE * len(y) / (len(y) + 200) * (fit.coef_ - naive))
