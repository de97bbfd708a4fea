"""`synsift classify`: a verdict for each message."""

import contextlib
import sys
from collections import Counter

import click

from synsift.admin.interface import Admin
from synsift.cli.options import json_option, recipient_option, with_site
from synsift.cli.output import print_json, progress_bar
from synsift.cli.passwords import passwords_for
from synsift.common.text import printable
from synsift.progress import silent

_COLOURS = {"spam": "red", "unsure": "yellow", "ham": "green", "unscanned": "blue"}
_SUBJECT_WIDTH = 50


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@recipient_option
@json_option
@with_site
def classify(admin: Admin, paths: tuple[str, ...], recipient: str, as_json: bool) -> None:
    """Give a verdict on each message, and learn nothing.

    PATH is a message file, a folder tree, a Maildir, an mbox, imaps://USER@HOST/FOLDER, or - for standard
    input. The exit status is 1 if something could not be read, and otherwise 0 whatever the verdicts.
    """
    from synsift.admin import judging
    from synsift.filtering.rules import NOTES

    passwords = passwords_for(admin, paths)
    counts: Counter[str] = Counter()
    complaints: list[str] = []  # said afterwards, or they would run into the progress bar
    is_untrained = False
    # On a terminal the verdicts themselves show the progress.
    with contextlib.nullcontext(silent) if sys.stdout.isatty() else progress_bar() as progress:
        for source, verdict, score, reason, subject, why in admin.call(
            judging.classify, paths, recipient, passwords, progress=progress
        ):
            is_untrained |= reason == "untrained"
            if why:
                complaints.append(printable(f"Cannot read {source}: {why}."))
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
    for line in [NOTES["untrained"]] * is_untrained + complaints:
        click.echo(line, err=True)
    if not counts:
        click.echo("No messages were found there.", err=True)
    elif counts.total() > 1 and not as_json:
        click.echo(
            ", ".join(f"{counts[label]:,} {label}" for label in _COLOURS if counts[label]) + ".", err=True
        )
    sys.exit(bool(complaints))
