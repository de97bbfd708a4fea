"""The stages between counted features and a classifier, as one transformer that knows each column's view."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone

from synsift.features.views import VIEW_EDGES
from synsift.lexicon import SYNSETS
from synsift.scoring.rows import Rows, normalize
from synsift.stages import ColumnMapper, DropRare, document_counts
from synsift.weighting.weighter import TermWeighter


class Representation(TransformerMixin, BaseEstimator):
    """Reduces the concepts, drops rare features, selects, weights and normalises.

    Once fitted, `mappers_` holds the stages "reduce", "vocabulary" and "select", or those in use;
    `column_map_` is all of them in one; and `key_of_column_` names each column by one of its keys,
    which for a group of synsets is its root.
    """

    def __init__(
        self,
        reduce: ColumnMapper | None,
        vocabulary: DropRare,
        select: ColumnMapper | None,
        weight: TermWeighter,
        normalize: str,
    ) -> None:
        self.reduce = reduce
        self.vocabulary = vocabulary
        self.select = select
        self.weight = weight
        self.normalize = normalize

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any) -> sparse.csr_array:
        self.n_features_in_ = X.shape[1]
        self.features_before_ = int(np.count_nonzero(document_counts(X) >= self.vocabulary.fewest(X)))
        self.mappers_: dict[str, ColumnMapper] = {}
        for name in ("reduce", "vocabulary", "select"):
            if (stage := getattr(self, name)) is not None:
                self.mappers_[name] = clone(stage)
                X = self.mappers_[name].fit_transform(X, y)
        self.weighter_ = clone(self.weight).fit(X, y)
        self._trace_columns(X.shape[1])
        return self._valued(X)

    def transform(self, X: Any) -> sparse.csr_array:
        for mapper in self.mappers_.values():
            X = mapper.transform(X)
        return self._valued(X)

    def _valued(self, counts: sparse.csr_array) -> sparse.csr_array:
        X = self.weighter_.transform(counts)
        if self.block_of_column_ is not None:
            normalize(Rows(X.indptr, X.indices, X.data), self.block_of_column_)
        return X

    def _trace_columns(self, width: int) -> None:
        first, *later = (mapper.column_map_ for mapper in self.mappers_.values())
        self.column_map_ = first
        for column_map in later:
            self.column_map_ = np.append(column_map, np.int32(-1))[self.column_map_]
        keys = np.flatnonzero(self.column_map_ >= 0)
        self.key_of_column_ = np.full(width, SYNSETS, np.int32)
        self.key_of_column_[self.column_map_[keys]] = keys
        self.n_concepts_ = int(np.count_nonzero(self.key_of_column_ < SYNSETS))
        if reducer := self.mappers_.get("reduce"):
            groups = reducer.column_map_[self.key_of_column_[: self.n_concepts_]]
            self.key_of_column_[: self.n_concepts_] = reducer.group_roots_[groups]
        views = (VIEW_EDGES.searchsorted(self.key_of_column_, "right") - 1).astype(np.uint8)
        self.block_of_column_: NDArray[np.uint8] | None = {"view": views, "document": views * 0}.get(
            self.normalize
        )
