"""Saved evaluations by their ids, in pieces small enough to pass to a window, and as files."""

import json
from typing import NamedTuple

from synsift.admin import evaluations as saved
from synsift.admin.interface import call
from synsift.common.errors import InputError
from synsift.evaluation.comparing import Judged, judged, misclassified
from synsift.evaluation.reports import records, summary
from synsift.evaluation.reports.charts import chart_file
from synsift.evaluation.reports.features import features_table
from synsift.evaluation.reports.page import page
from synsift.evaluation.results import Evaluation, FeatureReport
from synsift.settings import Home

MOST_LISTED = 5000
REPORT_SUFFIXES = (".html", ".csv", ".json", ".jsonl", ".svg")


class CellMessages(NamedTuple):
    total: int
    listed: list[Judged]


@call("reads")
def cell_messages(home: Home, evaluation_id: str, number: int, truth: str, given: str) -> CellMessages:
    """One cell of a run's confusion matrix. Those that score most like the other class come first."""
    tested = judged(
        saved.load_evaluation(home, evaluation_id), saved.load_details(home, evaluation_id), number
    )
    found = [message for message in tested if (message.truth, message.given) == (truth, given)]
    found.sort(key=lambda message: message.score or 0, reverse=truth == "ham")
    return CellMessages(len(found), saved.titled(home, found[:MOST_LISTED]))


@call("reads")
def fuzzy_evaluations(home: Home) -> list[Evaluation]:
    """Those that have a feature report, newest first."""
    return [
        evaluation
        for evaluation in saved.saved_evaluations(home)
        if any(run.settings["selection.method"] == "fuzzy" for run in evaluation.runs)
    ]


@call("reads")
def feature_report(home: Home, evaluation_id: str) -> FeatureReport | None:
    return saved.load_details(home, evaluation_id).features


def selection_table(evaluation: Evaluation) -> summary.Table:
    """Macro F1 by method of selection, a row for each combination of the other parameters."""
    scores: dict[str, dict[str, float]] = {}
    for run in evaluation.runs:
        others = dict(run.parameters)
        if method := others.pop("selection.method", None):
            scores.setdefault(summary.name_of(others), {})[method] = run.figures.macro_f1
    methods = list(dict.fromkeys(method for row in scores.values() for method in row))
    rows = [
        (
            name,
            *(summary.percent(row[method]) if method in row else "" for method in methods),
            "all equal"
            if len(set(row.values())) == 1
            else ", ".join(m for m in row if row[m] == max(row.values())),
        )
        for name, row in scores.items()
        if len(row) > 1
    ]
    return summary.Table("Macro F1", ("Run", *(f">{method}" for method in methods), "Best"), rows)


@call("reads")
def report_file(
    home: Home, evaluation_id: str, kind: str, number: int | None = None, chart: str = ""
) -> bytes:
    """Of a kind among `REPORT_SUFFIXES`, or as CSV the run's "errors" or the fuzzy report's "features"."""
    evaluation, details = saved.load_evaluation(home, evaluation_id), saved.load_details(home, evaluation_id)
    match kind:
        case ".html":
            return page(evaluation, details, number).encode()
        case ".svg":
            run = evaluation.run(number or evaluation.best)
            return chart_file(evaluation, run, details.features, chart).encode()
        case ".json" | ".jsonl":
            runs = [records.record(evaluation, run) for run in evaluation.runs]
            return "".join(
                f"{json.dumps(value)}\n" for value in ([runs] if kind == ".json" else runs)
            ).encode()
        case ".csv":
            text = records.runs_csv(evaluation)
        case "errors":
            wrong = misclassified(evaluation, details, number or evaluation.best)
            text = records.table_csv(summary.errors_table(wrong))
        case "features" if details.features:
            text = records.table_csv(features_table(details.features))
        case "features":
            raise InputError(
                "No run of this evaluation used fuzzy selection. Try --study fuzzy or --preset fuzzy."
            )
        case _:
            raise InputError(
                f"Cannot tell what to write. End the file's name in {', '.join(REPORT_SUFFIXES)}."
            )
    return text.encode("utf-8-sig")  # Excel reads UTF-8 only after a byte-order mark.
