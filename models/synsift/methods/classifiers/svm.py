"""The linear SVM, for any amount of mail."""

import threading
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.svm import LinearSVC

from synsift.methods.stages.streamed import Streamed

MOST_VALUES_AT_ONCE = 4_000_000
_MOST_ROUNDS = 20
# Rows just outside the margin stay in the working set, since the next round may need them.
_SPARE_MARGIN = 0.02

# liblinear and libsvm draw from one random stream a process: two fits at once would not be repeatable.
ONE_SVM_AT_A_TIME = threading.Lock()


class LinearSVM(LinearSVC):
    """Only the rows inside the margin shape the solution, and most mail lies outside it.

    liblinear copies its input at 28 bytes a value. So a large matrix is solved on a working set: a sample
    at first, then those of it near the margin and the worst of the others, until no other row is inside it.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        is_streamed = isinstance(X, Streamed)
        if not (is_streamed or (sparse.issparse(X) and X.nnz > MOST_VALUES_AT_ONCE)):
            self._solve(X, y, sample_weight)
            return self
        X, y = X if is_streamed else sparse.csr_array(X), np.asarray(y)
        share = MOST_VALUES_AT_ONCE / max(X.nnz, 1) / 2
        working = np.random.default_rng(0).random(len(y)) < share
        one_of_each = np.unique(y, return_index=True)[1]
        for _ in range(_MOST_ROUNDS):
            working[one_of_each] = True
            self._solve(X[working], y[working], None if sample_weight is None else sample_weight[working])
            margins = self._least_margins(X, y)
            if margins[~working].min(initial=1) >= 1 - self.tol:
                break
            # Once the worst are in, most of the others leave the margin by themselves.
            near = margins < 1 + _SPARE_MARGIN
            others = np.flatnonzero(near & ~working)
            working &= near
            growth = max(int(share * len(y)), np.count_nonzero(working) // 2, 1)
            working[others[margins[others].argsort(kind="stable")[:growth]]] = True
        return self

    def _solve(self, X: Any, y: Any, sample_weight: Any) -> None:
        with ONE_SVM_AT_A_TIME:
            super().fit(X, y, sample_weight)

    def _least_margins(self, X: sparse.csr_array, y: NDArray[Any]) -> NDArray[np.float64]:
        # In the matrix's own precision: against doubles, scipy would first copy all of it.
        outputs = X @ self.coef_.T.astype(X.dtype) + self.intercept_
        is_positive = y[:, None] == self.classes_[-len(self.coef_) :]
        return np.asarray(np.where(is_positive, outputs, -outputs).min(axis=1))
