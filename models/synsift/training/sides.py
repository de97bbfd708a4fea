"""A linear classifier that is the mean of two: one for what a message says, and one for its headers.

Fitted on both at once, a classifier leans on whichever side separates the training mail more easily, and
fails when that side changes. Fitted apart, each side has to be able to decide alone.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone


class SidedMatrix(sparse.csr_array):
    """Feature values whose columns from `first_header_column` on come from the headers."""

    first_header_column: int


class TwoSided(ClassifierMixin, BaseEstimator):
    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: SidedMatrix, y: Any) -> Self:
        sides = [slice(X.first_header_column), slice(X.first_header_column, None)]
        # Plain text has no headers, and a side without values would only repeat the classes' shares.
        fits = [(side, clone(self.estimator).fit(part, y)) for side in sides if (part := X[:, side]).nnz]
        fits = fits or [(slice(None), clone(self.estimator).fit(X, y))]
        self.classes_, self.n_features_in_ = fits[0][1].classes_, X.shape[1]
        self.intercept_ = np.mean([fitted.intercept_ for _, fitted in fits], axis=0)
        self.coef_ = np.zeros((len(self.intercept_), X.shape[1]))
        for side, fitted in fits:
            self.coef_[:, side] = fitted.coef_ / len(fits)
        return self

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        scores: NDArray[np.float64] = X @ self.coef_.T + self.intercept_
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> Any:
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]
