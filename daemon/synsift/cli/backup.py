"""`synsift backup`."""

import sys
from pathlib import Path

import click

from synsift.admin.interface import Admin
from synsift.admin.upkeep import backup_pieces, is_backup
from synsift.cli.options import json_option, with_site
from synsift.cli.output import print_json, progress_bar
from synsift.common.errors import InputError
from synsift.common.files import replacing
from synsift.common.text import printable


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE even if it is not an earlier backup.")
@json_option
@with_site
def backup(admin: Admin, file: Path, force: bool, as_json: bool) -> None:
    """Write the whole home to FILE, a .tar.gz, or with - to standard output. The filter may be running.

    FILE holds people's mail, unencrypted. It replaces an earlier backup only once it is complete.
    """
    if file == Path("-"):
        if sys.stdout.isatty():
            raise click.UsageError("Name a file, or redirect the output.")
        sys.stdout.buffer.writelines(admin.call(backup_pieces))
        return
    if not file.parent.is_dir():
        raise InputError(f"The folder {file.parent} does not exist. Create it, or write elsewhere.")
    if file.exists() and not file.is_file():
        raise InputError(f"{file} is not a plain file. Give - and redirect the output.")
    if file.exists() and file.stat().st_size and not (force or is_backup(file)):
        raise InputError(f"{file} exists and is not a backup. Name another, or give --force to replace it.")
    with progress_bar() as progress, replacing(file.resolve(), private=True) as written:
        written.writelines(admin.call(backup_pieces, progress=progress))
        size = written.tell()
    if as_json:
        print_json({"path": file, "bytes": size})
    else:
        click.echo(printable(f"Wrote {file}, {size / 1e6:,.1f} MB. It holds people's mail: keep it safe."))
