"""`synsift train`."""

from typing import get_args

import click

from synsift.admin import training
from synsift.admin.interface import Admin
from synsift.admin.models import describe_figures
from synsift.cli.options import json_option, with_site
from synsift.cli.output import print_json, progress_bar
from synsift.cli.passwords import passwords_for
from synsift.cli.teaching_output import print_account, summary, totals, warn_of_losses
from synsift.common.errors import InputError
from synsift.common.text import printable
from synsift.settings.presets import PresetName


@click.command()
@click.option("--ham", multiple=True, metavar="PATH", help="Wanted mail. May be repeated.")
@click.option("--spam", multiple=True, metavar="PATH", help="Spam. May be repeated.")
@click.option("--preset", type=click.Choice(get_args(PresetName)), help="Use this pipeline from now on.")
@json_option
@with_site
def train(
    admin: Admin, ham: tuple[str, ...], spam: tuple[str, ...], preset: str | None, as_json: bool
) -> None:
    """Record messages, then build and activate a model from all that are stored.

    A PATH is a message file, a folder, a Maildir, an mbox, imaps://USER@HOST/FOLDER, or - for standard
    input. What is new in the
    watched folders is recorded too. The preset, and any --set that changes the pipeline, are saved.
    """
    if (ham + spam).count("-") > 1:
        raise click.UsageError("Standard input can be read only once.")
    passwords = passwords_for(admin, ham + spam)
    with progress_bar() as progress:
        done = admin.call(training.train, ham, spam, preset, passwords, progress=progress).value
    for report in (done.folders, done.spam, done.ham):
        warn_of_losses(report)
    if as_json:
        reports = {"ham": totals(done.ham), "spam": totals(done.spam), "folders": totals(done.folders)}
        print_json(
            reports | {"conflicts": done.conflicts, "model": done.version, "note": done.rebuild.reason}
        )
    else:
        _print(done, bool(ham), bool(spam))
    for paths, report in ((ham, done.ham), (spam, done.spam)):
        if report.unreadable and not report.taught:
            raise InputError(f"Nothing in {', '.join(paths)} could be read.")


def _print(done: training.Training, given_ham: bool, given_spam: bool) -> None:
    for title, report, shown in (
        ("Ham", done.ham, given_ham),
        ("Spam", done.spam, given_spam),
        ("Watched folders", done.folders, bool(done.folders.taught)),
    ):
        if shown:
            click.echo(f"{title}: {summary(report)}.")
            print_account(report.account)
    if done.conflicts:
        click.echo(
            f"Given as both ham and spam: {done.conflicts:,}. Those that we had delivered as wanted count "
            "as spam, and the rest as ham."
        )
    if done.released:
        click.echo("The rollback is released.")
    if (version := done.version) is None:
        click.echo(f"There is no model yet, so nothing is flagged. {done.rebuild.reason}")
        return
    click.echo(
        f"Model {version.number} is active: preset {version.pipeline['preset']}, {version.ham:,} ham and "
        f"{version.spam:,} spam, {version.features_after:,} features."
    )
    if version.set_aside:
        click.echo(printable(f"Set aside, as added after arrival: {'; '.join(version.set_aside)}."))
    click.echo(f"Cross-validated: {describe_figures(version)}.")
