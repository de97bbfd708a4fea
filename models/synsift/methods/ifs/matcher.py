"""Matches documents with class patterns, in time proportional to their own terms. Needs numpy alone.

An absent term still has a membership, but one that is the same in every document. So each of a measure's
means is worked out once for the empty document, and corrected for the terms that a document has.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from synsift.methods.arithmetic import ratio
from synsift.methods.ifs.kernels import Floats, FuzzySet, Pair
from synsift.methods.ifs.measures import MEASURES
from synsift.settings.ifs import IfsSettings

Indices = NDArray[np.integer[Any]]

# Small enough for a kernel's temporary arrays to stay in the processor's cache.
_ENTRIES_AT_ONCE = 16_384


class Patterns(NamedTuple):
    """All that is learned. It serves every measure, r and r*."""

    mean: Floats
    # 1 over the standard deviation, or 0 for a term that never varied.
    scale: Floats
    # Classes by terms: the mean of `degrees` over the class's documents.
    centres: Floats
    # They sum to 1. A term that never varied has none.
    weights: Floats


def degrees(values: Any, mean: Floats, scale: Floats) -> Floats:
    """The sigmoid of the z-score. Membership is r times this, and non-membership r* times the rest."""
    return np.asarray(0.5 + 0.5 * np.tanh((values - mean) * scale / 2))


class Matcher:
    """Documents are the three arrays of a CSR matrix, with no column twice in a row."""

    def __init__(self, patterns: Patterns, settings: IfsSettings) -> None:
        self._measure = MEASURES[settings.measure]
        if self._measure.by_maximum:
            patterns = patterns._replace(weights=ratio(patterns.weights, patterns.weights.max(), 0))
        self.patterns, self.settings = patterns, settings
        self.terms = max(int(np.count_nonzero(patterns.weights)), 1)
        self._absent = self._weighted(np.arange(len(patterns.mean)), 0.0)
        if self._measure.by_maximum:
            order = np.argsort(-self._absent, kind="stable")
            self._ranks = np.argsort(order)
            self._descending = np.pad(np.take_along_axis(self._absent, order, -1), ((0, 0), (0, 0), (0, 1)))
        self.empty_means: Floats = self._absent.sum(axis=-1, keepdims=True)

    def dissimilarities(
        self, indptr: Indices, columns: Indices, values: NDArray[Any], exact: bool = False
    ) -> Floats:
        """Documents by classes; the smallest wins. With `exact`, always the distance or 1 - similarity."""
        finish = self._measure.dissimilarity if exact else self._measure.ranking
        blocks = [
            finish(self._means(*block), self.terms, self.settings)
            for block in _blocks(indptr, columns, values)
        ]
        return np.hstack([np.empty((len(self.patterns.centres), 0)), *blocks]).T

    def margins(self, indptr: Indices, columns: Indices, values: NDArray[Any]) -> Floats:
        """How much nearer each document is to the second of two classes."""
        first, second = self.dissimilarities(indptr, columns, values).T
        return np.asarray(first - second)

    def contributions(self, columns: Indices, values: NDArray[Any]) -> Floats:
        """How far one document's margin would fall without each of its terms."""
        means = self._means(np.array([0, len(columns)]), columns, values)
        if self._measure.by_maximum:
            present = self._weighted(columns, values)
            runner_up = np.where(present < means, present, 0).max(axis=-1, keepdims=True, initial=0)
            runner_up = np.maximum(runner_up, self._largest_absent(np.array([0, len(columns)]), columns))
            alone = (present == means) & ((present == means).sum(axis=-1, keepdims=True) == 1)
            without = np.maximum(np.where(alone, runner_up, means), self._absent[..., columns])
        else:
            without = means - self.changes(columns, values)
        whole, rest = (self._measure.ranking(part, self.terms, self.settings) for part in (means, without))
        first, second = whole - rest
        return np.asarray(first - second)

    def changes(self, columns: Indices, values: NDArray[Any]) -> Floats:
        """Means by classes by entries: what each entry adds to the empty document's means."""
        changes = self._once.take(columns, axis=-1)
        if len(other := np.flatnonzero(values != 1)):
            columns = columns[other]
            changes[..., other] = self._weighted(columns, values[other]) - self._absent.take(columns, axis=-1)
        return changes

    @cached_property
    def _once(self) -> Floats:
        """The changes for a value of 1, which most counts are and all binary values."""
        return self._weighted(np.arange(len(self.patterns.mean)), 1.0) - self._absent

    def _means(self, indptr: Indices, columns: Indices, values: NDArray[Any]) -> Floats:
        """Means by classes by documents."""
        if self._measure.by_maximum:
            present = _reduce_rows(np.maximum, self._weighted(columns, values), indptr)
            return np.asarray(np.maximum(present, self._largest_absent(indptr, columns)))
        return np.asarray(self.empty_means + _reduce_rows(np.add, self.changes(columns, values), indptr))

    def _largest_absent(self, indptr: Indices, columns: Indices) -> Floats:
        """The value at the first rank that a document does not hold."""
        rows = np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))
        offsets = rows * len(self.patterns.mean)
        ranks = np.sort(self._ranks[..., columns] + offsets) - offsets
        unbroken = (ranks == np.arange(len(columns)) - indptr[rows]).astype(np.intp)
        return np.take_along_axis(self._descending, _reduce_rows(np.add, unbroken, indptr), -1)

    def _weighted(self, columns: Indices, values: Any) -> Floats:
        mean, scale, centres, weights = (array.take(columns, axis=-1) for array in self.patterns)
        r, r_star = self.settings.r, self.settings.r_star
        document, classes = (
            FuzzySet(r * s, r_star * (1 - s)) for s in (degrees(values, mean, scale), centres)
        )
        return np.asarray(np.array(self._measure.kernel(Pair(document, classes), self.settings)) * weights)


def confidence(dissimilarities: Floats) -> Floats:
    """Each document's Degree of Confidence: how far behind the winner the other classes are, in all."""
    return np.asarray((dissimilarities - dissimilarities.min(axis=1, keepdims=True)).sum(axis=1))


def _blocks(
    indptr: Indices, columns: Indices, values: NDArray[Any]
) -> Iterator[tuple[Indices, Indices, NDArray[Any]]]:
    first = 0
    while first < len(indptr) - 1:
        last = max(int(np.searchsorted(indptr, indptr[first] + _ENTRIES_AT_ONCE, "right")) - 1, first + 1)
        entries = slice(indptr[first], indptr[last])
        yield indptr[first : last + 1] - indptr[first], columns[entries], values[entries]
        first = last


def _reduce_rows(operation: np.ufunc, entries: NDArray[Any], indptr: Indices) -> NDArray[Any]:
    """Along the last axis, with 0 for an empty row."""
    filled = indptr[1:] > indptr[:-1]
    reduced = np.zeros((*entries.shape[:-1], len(filled)), entries.dtype)
    reduced[..., filled] = operation.reduceat(entries, indptr[:-1][filled], axis=-1)
    return reduced
