"""The stages between counted features and a classifier, as one transformer that knows each column's view."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone

from synsift.features.views import IS_CONTENT, VIEWS, view_numbers
from synsift.lexicon import SYNSETS
from synsift.methods.stages import ColumnMapper, document_counts
from synsift.methods.stages.blocks import in_blocks, row_blocks
from synsift.methods.stages.columns import mapped
from synsift.methods.stages.streamed import Streamed
from synsift.methods.weighting.weighter import TermWeighter
from synsift.scoring.rows import Rows, Scaling

_DAMPING_FEATURES = 10


class Representation(TransformerMixin, BaseEstimator):
    """Reduces the concepts, drops rare features, selects, weights and normalises.

    Once fitted, `mappers_` holds the stages "reduce", "vocabulary" and "select", or those in use;
    `column_map_` is all of them in one; `view_of_column_` has places in `VIEWS`; and `key_of_column_` names
    each column by one of its keys, which for a group of synsets is its root.
    """

    def __init__(
        self,
        reduce: ColumnMapper | None,
        vocabulary: ColumnMapper,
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
        self.features_before_ = int(np.count_nonzero(document_counts(X)))
        self.mappers_: dict[str, ColumnMapper] = {}
        for name in ("reduce", "vocabulary", "select"):
            if (stage := getattr(self, name)) is not None:
                self.mappers_[name] = clone(stage).fit(X, y)
                # After the first stage the matrix is our own.
                X = in_blocks(self.mappers_[name].transform, X, overwrite=len(self.mappers_) > 1)
        self.weighter_ = clone(self.weight).fit(X, y)
        self._trace_columns(X.shape[1])
        if (self.weight.scheme, self.normalize) == ("log_ratio", "view"):
            self.weighter_.weights_ *= _rarities(document_counts(X), X.shape[0], self.view_of_column_)
        values = in_blocks(self.weighter_.transform, X, overwrite=True)
        self.scaling_ = self._scaling_for(values)
        return self._scaled(values)

    def transform(self, X: Any) -> sparse.csr_array:
        return self._scaled(in_blocks(self._weighted, X, overwrite=False))

    def _weighted(self, X: Any) -> sparse.csr_array:
        by_or = any(mapper.merges_by_or for mapper in self.mappers_.values())
        return self.weighter_.transform(mapped(X, self.column_map_, len(self.key_of_column_), by_or))

    def _scaled(self, X: Any) -> Any:
        if self.scaling_ and isinstance(X, Streamed):
            # Its last strip is the identity table, of which no column is left.
            return X.scaled([*self.scaling_.block_lengths.tolist(), 1], float(self.scaling_.damping))
        if self.scaling_:
            for _, block in row_blocks(X):
                self.scaling_.apply(Rows(block.indptr, block.indices, block.data))
        return X

    def _scaling_for(self, values: sparse.csr_array) -> Scaling | None:
        if self.normalize == "none":
            return None
        blocks, lengths, damping = np.zeros(values.shape[1]), [1.0], 1e-20
        if self.normalize == "view":
            blocks = self.view_of_column_
            lengths = [view.length for view in VIEWS]
            damping += _DAMPING_FEATURES * _sum_of_squares(values) / max(values.nnz, 1)
        return Scaling(blocks.astype(np.uint8), np.array(lengths, np.float32), np.array(damping, np.float32))

    def _trace_columns(self, width: int) -> None:
        first, *later = (mapper.column_map_ for mapper in self.mappers_.values())
        self.column_map_ = first
        for column_map in later:
            self.column_map_ = np.append(column_map, np.int32(-1))[self.column_map_]
        keys = np.flatnonzero(self.column_map_ >= 0)
        self.key_of_column_ = np.full(width, SYNSETS, np.int32)
        self.key_of_column_[self.column_map_[keys]] = keys
        self.view_of_column_ = view_numbers(self.key_of_column_).astype(np.uint8)
        self.n_concepts_ = int(np.count_nonzero(self.key_of_column_ < SYNSETS))
        if reducer := self.mappers_.get("reduce"):
            groups = reducer.column_map_[self.key_of_column_[: self.n_concepts_]]
            self.key_of_column_[: self.n_concepts_] = reducer.group_roots_[groups]


def _rarities(documents: NDArray[Any], messages: int, views: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Inverse document frequencies, or common words would use up a view's length. Headers gain nothing by it.

    Their mean over all occurrences is 1, so that the damping keeps its meaning. Shapes are all common, and
    have a mean of their own, or they would be damped away in short mail.
    """
    documents = documents.clip(1)
    rarities = 1 + np.log((messages + 1) / documents)
    groups = (IS_CONTENT + np.array([view.name == "text_shapes" for view in VIEWS], int))[views]
    means = np.bincount(groups, rarities * documents)[groups] / np.bincount(groups, documents)[groups]
    return np.where(IS_CONTENT[views], rarities / means, 1)


def _sum_of_squares(values: Any) -> float:
    if isinstance(values, Streamed):
        return float(values.documents.sum(axis=0) @ np.square(values.weights))
    return float(sum(np.square(block.data).sum() for _, block in row_blocks(values)))
