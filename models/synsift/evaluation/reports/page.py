"""One self-contained HTML page. It has no script and no link, and its policy forbids fetching anything."""

import time
from collections.abc import Iterable
from html import escape

from synsift.common.text import printable
from synsift.evaluation.comparing import misclassified
from synsift.evaluation.reports import summary
from synsift.evaluation.reports.charts import Chart, charts
from synsift.evaluation.reports.features import leading_table
from synsift.evaluation.reports.findings import findings
from synsift.evaluation.reports.plots import style
from synsift.evaluation.reports.summary import Table
from synsift.evaluation.results import Details, Evaluation

MOST_ROWS = 500


def page(evaluation: Evaluation, details: Details, number: int | None = None) -> str:
    """The report, in full detail for the numbered run or else the best."""
    run = evaluation.run(number or evaluation.best)
    title = _safe(f"Synsift evaluation of {evaluation.corpus.name}")
    created = time.strftime("%Y-%m-%d %H:%M", time.localtime(evaluation.created))
    settings = [(key, summary.shown(value)) for key, value in run.settings.items()]
    drawn = charts(evaluation, run, details.features)
    sections = [
        *(f"<p>{_safe(line)}</p>" for line in summary.describe(evaluation) + findings(evaluation)),
        _table(summary.runs_table(evaluation)) if len(evaluation.runs) > 1 else "",
        *(_section(drawn.get(name)) for name in ("ranking", "md-rs", "curve")),
        _table(summary.means_table(evaluation)),
        _table(summary.figures_table(run)),
        _section(drawn.get("confusion")),
        _table(summary.classes_table(evaluation, run)),
        _table(summary.folds_table(run)),
        _table(summary.own_table(run)),
        _section(drawn.get("roc")),
        _table(leading_table(details.features, MOST_ROWS)) if details.features else "",
        *(_section(drawn.get(name)) for name in ("fuzzy-scaled", "fuzzy")),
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
<style>{style("plots.css")}{style("page.css")}</style>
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


def _section(chart: Chart | None) -> str:
    if chart is None:
        return ""
    figures = (
        f"<figure><figcaption>{_safe(name)}</figcaption>{svg}</figure>" for name, svg in chart.plots.items()
    )
    return (
        f'<h2>{_safe(chart.title)}</h2><p class="help">{_safe(chart.explanation)}</p>'
        f'<div class="plots">{"".join(figures)}</div>'
    )
