"""The base of our own classifiers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted


class ScoredClassifier(ClassifierMixin, BaseEstimator):
    """Decides by `_scores`. The largest wins, and a tie goes to the earlier class."""

    classes_: NDArray[Any]

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """As in scikit-learn, two classes have one margin, which is above 0 for the second."""
        check_is_fitted(self)
        scores = self._scores(X)
        if len(self.classes_) != 2:
            return scores
        return scores[:, 0] if scores.shape[1] == 1 else scores[:, 1] - scores[:, 0]

    def predict(self, X: Any) -> NDArray[Any]:
        scores = self.decision_function(X)
        return np.asarray(
            self.classes_[scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(int)]
        )

    def _scores(self, X: Any) -> NDArray[np.float64]:
        """Documents by classes. Two classes may have their margin as the only column."""
        raise NotImplementedError
