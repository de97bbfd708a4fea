"""The stage that turns counts into values: a term's frequency in the document times its weight."""

from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from synsift.methods.stages.classes import ClassTotals
from synsift.methods.stages.streamed import Streamed
from synsift.methods.weighting.frequency import term_frequencies
from synsift.methods.weighting.schemes import frequency_for, term_weights
from synsift.settings.weighting import Frequency, Scheme


class TermWeighter(TransformerMixin, BaseEstimator):
    """All that it learns is `frequency_` and `weights_`, one for each column."""

    def __init__(
        self,
        scheme: Scheme = "log_ratio",
        frequency: Frequency | Literal["auto"] = "auto",
        power: float = 0.5,
    ) -> None:
        self.scheme = scheme
        self.frequency = frequency
        self.power = power

    def fit(self, X: Any, y: Any) -> Self:
        self.weights_ = term_weights(ClassTotals(X, y), self.scheme, self.power).astype(np.float32)
        self.frequency_ = frequency_for(self.scheme, self.frequency)
        self.n_features_in_ = len(self.weights_)
        return self

    def transform(self, X: Any) -> sparse.csr_array:
        """The result shares its index arrays with `X`, and stores a 0 for a term of weight 0."""
        check_is_fitted(self)
        if isinstance(X, Streamed):
            return X.weighted(self.weights_)
        X = sparse.csr_array(X)
        values = term_frequencies(X.data, X.indptr, self.frequency_)
        values *= self.weights_[X.indices]
        return sparse.csr_array((values, X.indices, X.indptr), shape=(X.shape[0], self.n_features_in_))
