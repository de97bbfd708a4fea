"""Runs as flat records, for JSON lines and CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from synsift.common.text import printable
from synsift.evaluation.reports.summary import Table, shown
from synsift.evaluation.results import Evaluation, Run


def record(evaluation: Evaluation, run: Run) -> dict[str, Any]:
    """A run with all that is needed to repeat it, and its figures at the top level."""
    corpus = evaluation.corpus
    return msgspec.to_builtins(  # type: ignore[no-any-return]
        {
            "evaluation": evaluation.id,
            "run": run.number,
            "name": run.name,
            "leaks": run.leaks,
            **msgspec.structs.asdict(run.figures),
            "best": run.number == evaluation.best,
            "recommended": run.number == evaluation.recommended,
            "p_against_best": run.against_best and run.against_best.p_value,
            "corpus": corpus.name,
            "fingerprint": corpus.fingerprint,
            "messages": sum(corpus.sizes),
            "duplicates": corpus.duplicates,
            "unreadable": len(corpus.unreadable),
            "protocol": evaluation.plan.protocol,
            "calibrated": evaluation.plan.calibrated,
            "seed": evaluation.plan.seed,
            "classes": dict(zip(corpus.classes, corpus.sizes, strict=True)),
            "confusion": run.confusion,
            "parameters": run.parameters,
            "settings": run.settings,
        }
    )


def runs_csv(evaluation: Evaluation) -> str:
    """A row for each run, with a column for each figure, parameter and setting."""
    rows = []
    for run in evaluation.runs:
        row: dict[str, Any] = {}
        for name, value in record(evaluation, run).items():
            if name.endswith("_interval"):
                row[f"{name}_low"], row[f"{name}_high"] = value or (None, None)
            elif name in ("parameters", "settings"):
                row |= {
                    key: shown(item) if isinstance(item, list | tuple) else item
                    for key, item in value.items()
                }
            elif name not in ("classes", "confusion"):
                row[name] = value
        rows.append(row)
    columns = list(dict.fromkeys(name for row in rows for name in row))
    return _csv([columns, *([row.get(name) for name in columns] for row in rows)])


def table_csv(table: Table) -> str:
    """A table of `summary`, whose number columns stay numbers."""
    is_number = [column.startswith(">") for column in table.columns]
    rows = (
        [float(cell) if number and cell else cell for cell, number in zip(row, is_number, strict=True)]
        for row in table.rows
    )
    return _csv([[column.removeprefix(">") for column in table.columns], *rows])


def _csv(rows: Iterable[Sequence[Any]]) -> str:
    out = io.StringIO()
    # Texts are always quoted: a spreadsheet that splits at semicolons must not find a formula after one.
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return out.getvalue()


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that opens with one of these as a formula, unless an apostrophe leads."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text
