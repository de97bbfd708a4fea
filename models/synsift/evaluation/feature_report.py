"""The fuzzy method's view of one training set, with names, beside the methods that it is compared with."""

from typing import Any

import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray
from sklearn.base import clone

from synsift.evaluation.corpora import Corpus
from synsift.evaluation.featurising import take
from synsift.evaluation.results import FeatureReport, FeatureRow, Grade, Tally
from synsift.evaluation.splits import Rows
from synsift.features import Extractor
from synsift.features.views import VIEWS
from synsift.lexicon import SYNSETS, load_lexicon
from synsift.methods.selection import fuzzy
from synsift.methods.stages.classes import ClassTotals
from synsift.settings import PipelineSettings
from synsift.training import build_pipeline

RIVALS = ("information_gain", "gini", "odds_ratio")
# For each view and rule.
MOST_WORDS_IN_A_CELL, MOST_OTHERS_IN_A_CELL = 2000, 200


def feature_report(
    run: int, pipeline: PipelineSettings, corpus: Corpus, X: Any, train: Rows
) -> FeatureReport:
    counts, y = take(X, train), corpus.labels[train]
    representation = build_pipeline(pipeline)["represent"]
    selector, representation.select = representation.select, None
    for mapper in representation.fit(counts, y).mappers_.values():
        counts = mapper.transform(counts)
    views = representation.view_of_column_
    kept = {
        name: clone(selector).set_params(method=name).fit(counts, y).column_map_ >= 0
        for name in ("fuzzy", *RIVALS)
    }
    chosen = kept.pop("fuzzy")
    totals, as_share = ClassTotals(counts, y), pipeline.selection.z == "share"
    papers = _Graded(fuzzy.grade(totals, as_share), totals, corpus)
    scaled = _Graded(fuzzy.grade_scaled(totals, as_share, views), totals, corpus)
    tallies, listed = [], np.zeros(len(views), bool)
    for number in np.unique(views).tolist():
        view = VIEWS[number]
        most = MOST_WORDS_IN_A_CELL if view.name in ("words", "concepts") else MOST_OTHERS_IN_A_CELL
        for graded in (papers, scaled):
            members = views == number
            tallies.append(
                Tally(view.name, graded is scaled, graded.cells(members), graded.cells(members & chosen))
            )
            listed[graded.best_of_cells(members, most)] = True
    columns = papers.order[listed[papers.order]]
    keys = representation.key_of_column_[columns].tolist()
    names = _names(keys, pipeline, corpus, X, train)
    grades = zip(papers.of(columns), scaled.of(columns), strict=True)
    rows = [
        FeatureRow(
            names[key], *astuple(grade), bool(chosen[column]),
            tuple(name for name in kept if kept[name][column]), VIEWS[views[column]].name, other,
        )  # type: ignore[call-arg]
        for key, column, (grade, other) in zip(keys, columns, grades, strict=True)
    ]  # fmt: skip
    return FeatureReport(
        run,
        fuzzy.BANDS,
        _labels(fuzzy.DECISIONS),
        papers.cells(np.ones_like(chosen)),
        papers.cells(chosen),
        {name: int((theirs & chosen).sum()) for name, theirs in kept.items()},
        rows,
        _labels(fuzzy.SCALED_DECISIONS),
        tallies,
    )


class _Graded:
    """The features by one rule. `order` has their columns, best first."""

    def __init__(self, grades: fuzzy.Grades, totals: ClassTotals, corpus: Corpus) -> None:
        self.order, classes = fuzzy.rank(grades)
        self._grades, self._largest = grades, grades.y.max(axis=1)
        self._class_names = [corpus.info.classes[label] for label in totals.classes]
        self._class_of = np.zeros(grades.y.shape[1], np.intp)
        self._class_of[self.order] = classes
        best = grades.at((self._class_of[self.order], self.order))
        self._cells = best.x_band * len(fuzzy.BANDS) + best.y_band

    def cells(self, among: NDArray[np.bool_]) -> list[list[int]]:
        found = np.bincount(self._cells[among[self.order]], minlength=fuzzy.DECISIONS.size)
        return found.reshape(4, 4).tolist()

    def best_of_cells(self, among: NDArray[np.bool_], most: int) -> Rows:
        wanted = among[self.order]
        cells = range(fuzzy.DECISIONS.size)
        return np.concatenate([self.order[wanted & (self._cells == cell)][:most] for cell in cells])

    def of(self, columns: Rows) -> list[Grade]:
        classes = self._class_of[columns]
        found = self._grades.at((classes, columns))
        relative = 100 * found.y / self._largest[classes].clip(1e-300)
        return [
            Grade(
                self._class_names[number], x, y, y_relative, z, fuzzy.BANDS[x_band], fuzzy.BANDS[y_band],
                fuzzy.LABELS[label],
            )
            for number, y_relative, x, y, z, x_band, y_band, label in zip(
                *(array.tolist() for array in (classes, relative, *found)), strict=True
            )
        ]  # fmt: skip


def _labels(decisions: NDArray[np.intp]) -> list[list[str]]:
    return [[fuzzy.LABELS[label] for label in row] for row in decisions.tolist()]


def _names(
    keys: list[int], pipeline: PipelineSettings, corpus: Corpus, X: Any, train: Rows
) -> dict[int, str]:
    """A hashed key is named by reading a message that has it. A group's root may be in no message."""
    hashed = take(X, train)[:, [key for key in keys if key >= SYNSETS]].tocsc()
    holders = train[hashed.indices[hashed.indptr[:-1]]]
    names = Extractor(pipeline, marks=corpus.marks, languages=corpus.languages).names(
        corpus.messages.pick(holders.tolist())
    )
    return names | {key: load_lexicon().name(key) for key in keys if key < SYNSETS}
