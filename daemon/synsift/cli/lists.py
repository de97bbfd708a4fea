"""`synsift lists`."""

from typing import Literal

import click

from synsift.admin import lists as calls
from synsift.admin.interface import Admin
from synsift.cli.options import json_option, with_site
from synsift.cli.output import print_json, print_table
from synsift.settings.lists import UNVERIFIED


@click.command()
@click.argument("action", type=click.Choice(["show", "allow", "block", "remove"]), default="show")
@click.argument("senders", nargs=-1, metavar="[SENDER]...")
@click.option("--user", metavar="ADDRESS", help="This user's lists, in place of the whole site's.")
@click.option("--domain", metavar="DOMAIN", help="The lists for every recipient at this domain of yours.")
@click.option("--unverified", is_flag=True, help="Allow without proof, so that anyone can forge the sender.")
@json_option
@with_site
def lists(
    admin: Admin,
    action: Literal["show", "allow", "block", "remove"],
    senders: tuple[str, ...],
    user: str | None,
    domain: str | None,
    unverified: bool,
    as_json: bool,
) -> None:
    """Show or change the allowed and blocked senders.

    A SENDER is user@example.org, @example.org for anyone there, *.example.org for its subdomains, or
    example.org for both. A change counts at once.
    """
    if user is not None and domain is not None:
        raise click.UsageError("Give --user or --domain, not both.")
    if (action == "show") == bool(senders):
        raise click.UsageError("show takes no sender." if senders else f"Name a sender to {action}.")
    if unverified and action != "allow":
        raise click.UsageError("--unverified goes only with allow.")
    owner = calls.Owner(user, domain)
    if action == "show":
        entries = admin.call(calls.entries, owner)
    elif action == "remove":
        entries = admin.call(calls.remove, owner, senders)
    else:
        texts = [f"{sender} {UNVERIFIED}" if unverified else sender for sender in senders]
        entries = admin.call(calls.add, owner, action, texts)
    if as_json:
        for entry in entries:
            print_json(entry._asdict())
    elif entries:
        if action != "show":
            click.echo("Removed:" if action == "remove" else "Added:")
        print_table(["For", "List", "Sender"], [_row(entry) for entry in entries])
    else:
        click.echo("There are no entries. `synsift lists allow SENDER` adds one, and so does `block`.")


def _row(entry: calls.ListEntry) -> list[object]:
    return [entry.owner or "the site", entry.kind, entry.sender + f" {UNVERIFIED}" * (not entry.needs_proof)]
