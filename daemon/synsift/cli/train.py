"""`synsift train`."""

from pathlib import Path
from typing import get_args

import click

from synsift.admin import folders, training
from synsift.admin.interface import Admin
from synsift.admin.models import describe_figures
from synsift.cli.options import json_option, with_site
from synsift.cli.output import print_json, print_table, progress_bar
from synsift.cli.passwords import passwords_for
from synsift.cli.teaching_output import print_account, summary, totals, warn_of_losses, warn_of_unreadable
from synsift.common.errors import InputError
from synsift.common.memory import reuse_freed_memory
from synsift.common.text import printable
from synsift.common.wording import counted
from synsift.mail.imap.urls import is_imap
from synsift.settings.presets import PresetName


@click.command()
@click.option("--ham", multiple=True, metavar="PATH", help="Wanted mail. May be repeated.")
@click.option("--spam", multiple=True, metavar="PATH", help="Spam. May be repeated.")
@click.option(
    "--site",
    "sites",
    multiple=True,
    metavar="ROOT",
    help="Every user's mail under this folder or quoted pattern, on the filter's machine. May be repeated.",
)
@click.option(
    "--per-user",
    type=click.IntRange(1),
    metavar="N",
    help="With --site, take each user's newest N ham and N spam. Default: a fair share.",
)
@click.option("--dry-run", is_flag=True, help="With --site, only show what would be learned.")
@click.option("--watch", is_flag=True, help="Go on learning from these, and keep any password that is typed.")
@click.option("--preset", type=click.Choice(get_args(PresetName)), help="Use this pipeline from now on.")
@json_option
@with_site
def train(
    admin: Admin,
    ham: tuple[str, ...],
    spam: tuple[str, ...],
    sites: tuple[str, ...],
    per_user: int | None,
    dry_run: bool,
    watch: bool,
    preset: str | None,
    as_json: bool,
) -> None:
    """Record messages, then build and activate a model from all that are stored.

    A PATH is a message file, a folder, a Maildir, an mbox, imaps://USER@HOST/FOLDER, or - for standard
    input. What is new in the watched folders is recorded too. The preset, and any --set that changes the
    pipeline, are saved.
    """
    _check(admin, ham + spam, sites, bool(per_user), dry_run, watch)
    sites = sites if admin.host else _absolute(sites)
    if dry_run:
        with progress_bar() as progress:
            survey = admin.call(training.survey_site, sites, per_user, progress=progress)
        warn_of_unreadable(survey.unreadable)
        print_json({"site": _described(survey)}) if as_json else _print_survey(survey)
        return
    passwords = passwords_for(admin, ham + spam)
    reuse_freed_memory()
    with progress_bar() as progress:
        done = admin.call(
            training.train, ham, spam, preset, passwords, sites, per_user, progress=progress
        ).value
    if done.site:
        warn_of_unreadable(done.site.unreadable)
    for report in (done.folders, done.spam, done.ham):
        warn_of_losses(report)
    if as_json:
        reports = {"ham": totals(done.ham), "spam": totals(done.spam), "folders": totals(done.folders)}
        reports |= {"site": _described(done.site)} if done.site else {}
        print_json(
            reports | {"conflicts": done.conflicts, "model": done.version, "note": done.rebuild.reason}
        )
    else:
        _print(done, bool(ham), bool(spam))
    for paths, report in ((ham, done.ham), (spam, done.spam)):
        if report.unreadable and not report.taught:
            raise InputError(f"Nothing in {', '.join(paths)} could be read.")
    if done.site and done.site.unreadable and not any(user.ham or user.spam for user in done.site.users):
        raise InputError(f"Nothing in {', '.join(sites)} could be read.")
    if watch:
        admin.call(folders.keep_watching, _absolute(ham), _absolute(spam), sites, passwords)
        click.echo("While `synsift serve` runs, it goes on learning from these.", err=as_json)


def _check(
    admin: Admin, paths: tuple[str, ...], sites: tuple[str, ...], per_user: bool, dry_run: bool, watch: bool
) -> None:
    mistakes = {
        "Standard input can be read only once.": paths.count("-") > 1,
        "--site names folders on disk. Give an IMAP account as --ham and --spam.": any(map(is_imap, sites)),
        "--per-user and --dry-run need --site.": (per_user or dry_run) and not sites,
        "--dry-run takes no --ham, --spam or --watch.": dry_run and (paths or watch),
        "--watch needs --site, or PATHs that the filter's machine can read again.": watch
        and (not (paths or sites) or "-" in paths or (admin.host and not all(map(is_imap, paths)))),
    }
    for text, is_made in mistakes.items():
        if is_made:
            raise click.UsageError(text)


def _absolute(paths: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(path if is_imap(path) else str(Path(path).expanduser().absolute()) for path in paths)


def _described(survey: training.Survey) -> dict[str, object]:
    return {"users": survey.users, "unreadable": [item._asdict() for item in survey.unreadable]}


def _print_survey(survey: training.Survey) -> None:
    users = survey.users
    print_table(
        ["User", ">Ham", ">Spam", ">Sent", "Mailbox"],
        (
            (
                u.owner,
                f"{u.ham:,}",
                f"{u.spam:,}" if u.has_junk else "no Junk",
                f"{u.letters:,}",
                ", ".join(u.paths),
            )
            for u in users
        ),
    )
    ham, spam = sum(user.ham for user in users), sum(user.spam for user in users)
    click.echo(f"Site: the newest {ham:,} ham and {spam:,} spam of {counted(len(users), 'user')}.")
    if own := sum(user.own_verdicts for user in users):
        click.echo(f"  Left out {own:,} that only lie where the filter's own verdict sent them.")
    for user in users:
        if share := user.wanted_in_junk:
            click.echo(
                printable(
                    f"  Left out the Junk of {user.owner}: {share:.0%} of it looks like wanted mail. "
                    "If it is spam, give it as --spam."
                )
            )


def _print(done: training.Training, given_ham: bool, given_spam: bool) -> None:
    if done.site:
        _print_survey(done.site)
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
