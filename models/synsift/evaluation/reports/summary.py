"""An evaluation in words and tables, the same for the terminal, the page and the window.

A column whose name starts with ">" holds numbers. Cells are plain text, which the caller escapes.
"""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from synsift.evaluation.comparing import FLAGGED_HAM_COST, Judged, ranked
from synsift.evaluation.plans import PROTOCOLS
from synsift.evaluation.results import Evaluation, FeatureReport, Figures, Interval, Run

LEAK_WARNING = (
    "LEAKS marks the theoretical scenario: its reduction saw the test labels, so it is no accuracy."
)


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


class HeatMap(NamedTuple):
    title: str
    mds: list[int]
    rss: list[float]
    runs: dict[tuple[int, float], Run]


def percent(share: float) -> str:
    return f"{100 * share:.2f}%"


def describe(evaluation: Evaluation) -> list[str]:
    """What was evaluated, and how."""
    corpus, plan = evaluation.corpus, evaluation.plan
    sizes = ", ".join(f"{size:,} {name}" for name, size in zip(corpus.classes, corpus.sizes, strict=True))
    protocol = PROTOCOLS[plan.protocol or "split"].replace("k-fold", f"{plan.folds}-fold")
    if plan.protocol in ("split", "time"):
        protocol += f", {100 - 100 * plan.test_share:.0f}/{100 * plan.test_share:.0f}"
    lines = [
        f"{corpus.name} ({corpus.layout}): {sizes}; {corpus.duplicates:,} duplicates; "
        f"{len(corpus.unreadable):,} unreadable. Fingerprint {corpus.fingerprint}.",
        f"Protocol: {protocol}, seed {plan.seed}.",
    ]
    if corpus.is_spam_corpus:
        basis = "the calibrated threshold" if plan.calibrated else "the classifier's own decision"
        lines[-1] += f" Flagged ham and missed spam are at {basis}."
    return lines + evaluation.notes + [LEAK_WARNING] * any(run.leaks for run in evaluation.runs)


def left_out_table(evaluation: Evaluation) -> Table:
    corpus = evaluation.corpus
    rows = [(skipped.source, skipped.reason) for skipped in corpus.unreadable]
    return Table(
        "Left out",
        ("Item", "Why"),
        rows + [(path, "in no class, deleted or junked") for path in corpus.passed_over],
    )


def figures_table(run: Run) -> Table:
    """Every figure of one run."""
    f = run.figures
    rows = []
    if f.ham_flagged_interval and f.spam_missed_interval:
        rows += [
            ("Ham flagged", _out_of(f.ham_flagged, f.ham), _interval(f.ham_flagged_interval)),
            ("Spam missed", _out_of(f.spam_missed, f.spam), _interval(f.spam_missed_interval)),
        ]
    rows.append(("Accuracy", percent(f.accuracy), _interval(f.accuracy_interval)))
    ratios = " / ".join("∞" if tcr is None else f"{tcr:.3g}" for tcr in (f.tcr_1, f.tcr_9, f.tcr_999))
    values = {
        "Precision": percent(f.precision),
        "Recall": percent(f.recall),
        "F1, micro / macro": f"{percent(f.micro_f1)} / {percent(f.macro_f1)}",
        "Kappa": f"{f.kappa:.4f}",
        "TCR at λ = 1 / 9 / 999": "" if f.ham is None else ratios,
        "1−ROCA%": _optional(f.roc_error_percent, ".4f"),
        "Spam missed at 0.1% ham flagged": _optional(f.spam_missed_at_tenth_percent, ","),
        "Degree of Confidence": _optional(f.degree_of_confidence, ".4g"),
        "Features, before → after": f"{f.features_before:,} → {f.features_after:,}{_fewer(f)}",
        "Messages, trained / tested": f"{f.trained_on:,} / {f.tested_on:,}",
        "Seconds, features / train / test": (
            f"{f.featurise_seconds:.2f} / {f.train_seconds:.2f} / {f.test_seconds:.2f}"
        ),
    }
    rows += [(name, value, "") for name, value in values.items() if value]
    return Table(f"Run {run.number}: {run.name}", ("Figure", ">Value", ">95% interval"), rows)


_RUN_COLUMNS: dict[str, Callable[[Figures], str]] = {
    ">Ham flagged": lambda f: _with_interval(f.ham_flagged, f.ham_flagged_interval),
    ">Spam missed": lambda f: _with_interval(f.spam_missed, f.spam_missed_interval),
    ">Accuracy": lambda f: percent(f.accuracy),
    ">Macro F1": lambda f: percent(f.macro_f1) if f.ham is None else "",
    ">Kappa": lambda f: f"{f.kappa:.4f}",
    ">1−ROCA%": lambda f: _optional(f.roc_error_percent, ".4f"),
    ">DoC": lambda f: _optional(f.degree_of_confidence, ".3g"),
    ">Features": lambda f: f"{f.features_after:,}",
    ">Train s": lambda f: f"{f.train_seconds:.1f}",
}


def runs_table(evaluation: Evaluation, limit: int | None = None) -> Table:
    """A row for each run or, if they are more than `limit`, for the best of them."""
    runs, title = evaluation.runs, "Runs"
    if limit is not None and len(runs) > limit:
        title = f"The best {limit} of {len(runs)} runs"
        runs = ranked(runs)[:limit]
    columns = {name: cell for name, cell in _RUN_COLUMNS.items() if any(cell(run.figures) for run in runs)}
    rows = [
        (
            str(run.number),
            run.name,
            *(cell(run.figures) for cell in columns.values()),
            standing(evaluation, run),
        )
        for run in runs
    ]
    return Table(title, (">#", "Run", *columns, "Vs. best"), rows)


def standing(evaluation: Evaluation, run: Run) -> str:
    if run.number == evaluation.best:
        return "best"
    if (comparison := run.against_best) is None:
        return ""
    if not comparison.is_significant:
        return "within noise"
    return "worse" if comparison.only_first_wrong > comparison.only_second_wrong else "fewer errors, costlier"


def means_table(evaluation: Evaluation) -> Table:
    """For each value of each parameter, the figures over all the runs that have it. Leaks stand apart."""
    by_value: dict[str, dict[str, list[Figures]]] = {}
    for run in evaluation.runs:
        for name, value in run.parameters.items():
            if not run.leaks or name == "scenario":
                by_value.setdefault(name, {}).setdefault(shown(value), []).append(run.figures)
    rows = [
        (
            name, value, str(len(runs)), percent(fmean(f.accuracy for f in runs)),
            percent(max(f.accuracy for f in runs)), percent(fmean(f.macro_f1 for f in runs)),
            f"{fmean(f.kappa for f in runs):.4f}",
        )
        for name, values in by_value.items()
        if len(values) > 1 and max(map(len, values.values())) > 1
        for value, runs in values.items()
    ]  # fmt: skip
    columns = (
        "Parameter",
        "Value",
        ">Runs",
        ">Mean accuracy",
        ">Best accuracy",
        ">Mean macro F1",
        ">Mean kappa",
    )
    return Table("By parameter", columns, rows)


def findings(evaluation: Evaluation) -> list[str]:
    """What several runs say together."""
    if len(evaluation.runs) < 2:
        return []
    best = evaluation.run(evaluation.best)
    weighing = f", counting a flagged ham as {FLAGGED_HAM_COST} errors" * evaluation.corpus.is_spam_corpus
    lines = [f"Best is run {best.number}{weighing}: {best.name}.", *_against_baseline(evaluation.runs)]
    if evaluation.recommended == 1:
        lines.append("Keep the present settings: none of the others is clearly better.")
    elif evaluation.recommended:
        lines.append(
            f"Recommended: run {evaluation.recommended}, which beats the present settings beyond noise."
        )
    return lines


def _against_baseline(runs: list[Run]) -> list[str]:
    def classifier(run: Run) -> tuple[Any, ...]:
        return tuple(item for item in run.settings.items() if item[0].startswith("classifier."))

    baseline = {classifier(r): r.figures.kappa for r in runs if r.parameters.get("scenario") == "baseline"}
    gains: dict[str, list[float]] = {}
    for run in runs:
        if (scenario := run.parameters.get("scenario")) != "baseline" and classifier(run) in baseline:
            gains.setdefault(str(scenario), []).append(run.figures.kappa - baseline[classifier(run)])
    return [
        f"Scenario {scenario}: kappa beats the baseline's in {sum(gain > 0 for gain in all_gains)} of "
        f"{len(all_gains)} runs, and equals it in {all_gains.count(0)}."
        for scenario, all_gains in gains.items()
    ]


def heat_maps(evaluation: Evaluation) -> list[HeatMap]:
    """An MD × RS map for each combination of the other parameters."""
    maps: dict[str, dict[tuple[int, float], Run]] = {}
    for run in evaluation.runs:
        others = dict(run.parameters)
        if {"esdrs.md", "esdrs.rs"} <= others.keys():
            cell = others.pop("esdrs.md"), others.pop("esdrs.rs")
            maps.setdefault(name_of(others), {})[cell] = run
    return [
        HeatMap(title, sorted({md for md, _ in runs}), sorted({rs for _, rs in runs}), runs)
        for title, runs in maps.items()
    ]


def learning_curves(evaluation: Evaluation) -> dict[str, list[Run]]:
    """The runs of each pipeline, by growing training set."""
    curves: dict[str, list[Run]] = {}
    for run in evaluation.runs:
        others = dict(run.parameters)
        if others.pop("training", None) is not None:
            curves.setdefault(name_of(others) or run.settings["preset"], []).append(run)
    return curves


def errors_table(messages: Sequence[Judged], limit: int | None = None) -> Table:
    rows = [(m.truth, m.given, _optional(m.score, ".1f"), m.title, m.source) for m in messages[:limit]]
    title = f"Misclassified: {len(messages):,}" + f", the first {limit}" * (len(rows) < len(messages))
    return Table(title, ("Is", "Given", ">Score", "Subject", "Source"), rows)


def decision_table(report: FeatureReport) -> Table:
    """The fuzzy decision matrix as its paper prints it, most relevant first."""
    order = range(len(report.bands))[::-1]
    rows = [
        (
            f"X {report.bands[x]}",
            *(f"{report.labels[x][y]} {report.chosen[x][y]:,}/{report.counts[x][y]:,}" for y in order),
        )
        for x in order
    ]
    title = f"Fuzzy decision matrix of run {report.run}: label, and features chosen/seen"
    return Table(title, ("", *(f">Y {report.bands[y]}" for y in order)), rows)


def features_table(report: FeatureReport, limit: int | None = None) -> Table:
    columns = ("Feature", "Class", ">X", ">Y", ">Z", "X band", "Y band", "Label", "Chosen", "Also chosen by")
    rows = [
        (
            row.name, row.class_name, f"{row.x:.1f}", f"{row.y:.3f}", f"{row.z:g}", row.x_band, row.y_band,
            row.label, "yes" if row.chosen else "no", ", ".join(row.also_chosen_by),
        )
        for row in report.rows[:limit]
    ]  # fmt: skip
    return Table("Features, best first", columns, rows)


def name_of(parameters: dict[str, Any]) -> str:
    """Such as "md=3 rs=0.8 naive_bayes": a word speaks for itself, and a number needs its setting."""
    return " ".join(
        value if isinstance(value, str) and value not in ("none", "auto") else f"{_short(key)}={shown(value)}"
        for key, value in parameters.items()
    )


def shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "+".join(map(shown, value))
    return (
        str(value).lower()
        if isinstance(value, bool)
        else f"{value:g}"
        if isinstance(value, float)
        else str(value)
    )


def _short(key: str) -> str:
    table, _, name = key.rpartition(".")
    return table if name in ("method", "kind", "scheme") else name


def _optional(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def _out_of(count: int | None, total: int | None) -> str:
    return f"{count:,} of {total:,} ({percent((count or 0) / (total or 1))})"


def _interval(interval: Interval) -> str:
    return f"{100 * interval[0]:.2f}–{percent(interval[1])}"


def _with_interval(count: int | None, interval: Interval | None) -> str:
    return f"{count:,} ({100 * interval[0]:.1f}–{100 * interval[1]:.1f}%)" if interval else ""


def _fewer(f: Figures) -> str:
    return (
        f" ({1 - f.features_after / f.features_before:.1%} fewer)"
        if f.features_after < f.features_before
        else ""
    )
