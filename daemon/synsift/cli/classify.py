"""`synsift classify`: a verdict for each message."""

import contextlib
import gc
import sys
from collections import Counter

import click

from synsift.cli.options import Site, json_option, with_site
from synsift.cli.output import print_json, progress_bar
from synsift.common.text import printable
from synsift.progress import silent

_COLOURS = {"spam": "red", "unsure": "yellow", "ham": "green", "unscanned": "blue"}
_SUBJECT_WIDTH = 50


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@json_option
@with_site
def classify(site: Site, paths: tuple[str, ...], as_json: bool) -> None:
    """Give a verdict on each message, and learn nothing.

    PATH is a message file, a folder tree, a Maildir, an mbox, or - for standard input. The exit status
    is 1 if something could not be read, and otherwise 0 whatever the verdicts.
    """
    from synsift.filtering.batches import classify_paths
    from synsift.filtering.judge import Judge
    from synsift.filtering.rules import NOTES

    judge = Judge(site.home, site.settings)
    gc.freeze()
    if not judge.model and not judge.problem:
        click.echo(NOTES["untrained"], err=True)
    counts: Counter[str] = Counter()
    unreadable = False
    # On a terminal the verdicts themselves show the progress.
    with contextlib.nullcontext(silent) if sys.stdout.isatty() else progress_bar() as progress:
        for source, verdict, score, reason, subject, why in classify_paths(judge, paths, progress):
            if why:
                click.echo(printable(f"Cannot read {source}: {why}."), err=True)
                unreadable = True
            if as_json:
                print_json({"source": source, "verdict": verdict, "score": score, "reason": reason})
            else:
                if not counts:
                    click.secho(
                        f"{'Verdict':9}  {'Score':>6}  {'Subject':{_SUBJECT_WIDTH}}  Message", bold=True
                    )
                label = click.style(f"{verdict:9}", _COLOURS[verdict])
                shown = printable(subject[:_SUBJECT_WIDTH]).ljust(_SUBJECT_WIDTH)
                click.echo(f"{label}  {score:6.1f}  {shown}  {printable(source)}")
            counts[verdict] += 1
    if not counts:
        click.echo("No messages were found there.", err=True)
    elif counts.total() > 1 and not as_json:
        click.echo(
            ", ".join(f"{counts[label]:,} {label}" for label in _COLOURS if counts[label]) + ".", err=True
        )
    sys.exit(unreadable)
