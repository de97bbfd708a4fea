"""`synsift export`."""

import sys
from pathlib import Path
from typing import get_args

import click

from synsift.admin.folders import watched
from synsift.admin.interface import Admin
from synsift.admin.stored import Label, labelled_as
from synsift.cli.options import json_option, with_site
from synsift.cli.output import print_json, progress_bar
from synsift.common.errors import InputError
from synsift.common.files import replacing
from synsift.common.text import printable
from synsift.mail.mailboxes import write_mbox

LABELS: tuple[Label, ...] = get_args(Label)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, allow_dash=True, path_type=Path), required=False)
@click.option("--label", type=click.Choice(LABELS), help="Write just this class, to standard output.")
@click.option("--force", is_flag=True, help="Replace the files if they exist.")
@json_option
@with_site
def export(admin: Admin, folder: Path | None, label: Label | None, force: bool, as_json: bool) -> None:
    """Write all stored messages to FOLDER/ham.mbox and FOLDER/spam.mbox."""
    if folder is None or folder == Path("-"):
        if label is None or sys.stdout.isatty():
            raise click.UsageError("Name a folder, or give --label and redirect the output.")
        write_mbox(sys.stdout.buffer, admin.call(labelled_as, label))
        return
    if label:
        raise click.UsageError("--label writes to standard output. Give it or a folder, not both.")
    files = {label: folder / f"{label}.mbox" for label in LABELS}
    for root in () if admin.host else admin.call(watched):
        if folder.resolve().is_relative_to(Path(root.path).resolve()):
            raise InputError(f"All mail in {root.path} is learned as {root.label}. Export to another folder.")
    if not force and (taken := [path for path in files.values() if path.exists()]):
        raise InputError(f"{taken[0]} exists. Name another folder, or give --force to replace it.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for label, path in files.items():
        with progress_bar() as progress, replacing(path) as file:
            count = write_mbox(file, admin.call(labelled_as, label, progress=progress))
        if as_json:
            print_json({"path": path, "messages": count})
        else:
            click.echo(printable(f"{path}: {count:,} messages."))
