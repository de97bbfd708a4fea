"""Saved evaluations by their ids, in pieces small enough to pass to a window."""

from pathlib import Path
from typing import NamedTuple

from synsift.admin import evaluations as saved
from synsift.evaluation.comparing import Judged, judged
from synsift.evaluation.plans import CorpusSource, Plan
from synsift.evaluation.reports import summary
from synsift.evaluation.results import Evaluation, FeatureReport
from synsift.progress import Progress, silent
from synsift.settings import Home

MOST_LISTED = 5000


class CellMessages(NamedTuple):
    total: int
    listed: list[Judged]


def evaluate_and_save(home: Home, source: CorpusSource, plan: Plan, progress: Progress = silent) -> str:
    return saved.run_evaluation(home, source, plan, progress)[0].id


def cell_messages(home: Home, evaluation_id: str, number: int, truth: str, given: str) -> CellMessages:
    """One cell of a run's confusion matrix. Those that score most like the other class come first."""
    tested = judged(
        saved.load_evaluation(home, evaluation_id), saved.load_details(home, evaluation_id), number
    )
    found = [message for message in tested if (message.truth, message.given) == (truth, given)]
    found.sort(key=lambda message: message.score or 0, reverse=truth == "ham")
    return CellMessages(len(found), saved.titled(home, found[:MOST_LISTED]))


def export_report(home: Home, evaluation_id: str, number: int, path: Path) -> None:
    details = saved.load_details(home, evaluation_id)
    saved.export_report(saved.load_evaluation(home, evaluation_id), details, path, number)


def fuzzy_evaluations(home: Home) -> list[Evaluation]:
    """Those that have a feature report, newest first."""
    return [
        evaluation
        for evaluation in saved.saved_evaluations(home)
        if any(run.settings["selection.method"] == "fuzzy" for run in evaluation.runs)
    ]


def feature_report(home: Home, evaluation_id: str) -> FeatureReport | None:
    return saved.load_details(home, evaluation_id).features


def export_features(home: Home, evaluation_id: str, path: Path) -> None:
    saved.export_features(saved.load_details(home, evaluation_id), path)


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
