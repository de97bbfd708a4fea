"""The linear SVM, for any amount of mail."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.svm import LinearSVC

MOST_VALUES_FOR_LIBLINEAR = 20_000_000
_MOST_STEPS = 50
# The objective is strongly convex, so this also bounds the distance from the best weights.
_GRADIENT_TOLERANCE = 0.05


class LinearSVM(LinearSVC):
    """liblinear copies its input at 28 bytes a value, so a large matrix is solved where it lies.

    Both ways minimise |w|²/2 + C Σ max(0, 1 − y w·x)², with the intercept as one more weight.
    """

    def fit(self, X: Any, y: Any) -> Self:
        if not sparse.issparse(X) or X.nnz <= MOST_VALUES_FOR_LIBLINEAR:
            super().fit(X, y)
            return self
        self.classes_, self.n_features_in_ = np.unique(y), X.shape[1]
        positives = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        design = _Design(sparse.csr_array(X), float(self.fit_intercept))
        weights = np.array([_newton(design, np.where(y == one, 1.0, -1.0), self.C) for one in positives])
        self.coef_, self.intercept_ = weights[:, :-1], weights[:, -1]
        return self


class _Design(NamedTuple):
    """The matrix with one more column, which is 1 throughout for an intercept and 0 for none."""

    matrix: sparse.csr_array
    constant: float


def _newton(X: _Design, signs: NDArray[np.float64], c: float) -> NDArray[np.float64]:
    """Keerthi and DeCoste's finite Newton method, with conjugate gradients for each step."""
    weights, outputs = np.zeros(X.matrix.shape[1] + 1), np.zeros(len(signs))

    def objective(weights: NDArray[np.float64], outputs: NDArray[np.float64]) -> float:
        return float(weights @ weights / 2 + c * np.square(np.maximum(1 - signs * outputs, 0)).sum())

    for _ in range(_MOST_STEPS):
        active = signs * outputs < 1
        gradient = weights + 2 * c * _backward(X, active * (outputs - signs))
        if np.linalg.norm(gradient) <= _GRADIENT_TOLERANCE:
            break
        step = _newton_step(X, active, gradient, c)
        change, before = _forward(X, step), objective(weights, outputs)
        shares = (0.5**halvings for halvings in range(30))
        share = next((s for s in shares if objective(weights + s * step, outputs + s * change) < before), 0.0)
        if not share:
            break
        weights, outputs = weights + share * step, outputs + share * change
    return weights


def _newton_step(
    X: _Design, active: NDArray[np.bool_], gradient: NDArray[np.float64], c: float
) -> NDArray[np.float64]:
    # Only rows inside the margin matter, and once they are few, a copy of them is cheap.
    if np.diff(X.matrix.indptr)[active].sum() <= 2 * MOST_VALUES_FOR_LIBLINEAR:
        X, active = X._replace(matrix=X.matrix[active]), active[active]
    hessian = LinearOperator(
        (len(gradient),) * 2, lambda v: v + 2 * c * _backward(X, active * _forward(X, v)), dtype=np.float64
    )
    return np.asarray(cg(hessian, -gradient, rtol=0.1, maxiter=100)[0])


def _forward(X: _Design, weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """In the matrix's own precision: against doubles, scipy would first copy all of it."""
    return np.asarray(X.matrix @ weights[:-1].astype(X.matrix.dtype) + X.constant * weights[-1], np.float64)


def _backward(X: _Design, values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.append(X.matrix.T @ values.astype(X.matrix.dtype), X.constant * values.sum())
