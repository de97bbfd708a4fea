"""The fuzzy method's view of one training set, with names, beside the methods that it is compared with."""

from typing import Any

import numpy as np
from sklearn.base import clone

from synsift.evaluation.corpora import Corpus
from synsift.evaluation.featurising import take
from synsift.evaluation.results import FeatureReport, FeatureRow
from synsift.evaluation.splits import Rows
from synsift.features import Extractor
from synsift.lexicon import SYNSETS, load_lexicon
from synsift.methods.stages.classes import ClassTotals
from synsift.selection import BANDS, DECISIONS, LABELS, fuzzy_report
from synsift.settings import PipelineSettings
from synsift.training import build_pipeline

RIVALS = ("information_gain", "gini", "odds_ratio")
MOST_ROWS_IN_A_CELL = 2000


def feature_report(
    run: int, pipeline: PipelineSettings, corpus: Corpus, X: Any, train: Rows
) -> FeatureReport:
    counts, y = take(X, train), corpus.labels[train]
    representation = build_pipeline(pipeline)["represent"]
    selector, representation.select = representation.select, None
    for mapper in representation.fit(counts, y).mappers_.values():
        counts = mapper.transform(counts)
    report = fuzzy_report(counts, y, pipeline.selection)
    rivals = {
        name: clone(selector).set_params(method=name).fit(counts, y).column_map_ >= 0 for name in RIVALS
    }
    totals = ClassTotals(counts, y)
    largest = dict(
        zip(
            totals.classes.tolist(),
            totals.occurrences.max(axis=1) / totals.occurrences.sum(axis=1).clip(1),
            strict=True,
        )
    )
    rows = [
        row
        for cell in np.ndindex(4, 4)
        for row in report.rows(limit=MOST_ROWS_IN_A_CELL, cell=(cell[0], cell[1]))
    ]
    place = {column: rank for rank, column in enumerate(report.columns.tolist())}
    rows.sort(key=lambda row: place[row.column])
    keys = representation.key_of_column_[[row.column for row in rows]].tolist()
    names = _names(keys, pipeline, corpus, X, train)
    return FeatureReport(
        run,
        BANDS,
        [[LABELS[label] for label in row] for row in DECISIONS.tolist()],
        report.cells().tolist(),
        report.cells(chosen_only=True).tolist(),
        {name: int(kept[report.columns[report.chosen]].sum()) for name, kept in rivals.items()},
        [
            FeatureRow(
                names[key], corpus.info.classes[row.class_], row.x, row.y, float(row.y / largest[row.class_]),
                row.z, row.x_band, row.y_band, row.label, row.chosen,
                tuple(name for name, kept in rivals.items() if kept[row.column]),
            )
            for key, row in zip(keys, rows, strict=True)
        ],
    )  # fmt: skip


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
