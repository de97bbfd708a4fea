"""`synsift export`."""

import sys
from pathlib import Path

import click

from synsift.admin import stored
from synsift.cli.options import Site, json_option, with_site
from synsift.cli.output import print_json, progress_bar
from synsift.common.text import printable
from synsift.store.messages import LABELS, Label


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, allow_dash=True, path_type=Path), required=False)
@click.option("--label", type=click.Choice(LABELS), help="Write just this class, to standard output.")
@click.option("--force", is_flag=True, help="Replace the files if they exist.")
@json_option
@with_site
def export(site: Site, folder: Path | None, label: Label | None, force: bool, as_json: bool) -> None:
    """Write all stored messages to FOLDER/ham.mbox and FOLDER/spam.mbox."""
    if folder is None or folder == Path("-"):
        if label is None or sys.stdout.isatty():
            raise click.UsageError("Name a folder, or give --label and redirect the output.")
        stored.export_label(site.home, label, sys.stdout.buffer)
        return
    if label:
        raise click.UsageError("--label writes to standard output. Give it or a folder, not both.")
    with progress_bar() as progress:
        written = stored.export(site.home, site.settings, folder, force, progress)
    for path, count in written.items():
        if as_json:
            print_json({"path": path, "messages": count})
        else:
            click.echo(printable(f"{path}: {count:,} messages."))
