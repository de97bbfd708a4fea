"""An evaluation's charts by name, for the page and as files of their own."""

import math
from typing import NamedTuple

from synsift.common.errors import InputError
from synsift.evaluation.comparing import ranked
from synsift.evaluation.reports import features, summary
from synsift.evaluation.reports.plots import Axis, Cell, dot_plot, grid_plot, line_plot, standalone
from synsift.evaluation.results import Evaluation, FeatureReport, Run

NAMES = ("md-rs", "curve", "ranking", "roc", "confusion", "fuzzy-scaled", "fuzzy")
MOST_CLASSES_PLOTTED = 40
MOST_RANKED = 64


class Chart(NamedTuple):
    title: str
    explanation: str
    plots: dict[str, str]
    """SVG by caption. The first is the one that has the chosen run."""


def charts(evaluation: Evaluation, run: Run, report: FeatureReport | None = None) -> dict[str, Chart]:
    """Those that the runs allow, the most telling first."""
    drawn = (
        _heat_maps(evaluation, run),
        _learning_curves(evaluation),
        _ranking(evaluation),
        _roc(evaluation, run),
        _confusion(evaluation, run),
        _scaled_matrix(report) if report and report.tallies else None,
        _papers_matrix(report) if report else None,
    )
    return {name: chart for name, chart in zip(NAMES, drawn, strict=True) if chart}


def chart_file(evaluation: Evaluation, run: Run, report: FeatureReport | None, name: str) -> str:
    """Without a name, the first."""
    drawn = charts(evaluation, run, report)
    if (name := name or next(iter(drawn), "confusion")) not in drawn:
        raise InputError(f"This evaluation has no chart {name}. It has {', '.join(drawn) or 'none'}.")
    return standalone(next(iter(drawn[name].plots.values())))


def roc_axes(run: Run) -> tuple[Axis, Axis]:
    """Good filters differ in the corner, so both are logarithmic. Top left is best."""

    def down_to_none(title: str, messages: int | None) -> Axis:
        # A power of ten below one message's share stands for none.
        least = 10.0 ** -math.ceil(math.log10(2 * (messages or 1)))
        return Axis(title, least, 1, lambda share: _share(share) if share > 1.5 * least else "0", (1,))

    missed = down_to_none("Spam missed", run.figures.spam)
    return down_to_none("Ham flagged", run.figures.ham), missed._replace(start=1, end=missed.start)


def accuracies(evaluation: Evaluation) -> list[Run]:
    """The runs that faced the best one's test, most accurate first."""
    rivals = [run for run in evaluation.runs if run.against_best or run.number == evaluation.best]
    return sorted(rivals, key=lambda run: (run.leaks, -run.figures.accuracy))[:MOST_RANKED]


def _share(value: float) -> str:
    return f"{100 * value:.3g}%"


def _ranking(evaluation: Evaluation) -> Chart | None:
    runs = accuracies(evaluation)
    if len(runs) < 2:
        return None
    name, share = summary.majority(evaluation, runs[0])
    bars = [(run.name, run.figures.accuracy, run.figures.accuracy_interval) for run in runs]
    plot = dot_plot("Accuracy of each run", bars, share, f"always {name[:28]}")
    title = "Accuracy" + f" of the best {len(runs)} runs" * (len(runs) < len(evaluation.runs))
    return Chart(
        title, "With 95% intervals, and the accuracy of always giving the commonest class.", {"": plot}
    )


def _confusion(evaluation: Evaluation, run: Run) -> Chart | None:
    classes = evaluation.corpus.classes
    if len(classes) > MOST_CLASSES_PLOTTED:
        return None
    cells = [
        [
            Cell([f"{count:,}"], (count / max(sum(row), 1)) ** 0.4, i != j and count > 0)
            for j, count in enumerate(row)
        ]
        for i, row in enumerate(run.confusion)
    ]
    plot = grid_plot("Confusion matrix", [f"is {name}" for name in classes], classes, cells)
    return Chart(f"Confusion matrix of run {run.number}", "A column for each class given.", {"": plot})


def _roc(evaluation: Evaluation, chosen: Run) -> Chart | None:
    runs = [run for run in (chosen, *ranked(evaluation.runs)) if run.roc]
    lines = {f"{run.number}: {run.name}": [(x, 1 - y) for x, y in run.roc] for run in runs}
    explanation = "Every threshold, on logarithmic axes. Top left is best."
    return Chart("ROC", explanation, {"": line_plot(lines, *roc_axes(chosen))}) if lines else None


def _learning_curves(evaluation: Evaluation) -> Chart | None:
    lines = {
        name: [(run.figures.trained_on, 1 - run.figures.accuracy) for run in runs]
        for name, runs in summary.learning_curves(evaluation).items()
    }
    if not lines:
        return None
    sizes, errors = zip(*(point for line in lines.values() for point in line), strict=True)
    least = max(min(errors), 0.5 / evaluation.runs[0].figures.tested_on)
    x = Axis("Training messages", min(sizes) / 1.3, max(sizes) * 1.3, "{:,.0f}".format)
    y = Axis("Errors", least / 2, min(1, max(*errors, least) * 2), _share)
    explanation = "Wrong verdicts on one test set, as the training set grows."
    return Chart("Learning curve", explanation, {"": line_plot(lines, x, y, dots=True)})


def _heat_maps(evaluation: Evaluation, chosen: Run) -> Chart | None:
    maps = sorted(summary.heat_maps(evaluation), key=lambda found: chosen not in found.runs.values())
    explanation = (
        "Kappa, and the change in the number of features. The strongest shade is a map's best kappa."
    )
    return Chart("MD × RS", explanation, {found.title: _heat_map(found) for found in maps}) if maps else None


def _heat_map(found: summary.HeatMap) -> str:
    def cell(run: Run | None) -> Cell:
        if run is None:
            return Cell([""], 0)
        figures = run.figures
        fewer = 1 - figures.features_after / max(figures.features_before, 1)
        return Cell([f"{figures.kappa:.4f}", f"−{fewer:.1%}" if fewer else "all"], found.shade(run))

    rows = found.rows()
    cells = [list(map(cell, runs)) for runs in rows.values()]
    return grid_plot("Kappa by MD and RS", list(rows), [f"RS {rs}" for rs in found.rss], cells)


def _scaled_matrix(report: FeatureReport) -> Chart:
    title = f"{features.kinds_in(report)[0]} by scaled label"
    return Chart(title, features.SCALED_RULE, {"": _decision_plot(title, features.opening(report))})


def _papers_matrix(report: FeatureReport) -> Chart:
    shared = ", ".join(f"{method} {count:,}" for method, count in report.overlap.items())
    return Chart(
        f"The paper's decision matrix in run {report.run}",
        f"{features.PAPERS_RULE} Of the chosen features, other methods also choose: {shared}.",
        {"": _decision_plot("Fuzzy decision matrix", report)},
    )


def _decision_plot(title: str, report: FeatureReport) -> str:
    order = range(len(report.bands))[::-1]
    most = math.log1p(max(map(max, report.counts))) or 1
    cells = [
        [
            Cell(
                [report.labels[x][y], f"{report.chosen[x][y]:,} of {report.counts[x][y]:,} chosen"],
                math.log1p(report.counts[x][y]) / most,
            )
            for y in order
        ]
        for x in order
    ]
    rows, columns = ([f"{axis} {features.BANDS[report.bands[band]]}" for band in order] for axis in "XY")
    return grid_plot(title, rows, columns, cells)
