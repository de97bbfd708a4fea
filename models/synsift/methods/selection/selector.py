"""The stage that keeps the best terms. Ties go to the lower column; an unseen term is never kept."""

import math
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from synsift.methods.selection import fuzzy, scores
from synsift.methods.stages import ColumnMapper
from synsift.methods.stages.classes import ClassTotals
from synsift.settings import PipelineSettings
from synsift.settings.selection import SelectionMethod, SelectionSettings


class TermSelector(ColumnMapper):
    """Keeps `count` terms, or at 0 a `share` of those seen; with `per_class`, that many for each class."""

    def __init__(
        self,
        method: SelectionMethod = "fuzzy",
        share: float = 0.25,
        count: int = 0,
        per_class: bool = False,
        z: Literal["count", "share"] = "count",
    ) -> None:
        self.method = method
        self.share = share
        self.count = count
        self.per_class = per_class
        self.z = z

    def fit(self, X: Any, y: Any) -> Self:
        totals = ClassTotals(X, y)
        seen = totals.documents.sum(axis=0) > 0
        # Rounded first, because 0.07 * 100 is a little over 7.
        wanted = self.count or math.ceil(round(self.share * int(seen.sum()), 6))
        kept = np.zeros_like(seen)
        for ranking in self._class_rankings(totals) if self.per_class else [self._ranking(totals)]:
            kept[ranking[seen[ranking]][:wanted]] = True
        self._keep(kept)
        return self

    def _ranking(self, totals: ClassTotals) -> NDArray[np.intp]:
        if self.method == "fuzzy":
            return fuzzy.rank(fuzzy.grade(totals, self.z == "share"))[0]
        return np.argsort(-scores.overall_scores(totals, self.method), kind="stable")

    def _class_rankings(self, totals: ClassTotals) -> list[NDArray[np.intp]]:
        if self.method == "fuzzy":
            orders = np.lexsort(fuzzy.grade(totals, self.z == "share").sort_keys)
        else:
            orders = np.argsort(-scores.class_scores(totals, self.method), kind="stable")
        allowed = scores.candidates(totals, self.method)
        return [order[own[order]] for order, own in zip(orders, allowed, strict=True)]


def build_selector(pipeline: PipelineSettings) -> TermSelector | None:
    chosen = pipeline.selection
    return None if chosen.method == "none" else _selector(chosen.method, chosen)


def fuzzy_report(X: Any, y: Any, selection: SelectionSettings) -> fuzzy.FuzzyReport:
    """How the fuzzy method grades the counts in `X`, and what it keeps at these settings' sizes."""
    totals = ClassTotals(X, y)
    grades = fuzzy.grade(totals, selection.z == "share")
    terms, classes = fuzzy.rank(grades)
    chosen = _selector("fuzzy", selection).fit(X, y).column_map_ >= 0
    return fuzzy.FuzzyReport(terms, totals.classes[classes], grades.at((classes, terms)), chosen[terms])


def _selector(method: SelectionMethod, sizes: SelectionSettings) -> TermSelector:
    return TermSelector(method, sizes.share, sizes.count, sizes.per_class, sizes.z)
