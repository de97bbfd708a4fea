"""`synsift models`."""

from typing import Literal

import click
import msgspec

from synsift.admin.interface import Admin
from synsift.admin.models import Models, Switch, Version, list_models, switch_model
from synsift.cli.options import json_option, with_site
from synsift.cli.output import print_json, print_table
from synsift.cli.times import local_time


@click.command()
@click.argument("action", type=click.Choice(["list", "rollback", "activate", "release"]), default="list")
@click.argument("number", metavar="[VERSION]", type=click.IntRange(min=1), required=False)
@json_option
@with_site
def models(admin: Admin, action: Switch | Literal["list"], number: int | None, as_json: bool) -> None:
    """List model versions with their figures, or change the active one.

    \b
    rollback [VERSION]  Go back to that version, or by one. It stays until it is released.
    release             End a rollback. `synsift train` does so too.
    activate VERSION    Use that version, even if it was refused.
    """
    if number and action in ("list", "release"):
        raise click.UsageError(f"{action} takes no version.")
    if action == "activate" and number is None:
        raise click.UsageError("Name the version to activate.")
    if action != "list" and admin.call(switch_model, action, number).value is None:
        click.echo("No rollback was in force.", err=True)
    listed = admin.call(list_models)
    if as_json:
        for version in listed.versions:
            is_active = version.number == listed.active
            print_json(
                msgspec.structs.asdict(version) | {"active": is_active, "held": is_active and listed.pinned}
            )
    elif listed.versions:
        _print(listed)
    else:
        click.echo("There is no model yet. `synsift status` says what is missing.")


def _print(listed: Models) -> None:
    print_table(
        [">No.", "State", "Built", "Preset", ">Ham", ">Spam", ">Flagged", ">Missed", ">1−ROCA%"],
        [_row(version, listed) for version in listed.versions],
    )
    click.echo("Ham flagged, spam missed and 1−ROCA% are cross-validated.")
    for version in listed.versions:
        if version.refusal:
            click.echo(f"Model {version.number} was refused. {version.refusal}")
    if listed.pinned:
        click.echo(f"Model {listed.active} stays active until `synsift models release` or `synsift train`.")


def _row(version: Version, listed: Models) -> list[object]:
    state = "refused" if version.refusal else ""
    if version.number == listed.active:
        state = "active, pinned" if listed.pinned else "active"
    figures = version.figures
    return [
        *(version.number, state, local_time(version.created), version.pipeline["preset"]),
        *(f"{version.ham:,}", f"{version.spam:,}"),
        *(f"{figures['ham_flagged']:.2%}", f"{figures['spam_missed']:.2%}", f"{figures['roc_error']:.4f}"),
    ]
