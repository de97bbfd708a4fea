"""`synsift report`."""

import click
import msgspec

from synsift.admin.interface import Admin
from synsift.admin.upkeep import Volume, live_report
from synsift.cli.options import json_option, with_site
from synsift.cli.output import print_json, print_table
from synsift.cli.times import local_time, parse_since

MOST_ROWS = 50

_COLUMNS = [">Messages", ">Ham", ">Unsure", ">Spam", ">Unscanned", ">Rescues", ">Misses"]
_KINDS = {"ham_flagged": "Ham flagged", "spam_missed": "Spam missed"}


@click.command()
@click.option("--since", default="30d", show_default=True, metavar="WHEN", help="A span, or a date.")
@json_option
@with_site
def report(admin: Admin, since: str, as_json: bool) -> None:
    """Show volumes, rescues from Junk and reported misses by week, domain and user.

    It says when the model errs more on live mail than it did in cross-validation.
    """
    found = admin.call(live_report, parse_since(since))
    if as_json:
        print_json(found)
        return
    if found.oldest is None:
        click.echo("The history holds no mail of that time.")
        return
    click.echo(f"Mail scanned since {local_time(found.oldest)}.")
    _print("Week of", [*found.weeks, msgspec.structs.replace(found.total, name="All")])
    for heading, volumes in (("Domain", found.domains), ("User", found.users)):
        _print(heading, volumes[:MOST_ROWS])
        if len(volumes) > MOST_ROWS:
            click.echo(f"--json has the other {len(volumes) - MOST_ROWS:,}.")
    for rate in found.rates:
        if rate.live is not None:
            promise = "" if rate.promised is None else f", and promised {rate.promised:.2%}"
            counts = f"{rate.errors:,} of {rate.total:,} ({rate.live:.2%})"
            click.echo(f"{_KINDS[rate.kind]} by the model: {counts}{promise}.")
    click.echo("Only errors that someone reported are counted.")
    for warning in found.warnings:
        click.echo(warning)


def _print(heading: str, volumes: list[Volume]) -> None:
    rows = map(msgspec.structs.astuple, volumes)
    print_table(
        [heading, *_COLUMNS], [[name or "(unknown)", *map("{:,}".format, rest)] for name, *rest in rows]
    )
