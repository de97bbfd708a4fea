"""`synsift restore`."""

import click

from synsift.admin.interface import Admin
from synsift.admin.upkeep import restore_backup, restore_would_replace
from synsift.cli.options import json_option, with_site
from synsift.cli.output import confirmed, print_json, progress_bar
from synsift.cli.times import local_time
from synsift.common.text import printable
from synsift.common.wording import counted


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("--yes", "-y", is_flag=True, help="Replace a home that is in use without asking.")
@json_option
@with_site
def restore(admin: Admin, file: str, yes: bool, as_json: bool) -> None:
    """Make the home what the backup FILE holds, or with - standard input. Stop the daemon first.

    What the home held is moved to a folder inside it.
    """
    if (held := admin.call(restore_would_replace)) and not yes:
        yes = confirmed(f"The home holds {held}. Set that aside, and restore the backup?")
    with progress_bar() as progress:
        done = admin.call(restore_backup, [file], yes, progress=progress)
    if as_json:
        print_json(done)
        return
    model = f"model {done.model}" if done.model else "no model"
    lines = [
        f"Restored the backup of {local_time(done.created)} to {done.home}: {done.ham:,} ham, "
        f"{done.spam:,} spam, {model} and {counted(done.scans, 'scanned message')}.",
        *done.notes,
    ]
    if done.set_aside:
        lines.append(f"What was there is now in {done.set_aside}. Delete that once all is well.")
    click.echo("\n".join(map(printable, lines)))
