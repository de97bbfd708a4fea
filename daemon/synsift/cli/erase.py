"""`synsift erase`."""

from collections.abc import Iterator

import click
import msgspec

from synsift.admin.interface import Admin
from synsift.admin.upkeep import Erasure, erase_person, plan_erasure
from synsift.cli.options import json_option, with_site
from synsift.cli.output import confirmed, print_json, progress_bar
from synsift.common.text import printable


@click.command()
@click.option("--address", required=True, metavar="ADDRESS", help="Case and any +detail are ignored.")
@click.option("--yes", "-y", is_flag=True, help="Erase without asking.")
@json_option
@with_site
def erase(admin: Admin, address: str, yes: bool, as_json: bool) -> None:
    """Remove a person's mail and lessons from the whole home, for good. It first shows what will go.

    The filter may be running. Mailboxes and backups are not changed.
    """

    def show(erasure: Erasure, is_done: bool, lines: list[str]) -> None:
        if as_json:
            print_json(msgspec.to_builtins(erasure) | {"erased": is_done})
        else:
            click.echo("\n".join(map(printable, lines)))

    with progress_bar() as progress:
        plan = admin.call(plan_erasure, address, progress=progress)
    if plan.is_empty:
        show(plan, False, [f"Nothing of {plan.address} was found.", *plan.notes])
    else:
        show(plan, False, [f"Erasing {plan.address} removes:", *_planned(plan), *plan.notes])
    if yes or (not plan.is_empty and confirmed("Erase this for good?")):
        with progress_bar() as progress:
            done = admin.call(erase_person, address, progress=progress)
        model = f" Model {done.active} is active." if done.active and done.active != plan.active else ""
        lines = [f"Erased {done.address}.{model}", *(note for note in done.notes if note not in plan.notes)]
        show(done, True, [*lines, "Earlier backups, mailboxes and logs outside the home are not changed."])


def _planned(plan: Erasure) -> Iterator[str]:
    shared = f", of which others received {plan.messages_shared:,} too" if plan.messages_shared else ""
    rebuilt = ". The active one is built again without this mail" if plan.active in plan.models else ""
    for what, count, more in (
        ("Stored messages, with everyone's lessons on them", plan.messages, shared),
        ("Lessons that they gave", plan.lessons, ""),
        ("List entries, and records of who wrote to whom", plan.ties, ""),
        ("Entries of the history", plan.entries, ""),
        ("Mentions in entries that stay for other recipients", plan.entries_shared, ""),
        ("Messages in the home's ham and spam folders", plan.dropped, ""),
        ("Saved evaluations", plan.saved_runs, ""),
        ("Lines of the log", plan.log_lines, ""),
        ("Model versions", len(plan.models), rebuilt),
        ("Homes that a restore set aside, whole", len(plan.old_homes), f" ({', '.join(plan.old_homes)})"),
    ):
        if count:
            yield f"  {what}: {count:,}{more}"
