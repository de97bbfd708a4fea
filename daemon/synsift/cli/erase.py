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
    shared = f", {plan.messages_shared:,} of which others received too" if plan.messages_shared else ""
    rebuilt = ", and the active one is built again without this mail" if plan.active in plan.models else ""
    for count, what in (
        (plan.messages, f"stored messages, with everyone's lessons on them{shared}"),
        (plan.lessons, "lessons that they gave"),
        (plan.entries, "entries of the history"),
        (plan.entries_shared, "mentions in entries that stay for other recipients"),
        (plan.dropped, "messages in the home's ham and spam folders"),
        (plan.saved_runs, "saved evaluations"),
        (plan.log_lines, "lines of the log"),
        (len(plan.models), f"model versions{rebuilt}"),
        (len(plan.old_homes), f"homes that a restore set aside, whole: {', '.join(plan.old_homes)}"),
    ):
        if count:
            yield f"{count:>9,} {what}"
