"""`synsift learn`. A mail client waits on it, so numpy is imported only if it is needed."""

import contextlib
import sys
from pathlib import Path

import click

from synsift.admin.interface import Admin
from synsift.admin.teaching import Action, learn_paths, learn_sent, why_model_waits
from synsift.cli.options import json_option, mailbox, with_site
from synsift.cli.output import progress_bar
from synsift.cli.passwords import passwords_for
from synsift.cli.teaching_output import report_learning, report_sent
from synsift.common.errors import InputError
from synsift.mail.imap.urls import is_imap
from synsift.progress import silent


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--ham", is_flag=True, help="These are wanted mail.")
@click.option("--spam", is_flag=True, help="These are spam.")
@click.option("--sent", is_flag=True, help="These were sent from here. Learn only whom they went to.")
@click.option("--forget", is_flag=True, help="Remove these, as if they had never been learned.")
@click.option(
    "--user", metavar="ADDRESS", callback=mailbox, help="The lesson is that user's, not the site's."
)
@click.option("--scores", is_flag=True, help="Show each message's verdict before and after.")
@json_option
@with_site
def learn(
    admin: Admin,
    paths: tuple[str, ...],
    ham: bool,
    spam: bool,
    sent: bool,
    forget: bool,
    user: str,
    scores: bool,
    as_json: bool,
) -> None:
    """Record a correction, which counts at once.

    A PATH is a message file, a folder, a Maildir, an mbox or imaps://USER@HOST/FOLDER. Without one,
    standard input is read.
    """
    if ham + spam + sent + forget != 1:
        raise click.UsageError("Give exactly one of --ham, --spam, --sent and --forget.")
    if not paths and sys.stdin.isatty():
        raise click.UsageError("Name a message file or folder, or pipe a message in.")
    passwords = passwords_for(admin, paths)
    if sent:
        with progress_bar() as progress:
            learned = admin.call(learn_sent, paths or ["-"], user, passwords, progress=progress)
        report_sent(learned, as_json)
        return
    action: Action = "ham" if ham else "spam" if spam else "forget"
    is_bulk = any(is_imap(path) or Path(path).is_dir() for path in paths)
    with progress_bar() if is_bulk else contextlib.nullcontext(silent) as progress:
        report = admin.call(learn_paths, action, paths or ["-"], scores, user, passwords, progress=progress)
    if not (report.taught or report.unreadable or report.account.folders or report.account.hidden):
        places = ", ".join("standard input" if path == "-" else path for path in paths or ["-"])
        raise InputError(f"There is no message in {places}, so nothing was learned.")
    report_learning({action: report}, as_json)
    if not report.taught:
        raise InputError("Everything was left out, so nothing was learned. Name the folder or file itself.")
    if report.counts["forgotten"] and admin.call(why_model_waits) == "pinned":
        click.echo(
            "A rollback is in force, so the model forgets only after `synsift models release`.", err=True
        )
    elif sys.stderr.isatty() and admin.call(why_model_waits) == "unattended":
        click.echo("No daemon is running, so the model will follow at the next `synsift train`.", err=True)
