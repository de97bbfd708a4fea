"""An evaluation in words and tables, the same for the terminal, the page and the window.

A column whose name starts with ">" holds numbers. Cells are plain text, which the caller escapes.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean, stdev
from typing import Any, NamedTuple

from synsift.evaluation.agreement import Interval, by_class
from synsift.evaluation.comparing import Judged, ranked
from synsift.evaluation.plans import PROTOCOLS, Plan
from synsift.evaluation.results import CorpusInfo, Evaluation, Figures, Run
from synsift.evaluation.variants import THRESHOLD
from synsift.settings import settings_from
from synsift.settings.catalogue import flatten

MOST_RUNS_UNSORTED = 13
LEAK_WARNING = (
    "LEAKS marks the theoretical scenario: its reduction saw the test labels, so it is no accuracy."
)
_OWN = "the classifier's own decision"
_FOLD_FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "accuracy": ("Accuracy", "{:.2%}".format),
    "precision": ("Precision", "{:.2%}".format),
    "recall": ("Recall", "{:.2%}".format),
    "macro_f1": ("Macro F1", "{:.2%}".format),
    "kappa": ("Kappa", "{:.4f}".format),
    "roc_error_percent": ("1−ROCA%", "{:.4f}".format),
}


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


class HeatMap(NamedTuple):
    title: str
    mds: list[int]
    rss: list[float]
    runs: dict[tuple[int, float], Run]
    unreduced: Run | None

    def rows(self) -> dict[str, list[Run | None]]:
        """A run for each RS. The unreduced one stands under each, for comparison."""
        rows = {f"MD {md}": [self.runs.get((md, rs)) for rs in self.rss] for md in self.mds}
        return rows | ({"Unreduced": [self.unreduced] * len(self.rss)} if self.unreduced else {})

    def shade(self, run: Run) -> float:
        """From 0 for the map's lowest kappa to 1 for its highest."""
        kappas = [one.figures.kappa for one in (*self.runs.values(), self.unreduced) if one]
        return (run.figures.kappa - min(kappas)) / (max(kappas) - min(kappas) or 1)


def percent(share: float) -> str:
    return f"{100 * share:.2f}%"


def describe(evaluation: Evaluation) -> list[str]:
    """What was evaluated, and how."""
    corpus, plan = evaluation.corpus, evaluation.plan
    sizes = ", ".join(f"{size:,} {name}" for name, size in zip(corpus.classes, corpus.sizes, strict=True))
    protocol = PROTOCOLS[plan.protocol or "split"].replace("k-fold", f"{plan.folds}-fold")
    if plan.protocol in ("split", "time"):
        protocol += f", {100 - 100 * plan.test_share:g}/{100 * plan.test_share:g}"
    lines = [
        f"{corpus.name} ({corpus.layout}): {sizes}; {corpus.duplicates:,} duplicates; "
        f"{len(corpus.unreadable):,} unreadable. Fingerprint {corpus.fingerprint}.",
        *_reading(corpus),
        f"Protocol: {protocol}, seed {plan.seed}.",
    ]
    if corpus.is_spam_corpus:
        thresholds = dict.fromkeys(shown(run.settings[THRESHOLD]) for run in evaluation.runs)
        at_threshold = f"the calibrated threshold of {' or '.join(thresholds)} points"
        lines[-1] += f" Verdicts are at {at_threshold if plan.calibrated else _OWN}."
    if plan.protocol == "replay" and evaluation.format > 1:
        lines.append(_feedback(plan))
    leak = [LEAK_WARNING] * any(run.leaks for run in evaluation.runs)
    return [*lines, _shared_settings(evaluation.runs), *evaluation.notes, *leak]


def _reading(corpus: CorpusInfo) -> list[str]:
    """The choices by which one file can give different corpora."""
    source = corpus.source
    sides = {"spam": source.spam_labels, "ham": source.ham_labels}
    said = [*corpus.columns, *(f"{', '.join(names)} as {side}" for side, names in sides.items() if names)]
    return [f"Read: {'; '.join(said)}."] * bool(said)


def _feedback(plan: Plan) -> str:
    when = f"after {plan.feedback_delay:,} more have arrived" if plan.feedback_delay else "at once"
    acting = "Corrections act between rebuilds" if plan.calibrated else "Uncalibrated, it has no corrections"
    return f"Feedback: {100 * plan.feedback_share:g}% of the messages are taught, {when}. {acting}."


def _shared_settings(runs: Sequence[Run]) -> str:
    """What the runs' names leave unsaid: where all of them depart from their preset."""
    presets = {
        name: flatten(settings_from({"preset": name})) for name in (r.settings["preset"] for r in runs)
    }
    changed = []
    for key in runs[0].settings:
        values = {shown(run.settings[key]) for run in runs if key not in run.parameters}
        usual = {shown(preset.get(key)) for preset in presets.values()}
        if key != THRESHOLD and len(values) == 1 and values != usual:
            changed.append(f"{key}={values.pop()}")
    return f"Preset: {', '.join(presets)}{', with ' * bool(changed)}{', '.join(changed)}."


def majority(evaluation: Evaluation, run: Run) -> tuple[str, float]:
    """The commonest class of the run's test, and the accuracy of always answering that."""
    size, name = max(zip(map(sum, run.confusion), evaluation.corpus.classes, strict=True))
    return name, size / run.figures.tested_on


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
        "Searched": searched(run),
        "Verdicts that corrections mended / spoiled": " / ".join(f"{n:,}" for n in run.overruled or ()),
        "Features, before → after": f"{f.features_before:,} → {f.features_after:,}{_fewer(f)}",
        "Messages, trained / tested": f"{f.trained_on:,} / {f.tested_on:,}",
        "Seconds, features / train / test": (
            f"{f.featurise_seconds:.2f} / {f.train_seconds:.2f} / {f.test_seconds:.2f}"
        ),
    }
    rows += [(name, value, "") for name, value in values.items() if value]
    title = f"Run {run.number}: {run.name}" + ", at the threshold" * bool(run.own_confusion)
    return Table(title, ("Figure", ">Value", ">95% interval"), rows)


def classes_table(evaluation: Evaluation, run: Run) -> Table:
    rows = [
        (name, f"{one.messages:,}", f"{one.given:,}", *map(percent, (one.precision, one.recall, one.f1)))
        for name, one in zip(evaluation.corpus.classes, by_class(run.confusion), strict=True)
    ]
    return Table("By class", ("Class", ">Messages", ">Called so", ">Precision", ">Recall", ">F1"), rows)


def fold_values(run: Run) -> dict[str, list[float]]:
    """Of each figure that two folds or more have."""
    found = {name: [fold[name] for fold in run.folds if name in fold] for name in _FOLD_FIGURES}
    return {name: values for name, values in found.items() if len(values) > 1}


def folds_table(run: Run) -> Table:
    rows = [
        (title, *(form(statistic(values)) for statistic in (fmean, stdev, min, max)))
        for name, values in fold_values(run).items()
        for title, form in [_FOLD_FIGURES[name]]
    ]
    return Table(f"Over {len(run.folds)} folds", ("Figure", ">Mean", ">SD", ">Lowest", ">Highest"), rows)


def own_table(run: Run) -> Table:
    """The other operating point, with the counts that its figures follow from."""
    rows = []
    if run.own_confusion:
        (passed, flagged), (missed, caught) = run.own_confusion
        rows = [
            ("Ham flagged", _out_of(flagged, passed + flagged)),
            ("Spam missed", _out_of(missed, missed + caught)),
            *(
                (title, form(run.own[name]))
                for name, (title, form) in _FOLD_FIGURES.items()
                if name in run.own
            ),
        ]
    return Table(f"At {_OWN} instead, as papers report", ("Figure", ">Value"), rows)


def searched(run: Run) -> str:
    """The parameters that most folds chose."""
    if not run.searched:
        return ""
    chosen, times = Counter(tuple(fold.items()) for fold in run.searched).most_common(1)[0]
    values = [f"{name.replace('_star', '*')}={value:g}" for name, value in chosen]
    said = " ".join(values if "r" in dict(chosen) else ["any r, r*" + ";" * bool(values), *values])
    return said + f" ({times}/{len(run.searched)})" * (len(run.searched) > 1 and bool(values))


def _spread(run: Run) -> str:
    return percent(stdev(values)) if (values := fold_values(run).get("accuracy")) else ""


_RUN_COLUMNS: dict[str, Callable[[Run], str]] = {
    ">Ham flagged": lambda r: _with_interval(r.figures.ham_flagged, r.figures.ham_flagged_interval),
    ">Spam missed": lambda r: _with_interval(r.figures.spam_missed, r.figures.spam_missed_interval),
    ">Accuracy": lambda r: percent(r.figures.accuracy),
    ">SD": _spread,
    ">Macro F1": lambda r: percent(r.figures.macro_f1) if r.figures.ham is None else "",
    ">Kappa": lambda r: f"{r.figures.kappa:.4f}",
    ">1−ROCA%": lambda r: _optional(r.figures.roc_error_percent, ".4f"),
    ">DoC": lambda r: _optional(r.figures.degree_of_confidence, ".3g"),
    "Searched": searched,
    ">Features": lambda r: f"{r.figures.features_after:,}",
    ">Train s": lambda r: f"{r.figures.train_seconds:.1f}",
}


def in_order(evaluation: Evaluation) -> list[Run]:
    """A few runs, or a learning curve's, are best read as they were planned. Many go best first."""
    runs = evaluation.runs
    return runs if len(runs) <= MOST_RUNS_UNSORTED or evaluation.plan.protocol == "curve" else ranked(runs)


def runs_table(evaluation: Evaluation, limit: int | None = None) -> Table:
    """A row for each run or, if they are more than `limit`, for the best of them."""
    runs = in_order(evaluation)
    title = "Runs" if runs is evaluation.runs else "Runs, best first"
    if limit is not None and len(runs) > limit:
        title = f"The best {limit} of {len(runs)} runs"
        runs = ranked(runs)[:limit]
    columns = {name: cell for name, cell in _RUN_COLUMNS.items() if any(map(cell, runs))}
    rows = [
        (str(run.number), run.name, *(cell(run) for cell in columns.values()), standing(evaluation, run))
        for run in runs
    ]
    return Table(title, (">#", "Run", *columns, "Vs. best"), rows)


def standing(evaluation: Evaluation, run: Run) -> str:
    """A gap beyond noise is given in the errors that make it."""
    if run.number == evaluation.best:
        return "best"
    if run.against_best is None:
        return ""
    if not run.against_best.is_significant:
        return "within noise"
    own, best = run.figures, evaluation.run(evaluation.best).figures
    if own.ham is None:
        gaps = {"errors": round((best.accuracy - own.accuracy) * own.tested_on)}
    else:
        gaps = {
            "ham flagged": (own.ham_flagged or 0) - (best.ham_flagged or 0),
            "spam missed": (own.spam_missed or 0) - (best.spam_missed or 0),
        }
    return ", ".join(f"{gap:+,} {name}" for name, gap in gaps.items() if gap) or "other errors"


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


def heat_maps(evaluation: Evaluation) -> list[HeatMap]:
    """An MD × RS map for each combination of the other parameters."""
    maps: dict[str, dict[tuple[int, float], Run]] = {}
    for run in evaluation.runs:
        others = dict(run.parameters)
        if {"esdrs.md", "esdrs.rs"} <= others.keys():
            cell = others.pop("esdrs.md"), others.pop("esdrs.rs")
            maps.setdefault(name_of(others), {})[cell] = run
    unreduced = {_but_reduction(r): r for r in evaluation.runs if r.settings["reduction.method"] == "none"}
    return [
        HeatMap(
            title, sorted({md for md, _ in runs}), sorted({rs for _, rs in runs}), runs,
            unreduced.get(_but_reduction(next(iter(runs.values())))),
        )
        for title, runs in maps.items()
    ]  # fmt: skip


def _but_reduction(run: Run) -> str:
    of_reduction = ("esdrs.", "reduction.", "scenario")
    return name_of({key: value for key, value in run.parameters.items() if not key.startswith(of_reduction)})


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
