"""One self-contained HTML page. It has no script and no link, and its policy forbids fetching anything."""

import math
import time
from collections.abc import Iterable
from html import escape
from importlib import resources

from synsift.common.text import printable
from synsift.evaluation.comparing import misclassified, ranked
from synsift.evaluation.reports import summary
from synsift.evaluation.reports.plots import Axis, Cell, grid_plot, line_plot
from synsift.evaluation.reports.summary import Table
from synsift.evaluation.results import Details, Evaluation, FeatureReport, Run

MOST_ROWS = 500
MOST_CLASSES_PLOTTED = 40


def page(evaluation: Evaluation, details: Details, number: int | None = None) -> str:
    """The report, in full detail for the numbered run or else the best."""
    run = evaluation.run(number or evaluation.best)
    title = _safe(f"Synsift evaluation of {evaluation.corpus.name}")
    created = time.strftime("%Y-%m-%d %H:%M", time.localtime(evaluation.created))
    settings = [(key, summary.shown(value)) for key, value in run.settings.items()]
    sections = [
        *(f"<p>{_safe(line)}</p>" for line in summary.describe(evaluation) + summary.findings(evaluation)),
        _table(summary.runs_table(evaluation)) if len(evaluation.runs) > 1 else "",
        _table(summary.figures_table(run)),
        _confusion(evaluation, run),
        _roc(evaluation, run),
        _learning_curves(evaluation),
        _heat_maps(evaluation),
        _table(summary.means_table(evaluation)),
        _features(details.features) if details.features else "",
        _table(summary.errors_table(misclassified(evaluation, details, run.number), MOST_ROWS)),
        _table(summary.left_out_table(evaluation)),
        _table(Table(f"Settings of run {run.number}", ("Setting", "Value"), settings)),
    ]
    body = "\n".join(filter(None, sections))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{resources.files("synsift.evaluation.reports").joinpath("page.css").read_text()}</style>
</head>
<body>
<h1>{title}</h1>
{body}
<footer>{_safe(f"Evaluation {evaluation.id}, {created}, Synsift {evaluation.version}.")}</footer>
</body>
</html>
"""


def _safe(text: str) -> str:
    return escape(printable(text))


def _table(table: Table) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        kinds = (' class="number"' * column.startswith(">") for column in table.columns)
        return (
            f"<tr>{''.join(f'<{tag}{k}>{_safe(c)}</{tag}>' for k, c in zip(kinds, cells, strict=True))}</tr>"
        )

    if not table.rows:
        return ""
    head = row("th", (column.removeprefix(">") for column in table.columns))
    body = "\n".join(row("td", cells) for cells in table.rows)
    return (
        f'<h2>{_safe(table.title)}</h2><div class="scroll" tabindex="0"><table>{head}\n{body}</table></div>'
    )


def _section(title: str, explanation: str, plots: dict[str, str]) -> str:
    figures = (f"<figure><figcaption>{_safe(name)}</figcaption>{svg}</figure>" for name, svg in plots.items())
    return (
        f'<h2>{_safe(title)}</h2><p class="help">{_safe(explanation)}</p>'
        f'<div class="plots">{"".join(figures)}</div>'
    )


def _share(value: float) -> str:
    return f"{100 * value:.3g}%"


def _least_share(messages: int) -> float:
    """A power of ten below one message's share, at which a logarithmic axis can show none."""
    return 10.0 ** -math.ceil(math.log10(2 * max(messages, 1)))


def _confusion(evaluation: Evaluation, run: Run) -> str:
    classes = evaluation.corpus.classes
    if len(classes) > MOST_CLASSES_PLOTTED:
        return ""
    cells = [
        [
            Cell([f"{count:,}"], (count / max(sum(row), 1)) ** 0.4, i != j and count > 0)
            for j, count in enumerate(row)
        ]
        for i, row in enumerate(run.confusion)
    ]
    plot = grid_plot("Confusion matrix", [f"is {name}" for name in classes], classes, cells)
    return _section(f"Confusion matrix of run {run.number}", "A column for each class given.", {"": plot})


def _roc(evaluation: Evaluation, chosen: Run) -> str:
    runs = [run for run in (chosen, *ranked(evaluation.runs)) if run.roc]
    if not runs:
        return ""
    lines = {f"{run.number}: {run.name}": [(x, 1 - y) for x, y in run.roc] for run in runs}
    x = Axis("Ham flagged", _least_share(chosen.figures.ham or 0), 1, _share)
    y = Axis("Spam missed", 1, _least_share(chosen.figures.spam or 0), _share)
    explanation = "Every threshold, on logarithmic axes whose last mark stands for none. Top left is best."
    return _section("ROC", explanation, {"": line_plot(lines, x, y)})


def _learning_curves(evaluation: Evaluation) -> str:
    lines = {
        name: [(run.figures.trained_on, 1 - run.figures.accuracy) for run in runs]
        for name, runs in summary.learning_curves(evaluation).items()
    }
    if not lines:
        return ""
    sizes, errors = zip(*(point for line in lines.values() for point in line), strict=True)
    least = max(min(errors), 0.5 / evaluation.runs[0].figures.tested_on)
    x = Axis("Training messages", min(sizes) / 1.3, max(sizes) * 1.3, "{:,.0f}".format)
    y = Axis("Errors", least / 2, min(1, max(*errors, least) * 2), _share)
    explanation = "The classifier's errors on one test set, as its training set grows."
    return _section("Learning curve", explanation, {"": line_plot(lines, x, y, dots=True)})


def _heat_maps(evaluation: Evaluation) -> str:
    plots = {}
    for title, mds, rss, runs in summary.heat_maps(evaluation):
        kappas = [run.figures.kappa for run in runs.values()]
        low, span = min(kappas), max(kappas) - min(kappas) or 1
        cells = [
            [
                Cell(
                    [f"{f.kappa:.4f}", f"−{1 - f.features_after / max(f.features_before, 1):.1%}"],
                    (f.kappa - low) / span,
                )
                for f in (runs[md, rs].figures for rs in rss)
            ]
            for md in mds
        ]
        plots[title] = grid_plot(
            "Kappa by MD and RS", [f"MD {md}" for md in mds], [f"RS {rs}" for rs in rss], cells
        )
    explanation = (
        "Kappa, and the change in the number of features. The strongest shade is a map's best kappa."
    )
    return _section("MD × RS", explanation, plots) if plots else ""


def _features(report: FeatureReport) -> str:
    order = range(len(report.bands))[::-1]
    most = math.log1p(max(map(max, report.counts))) or 1
    cells = [
        [
            Cell(
                [report.labels[x][y], f"{report.chosen[x][y]:,} of {report.counts[x][y]:,}"],
                math.log1p(report.counts[x][y]) / most,
            )
            for y in order
        ]
        for x in order
    ]
    rows, columns = ([f"{axis} {report.bands[band]}" for band in order] for axis in "XY")
    shared = ", ".join(f"{method} {count:,}" for method, count in report.overlap.items())
    explanation = (
        f"Each cell's label, and its features chosen. Of those, other methods also choose: {shared}."
    )
    plot = grid_plot("Fuzzy decision matrix", rows, columns, cells)
    section = _section(f"Fuzzy decision matrix of run {report.run}", explanation, {"": plot})
    return section + _table(summary.features_table(report, MOST_ROWS))
