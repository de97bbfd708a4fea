"""Choosing r, r* and a measure's parameters by cross-validation within the training documents.

Only what can change a measure's decisions is tried. In 39 of the 62, the gaps in membership and
non-membership are r and -r* times one number, so that r, r*, a, b, c, u and v all give the same order.
"""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from msgspec.structs import replace
from scipy import sparse
from sklearn.model_selection import StratifiedKFold

from synsift.methods.ifs.kernels import Floats
from synsift.methods.ifs.matcher import Indices, Matcher, Patterns
from synsift.methods.ifs.measures import MEASURES
from synsift.methods.ifs.patterns import learn_patterns
from synsift.settings.ifs import INFINITE_LAMBDA, IfsSettings, MeasureName

# Successive halving: how many of a measure's candidates are left after each fold.
SURVIVORS = (6, 3, 1)
FOLDS = len(SURVIVORS)
_R = (0.1, 0.325, 0.55, 0.775, 1.0)
GRID: dict[str, list[dict[str, float]]] = {
    "r": [{"r": r, "r_star": r_star} for r in _R for r_star in _R],
    "p": [{"p": p} for p in (1.0, 2.0, 3.0, 5.0, 7.0)],
    "alpha": [{"alpha": alpha} for alpha in (1.0, 2.0, 4.0, 6.0)],
    "lam": [{"lam": lam} for lam in (0.0, 1.0, INFINITE_LAMBDA)],
}


def best_settings(
    X: Any, y: Any, start: IfsSettings, measures: Iterable[MeasureName], seed: int = 0
) -> dict[MeasureName, IfsSettings]:
    """For each measure, `start` with the parameters that gave the best macro F1, and `search` off.

    `start` wins ties, and stands where a class is too small to validate on. Measures share the folds'
    patterns, and those with one kernel share its sums, so asking for many at once is far cheaper.
    """
    X = sparse.csr_array(X)
    _, labels, sizes = np.unique(y, return_inverse=True, return_counts=True)
    trials = {name: _candidates(replace(start, measure=name, search=False)) for name in measures}
    if sizes.min() < FOLDS or all(len(candidates) == 1 for candidates in trials.values()):
        return {name: candidates[0] for name, candidates in trials.items()}
    scores: dict[IfsSettings, float] = defaultdict(float)
    splits = StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(X, labels)
    for (train, test), survivors in zip(splits, SURVIVORS, strict=True):
        fold = _Fold(learn_patterns(X[train], labels[train], start.weights), X[test])
        families: dict[object, list[IfsSettings]] = defaultdict(list)
        for name, candidates in trials.items():
            for candidate in candidates if len(candidates) > 1 else []:
                families[MEASURES[name].kernel, replace(candidate, measure=start.measure)].append(candidate)
        for family in families.values():
            for candidate, predicted in zip(family, fold.predict(family), strict=True):
                scores[candidate] += _macro_f1(labels[test], predicted, len(sizes))
        trials = {
            name: heapq.nlargest(survivors, tried, scores.__getitem__) for name, tried in trials.items()
        }
    return {name: best for name, (best,) in trials.items()}


def _candidates(start: IfsSettings) -> list[IfsSettings]:
    points = itertools.product(*(GRID[name] for name in MEASURES[start.measure].tunable))
    changes = ({key: value for part in point for key, value in part.items()} for point in points)
    return list(dict.fromkeys([start, *(replace(start, **change) for change in changes)]))


class _Fold:
    """Held-out documents, as the distinct (term, value) entries that they are made of.

    Counts repeat, so a kernel has to be worked out for far fewer entries than the documents hold.
    """

    def __init__(self, patterns: Patterns, X: sparse.csr_array) -> None:
        self._patterns = patterns
        entries, entry_of = np.unique(X.indices + 1j * X.data.astype(np.float64), return_inverse=True)
        self._columns, self._values = entries.real.astype(np.intp), entries.imag
        self._holdings = sparse.csr_array((np.ones(X.nnz), entry_of, X.indptr), (X.shape[0], len(entries)))

    def predict(self, family: list[IfsSettings]) -> list[Indices]:
        """For settings that differ only in their measure's closed form."""
        matcher = Matcher(self._patterns, family[0])
        changes = matcher.changes(self._columns, self._values)
        corrections: Floats = self._holdings @ np.concatenate(changes).T
        means = matcher.empty_means + corrections.T.reshape(*changes.shape[:2], -1)
        return [MEASURES[one.measure].ranking(means, matcher.terms, one).argmin(axis=0) for one in family]


def _macro_f1(truth: Indices, predicted: Indices, classes: int) -> float:
    """scikit-learn's checks its input for longer than a candidate takes to score."""
    correct = np.bincount(truth[truth == predicted], minlength=classes)
    return float(np.mean(2 * correct / (np.bincount(truth) + np.bincount(predicted, minlength=classes))))
