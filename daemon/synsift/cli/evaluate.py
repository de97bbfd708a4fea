"""`synsift evaluate`: try pipelines on labelled messages, and look at saved evaluations."""

import math
import shutil
import sys
import time
from pathlib import Path
from typing import Any, get_args

import click

from synsift.admin import evaluations
from synsift.admin.comparisons import REPORT_SUFFIXES, report_file
from synsift.admin.interface import Admin
from synsift.admin.models import list_models
from synsift.cli.options import json_option, with_site
from synsift.cli.output import print_json, print_table, progress_bar
from synsift.cli.passwords import passwords_for
from synsift.common.errors import SynsiftError
from synsift.common.text import printable
from synsift.evaluation.comparing import misclassified
from synsift.evaluation.plans import PROTOCOLS, CorpusSource, Plan, Workers, parse_grid
from synsift.evaluation.reports import charts, features, summary
from synsift.evaluation.reports.findings import findings
from synsift.evaluation.reports.records import record
from synsift.evaluation.results import Details, Evaluation
from synsift.evaluation.studies import STUDIES
from synsift.settings.presets import PresetName

MOST_RUNS_SHOWN = 64
MOST_ITEMS_SHOWN = 10
LESSER_COLUMNS = (
    ">Train s",
    ">Mean macro F1",
    ">Kappa",
    ">DoC",
    ">Features",
    ">Macro F1",
    ">SD",
    ">1−ROCA%",
    "Best",
    "Protocol",
)

_OF_A_REPLAY = ("feedback_delay", "feedback_share", "rebuild_every")
_FILE = click.Path(dir_okay=False, path_type=Path)
_STUDY_HELP = "\b\nStudies:\n" + "\n".join(f"  {name:<14} {study.summary}" for name, study in STUDIES.items())


@click.command(epilog=_STUDY_HELP)
@click.argument("corpus", default="", required=False)
@click.option(
    "--preset",
    "presets",
    type=click.Choice(get_args(PresetName)),
    multiple=True,
    help="Try this pipeline instead of the present settings. Repeat it to compare.",
)
@click.option("--study", type=click.Choice(list(STUDIES)), help="Run a named study; see below.")
@click.option(
    "--grid",
    metavar="KEY=A,B,...",
    multiple=True,
    help="Try each value of a setting. Join a list's items with +.",
)
@click.option(
    "--protocol",
    type=click.Choice(list(PROTOCOLS)),
    help="Default: the study's, else the corpus's own split, else time for the store, else split.",
)
@click.option(
    "--folds", type=click.IntRange(2, 1000), help="The k of k-fold, which it selects.  [default: 10]"
)
@click.option(
    "--test-share",
    type=click.FloatRange(0.01, 0.99),
    default=0.25,
    show_default=True,
    help="The share that split, time and curve test on.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 2), default=0, show_default=True, help="Seeds the splits."
)
@click.option(
    "--calibrate/--no-calibrate",
    "calibrated",
    default=None,
    help="Count flagged ham at the filter's threshold, or, faster, at the classifier's own decision. "
    "Default: calibrate, except for the papers' studies and loo.",
)
@click.option(
    "--feedback-delay",
    type=click.IntRange(0),
    help="In a replay, how many more messages arrive before one is taught.  [default: 0]",
)
@click.option(
    "--feedback-share",
    type=click.FloatRange(0, 1, min_open=True),
    help="In a replay, the share of the messages that are ever taught.  [default: 1]",
)
@click.option(
    "--rebuild-every",
    type=click.IntRange(1),
    help="In a replay, the lessons between rebuilds.  [default: a quarter of those so far]",
)
@click.option("--ham", metavar="PATH", multiple=True, help="Wanted mail, in place of CORPUS.")
@click.option("--spam", metavar="PATH", multiple=True, help="Spam, in place of CORPUS.")
@click.option(
    "--ham-label", "ham_labels", metavar="NAME", multiple=True, help="A label or folder that means ham."
)
@click.option("--spam-label", "spam_labels", metavar="NAME", multiple=True, help="One that means spam.")
@click.option("--class", "classes", metavar="NAME", multiple=True, help="Use only these classes.")
@click.option("--text-column", metavar="NAME|N", default="", help="A table's column of text.")
@click.option("--label-column", metavar="NAME|N", default="", help="A table's column of labels.")
@click.option("--encoding", metavar="NAME", default="utf-8-sig", help="A table's encoding.  [default: UTF-8]")
@click.option("--jobs", type=click.IntRange(0, 256), default=0, help="Processes.  [default: one a core]")
@click.option("--dask", metavar="ADDRESS|local", default="", help="Run on a Dask cluster.")
@click.option("--list", "list_saved", is_flag=True, help="List the saved evaluations.")
@click.option("--show", metavar="ID|last", help="Use a saved evaluation instead of running one.")
@click.option("--compare", metavar="ID[:RUN] ID[:RUN]", nargs=2, help="Test whether two saved runs differ.")
@click.option("--delete", metavar="ID", help="Delete a saved evaluation.")
@click.option("--run", "number", type=int, help="The run to show in full or apply. Default: the best.")
@click.option("--apply", is_flag=True, help="Make that run's settings, or the recommended ones, the home's.")
@click.option(
    "--output", "-o", "outputs", type=_FILE, multiple=True, help="Write .html, .csv, .json, .jsonl or .svg."
)
@click.option("--chart", type=click.Choice(charts.NAMES), help="The chart that an .svg file gets.")
@click.option("--errors", type=_FILE, help="Write that run's misclassified messages as CSV.")
@click.option("--features", type=_FILE, help="Write the fuzzy feature report as CSV.")
@json_option
@with_site
def evaluate(admin: Admin, as_json: bool, number: int | None, **options: Any) -> None:
    """Measure pipelines on labelled messages.

    CORPUS is a folder of ham and spam or of one folder a class, a TREC index, a CSV or TSV table,
    or an archive of these. Without it, the messages that the filter has been taught are used.
    """
    if options["list_saved"]:
        _list(admin.call(evaluations.saved_evaluations), as_json)
    elif options["compare"]:
        first, second = (_run_named(admin, name) for name in options["compare"])
        comparison = admin.call(evaluations.compare_runs, first, second)
        (print_json if as_json else click.echo)(comparison)
    elif options["delete"]:
        admin.call(evaluations.delete_evaluation, options["delete"])
    else:
        files = _files_wanted(options)
        evaluation = _obtain(admin, options)
        _print(evaluation, admin.call(evaluations.load_details, evaluation.id), number, as_json)
        for path, kind in files:
            path.write_bytes(
                admin.call(
                    report_file, evaluation.id, kind, number or evaluation.best, options["chart"] or ""
                )
            )
        if options["apply"]:
            _apply(admin, evaluation, number)


def _files_wanted(options: dict[str, Any]) -> list[tuple[Path, str]]:
    """Each with its kind of report. They are checked before the work."""
    files = [(path, path.suffix.lower()) for path in options["outputs"]]
    files += [(options[kind], kind) for kind in ("errors", "features") if options[kind]]
    if options["chart"] and not any(kind == ".svg" for _, kind in files):
        raise SynsiftError("--chart needs a file to go to. Add -o FILE.svg.")
    for path, kind in files:
        suffixes = (".csv",) if kind in ("errors", "features") else REPORT_SUFFIXES
        if path.suffix.lower() not in suffixes:
            raise SynsiftError(f"Cannot tell what to write to {path}. End its name in {', '.join(suffixes)}.")
        if not path.parent.is_dir():
            raise SynsiftError(f"The folder {path.parent} does not exist. Create it, or write elsewhere.")
    return files


def _obtain(admin: Admin, options: dict[str, Any]) -> Evaluation:
    if options["show"]:
        if any(options[name] for name in ("corpus", "ham", "spam", "presets", "study", "grid", "protocol")):
            raise SynsiftError(
                "--show runs nothing, so it takes no corpus, preset, study, grid or protocol. "
                "Leave those out, or choose one of its runs with --run."
            )
        return admin.call(evaluations.load_evaluation, options["show"])
    if options["folds"] and options["protocol"] not in (None, "kfold"):
        raise SynsiftError(f"--folds is for kfold, and does nothing in {options['protocol']}. Leave one out.")
    replay = {name: options[name] for name in _OF_A_REPLAY if options[name] is not None}
    if replay and (options["folds"] or options["protocol"] not in (None, "replay")):
        raise SynsiftError(
            f"--{next(iter(replay)).replace('_', '-')} is for --protocol replay. Leave one out."
        )
    source = CorpusSource(
        options["corpus"], **{name: options[name] for name in CorpusSource.__struct_fields__[1:]}
    )
    plan = Plan(
        presets=options["presets"],
        study=options["study"] or "",
        changes=admin.overrides,
        grid=parse_grid(options["grid"]),
        protocol=options["protocol"] or ("replay" if replay else options["folds"] and "kfold"),
        folds=options["folds"] or Plan().folds,
        test_share=options["test_share"],
        seed=options["seed"],
        calibrated=options["calibrated"],
        **replay,
    )
    passwords = passwords_for(admin, (source.path or "", *source.ham, *source.spam))
    with progress_bar() as progress:
        workers = Workers(options["jobs"], options["dask"])
        return admin.call(evaluations.run_evaluation, source, plan, workers, passwords, progress=progress)


def _run_named(admin: Admin, name: str) -> tuple[str, int]:
    evaluation_id, colon, number = name.partition(":")
    if colon and not number.isdecimal():
        raise SynsiftError(f"{name!r} names no run. Write an evaluation's id, a colon and a run's number.")
    evaluation = admin.call(evaluations.load_evaluation, evaluation_id)
    return evaluation.id, int(number or evaluation.best)


def _say(lines: list[str], err: bool = False) -> None:
    for line in lines:
        click.echo(printable(line), err=err)


def _show(table: summary.Table) -> None:
    """A narrow terminal loses the lesser columns, rather than folding every figure."""
    if not table.rows:
        return
    widths = {name: 3 + max(map(len, cells)) for name, *cells in zip(table.columns, *table.rows, strict=True)}
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else math.inf
    kept = list(table.columns)
    for name in LESSER_COLUMNS:
        if name in kept and sum(widths[column] for column in kept) >= room:
            kept.remove(name)
    rows = [
        [cell for name, cell in zip(table.columns, row, strict=True) if name in kept] for row in table.rows
    ]
    click.echo()
    print_table(kept, rows, table.title)


def _print(evaluation: Evaluation, details: Details, number: int | None, as_json: bool) -> None:
    unreadable = evaluation.corpus.unreadable
    skipped = [f"Unreadable: {item.source}: {item.reason}" for item in unreadable[:MOST_ITEMS_SHOWN]]
    if len(unreadable) > len(skipped):
        skipped.append(f"... and {len(unreadable) - len(skipped):,} more, which -o report.html lists.")
    if passed := evaluation.corpus.passed_over:
        skipped.append(f"In no class, deleted or junked: {len(passed):,}, such as {', '.join(passed[:3])}")
    if as_json:
        _say(skipped + evaluation.notes, err=True)
        for run in evaluation.runs if number is None else [evaluation.run(number)]:
            print_json(record(evaluation, run))
        return
    _say(summary.describe(evaluation) + skipped)
    if len(evaluation.runs) > 1 and number is None:
        _show(summary.runs_table(evaluation, MOST_RUNS_SHOWN))
        _show(summary.means_table(evaluation))
    else:
        run = evaluation.run(number or 1)
        _show(summary.figures_table(run))
        _show(summary.classes_table(evaluation, run))
        _show(summary.folds_table(run))
        _show(summary.own_table(run))
        _show(summary.errors_table(misclassified(evaluation, details, run.number), MOST_ITEMS_SHOWN))
    if details.features:
        _show(features.leading_table(details.features, MOST_ITEMS_SHOWN))
        _show(features.decision_table(details.features))
    _say(findings(evaluation))
    click.echo(f"Saved as {evaluation.id}. For plots: synsift evaluate --show {evaluation.id} -o FILE.html")


def _apply(admin: Admin, evaluation: Evaluation, number: int | None) -> None:
    if number is None and evaluation.recommended == 1:
        _say(["Nothing was changed. To apply another run all the same, name it with --run."], err=True)
        return
    run = evaluation.run(number or evaluation.recommended or evaluation.best)
    changed = ", ".join(
        f"{key}={summary.shown(value)}" for key, value in admin.call(evaluations.apply_run, run).value.items()
    )
    applied = [
        f"Applied run {run.number}: {changed}.",
        "The model stays as it is until `synsift models release` ends the rollback."
        if admin.call(list_models).pinned
        else "A running daemon rebuilds; else run `synsift train`.",
    ]
    _say(applied if changed else [f"The home already has the settings of run {run.number}."], err=True)


def _list(saved: list[Evaluation], as_json: bool) -> None:
    if as_json:
        for evaluation in saved:
            for run in evaluation.runs:
                print_json(record(evaluation, run))
    elif not saved:
        click.echo("No evaluation is saved yet. Run `synsift evaluate CORPUS`.")
    else:
        columns = ("Id", "When", "Corpus", "Study", "Protocol", ">Runs", "Best", ">Accuracy")
        _show(summary.Table("Saved evaluations", columns, [_listed(each) for each in saved]))


def _listed(evaluation: Evaluation) -> list[str]:
    plan, best = evaluation.plan, evaluation.run(evaluation.best)
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(evaluation.created))
    about = [evaluation.id, when, evaluation.corpus.name, plan.study, plan.protocol or ""]
    return [*about, str(len(evaluation.runs)), best.name, summary.percent(best.figures.accuracy)]
