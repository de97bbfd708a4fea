"""A linear classifier that is the mean of two: one for what a message says, and one for its headers.

Fitted on both at once, a classifier leans on whichever side separates the training mail more easily, and
fails when that side changes. Fitted apart, each side has to be able to decide alone.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from synsift.features.views import VIEWS
from synsift.methods.stages.scored import ScoredClassifier


class TwoSided(ScoredClassifier):
    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any, view_of_column: NDArray[np.uint8]) -> Self:
        first = np.count_nonzero(np.array([view.side == "content" for view in VIEWS])[view_of_column])
        if X.nnz and X.indices.min() < first <= X.indices.max():
            # With no intercept, mail that is like nothing seen before leans to neither class.
            unbiased = clone(self.estimator).set_params(fit_intercept=False)
            fits = [clone(unbiased).fit(X[:, side], y) for side in (slice(first), slice(first, None))]
            share = _content_share(len(y))
            self.coef_ = np.hstack([share * fits[0].coef_, (1 - share) * fits[1].coef_])
            self.intercept_ = np.zeros(len(self.coef_))
        else:  # plain text has no headers
            fits = [clone(self.estimator).fit(X, y)]
            self.coef_, self.intercept_ = fits[0].coef_, fits[0].intercept_
        self.classes_, self.n_features_in_ = fits[0].classes_, X.shape[1]
        return self

    def _scores(self, X: Any) -> NDArray[np.float64]:
        return np.asarray(X @ self.coef_.T + self.intercept_)


def _content_share(messages: int) -> float:
    """A few messages show more of the language of spam than of the many programs and routes that carry it."""
    return 0.5 + 0.1 / (1 + messages / 500)
