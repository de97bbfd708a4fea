"""`synsift lessons`."""

import dataclasses
import re
import sys

import click

from synsift.admin import lessons as calls
from synsift.admin.interface import Admin
from synsift.cli.options import json_option, mailbox, with_site
from synsift.cli.output import print_json
from synsift.cli.times import local_time, parse_since
from synsift.common.text import printable
from synsift.common.wording import counted

_ON_A_TERMINAL = 30
_ADMINISTRATOR = "administrator"


def _span(_context: click.Context, _parameter: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"([0-9]{1,15})(?:-([0-9]{1,15}))?", text)):
        raise click.BadParameter(f"{text!r} is no lesson's number. Write 412, or 400-412.")
    first, last = sorted((int(found[1]), int(found[2] or found[1])))
    return first, last


@click.command()
@click.argument("numbers", metavar="[NUMBER|FIRST-LAST]", required=False, callback=_span)
@click.option("--by", metavar="ADDRESS", help=f"Only that user's, or with '{_ADMINISTRATOR}' the site's.")
@click.option("--since", metavar="WHEN", help="Only since then: 30m, 2h, 7d, or a date such as 2026-12-31.")
@click.option("--waiting", is_flag=True, help="Only those that wait for review.")
@click.option("--limit", type=click.IntRange(1, 2**62), metavar="N", help="Only the newest so many.")
@click.option("--undo", "action", flag_value="undo", help="Take those lessons back.")
@click.option("--confirm", "action", flag_value="confirm", help="Make those lessons count for everyone.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@click.option(
    "--ignore", metavar="ADDRESS", callback=mailbox, help="Let that user teach only their own mail."
)
@click.option("--heed", metavar="ADDRESS", callback=mailbox, help="Stop ignoring that user.")
@json_option
@with_site
def lessons(
    admin: Admin,
    numbers: tuple[int, int] | None,
    by: str | None,
    since: str | None,
    waiting: bool,
    limit: int | None,
    action: str | None,
    yes: bool,
    ignore: str,
    heed: str,
    as_json: bool,
) -> None:
    """List who taught what, and undo or confirm any selection.

    A lesson's reach is "site" or "agreed" if it counts for everyone, and "own" if it counts for its teacher
    and helps the model a little. One that is "held" for review, "overruled" by the administrator or
    "ignored" counts for its teacher alone.
    """
    # An empty value, as from a script's unset variable, is an error: it must not widen what is undone.
    teacher = "" if by == _ADMINISTRATOR else mailbox(None, None, by) or None
    start = None if since is None else parse_since(since)
    selection = calls.Selection(teacher, start, waiting, numbers, None, limit)
    if ignore or heed:
        if action or (ignore and heed) or selection != calls.Selection():
            raise click.UsageError("--ignore and --heed each stand alone.")
        count = admin.call(calls.set_ignored, ignore or heed, bool(ignore))
        fate = "is ignored: their lessons count for them alone" if ignore else "is not ignored"
        click.echo(printable(f"{ignore or heed} {fate}. They have given {counted(count, 'lesson')}."))
    elif action:
        _change(admin, selection, action, yes)
    elif as_json:
        for one in admin.call(calls.find, selection):
            print_json(one._asdict() | {"identity": one.identity.hex()})
    else:
        _list(admin, selection)


def _list(admin: Admin, selection: calls.Selection) -> None:
    if is_cut := not selection.limit and sys.stdout.isatty():
        selection = dataclasses.replace(selection, limit=_ON_A_TERMINAL)
    count = 0
    for count, one in enumerate(admin.call(calls.find, selection), 1):
        if count == 1 and sys.stdout.isatty():
            click.secho(
                f"{'Lesson':>7}  {'Time':12}  Label  {'Reach':9}  {'Teacher':24}  Through  Subject", bold=True
            )
        who = f"{one.teacher or _ADMINISTRATOR:24}  {one.channel:7}"
        line = f"{one.number:7}  {local_time(one.time):12}  {one.label:5}  {one.reach:9}  {who}"
        click.echo(printable(f"{line}  {one.subject[:60]}"))
    if not count:
        click.echo("No lesson matches.", err=True)
    elif is_cut and count == _ON_A_TERMINAL:
        click.echo(f"These are the newest {count}. --limit shows more.", err=True)
    if ignored := admin.call(calls.ignored):
        click.echo(printable(f"Ignored: {', '.join(ignored)}."), err=True)


def _change(admin: Admin, selection: calls.Selection, action: str, yes: bool) -> None:
    if selection == calls.Selection():
        raise click.UsageError(
            f"Say which lessons to {action}: by number, --by, --since, --waiting or --limit."
        )
    chosen = admin.call(calls.numbers, selection)
    if not chosen:
        click.echo("No lesson matches.", err=True)
        return
    if not yes:
        _list(admin, dataclasses.replace(selection, limit=min(len(chosen), 10)))
        click.confirm(f"{action.capitalize()} {counted(len(chosen), 'lesson')}?", abort=True, err=True)
    if action == "confirm":
        done = admin.call(calls.confirm, chosen).value
        click.echo(f"{counted(done, 'lesson')} of users confirmed for everyone.")
    else:
        done = admin.call(calls.take_back, chosen).value
        click.echo(f"{counted(done, 'lesson')} taken back.")
