"""Runs as flat records, for JSON lines and CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from statistics import stdev
from typing import Any

import msgspec

from synsift.common.text import printable
from synsift.evaluation.agreement import by_class
from synsift.evaluation.reports.summary import Table, fold_values, searched, shown
from synsift.evaluation.results import Evaluation, Run

_OF_A_CLASS = ("precision", "recall", "f1")
_OF_PROTOCOL = {
    **dict.fromkeys(("split", "time", "curve"), ("test_share",)),
    "replay": ("feedback_delay", "feedback_share", "rebuild_every"),
}


def record(evaluation: Evaluation, run: Run) -> dict[str, Any]:
    """A run with all that is needed to repeat it, and its figures at the top level."""
    corpus, plan = evaluation.corpus, evaluation.plan
    # What was saved in format 1 may have been quoted, so its keys keep the values that they had.
    as_saved = run.own if evaluation.format == 1 else {}
    return msgspec.to_builtins(  # type: ignore[no-any-return]
        {
            "evaluation": evaluation.id,
            "run": run.number,
            "name": run.name,
            "leaks": run.leaks,
            **msgspec.structs.asdict(run.figures),
            **as_saved,
            "accuracy_at": "threshold" if plan.calibrated and not as_saved else "own decision",
            "threshold": run.settings["verdict.threshold"] if plan.calibrated else None,
            "best": run.number == evaluation.best,
            "recommended": run.number == evaluation.recommended,
            "p_against_best": run.against_best and run.against_best.p_value,
            "corpus": corpus.name,
            "fingerprint": corpus.fingerprint,
            "columns": "; ".join(corpus.columns),
            "messages": sum(corpus.sizes),
            "duplicates": corpus.duplicates,
            "unreadable": len(corpus.unreadable),
            "protocol": evaluation.plan.protocol,
            "calibrated": evaluation.plan.calibrated,
            "seed": evaluation.plan.seed,
            "classes": dict(zip(corpus.classes, corpus.sizes, strict=True)),
            "confusion": run.confusion,
            "by_class": {
                name: one._asdict() for name, one in zip(corpus.classes, by_class(run.confusion), strict=True)
            },
            "own_decision": run.own | {"confusion": run.own_confusion or run.confusion},
            "folds": run.folds,
            "searched": run.searched,
            **dict(
                zip(("mended_by_corrections", "spoiled_by_corrections"), run.overruled or (), strict=False)
            ),
            "languages": evaluation.languages,
            **{name: getattr(plan, name) for name in _OF_PROTOCOL.get(plan.protocol or "", ())},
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
            elif name == "by_class":
                row |= {f"{figure}:{of}": value[of][figure] for of in value for figure in _OF_A_CLASS}
            elif name == "own_decision":
                row |= {f"own_{key}": item for key, item in value.items() if isinstance(item, float)}
            elif name == "folds":
                row |= {f"{key}_sd": stdev(values) for key, values in fold_values(run).items()}
            elif name in ("searched", "languages"):
                row[name] = searched(run) if name == "searched" else shown(value)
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
