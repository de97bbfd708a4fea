"""`synsift init`. The snippets alone go to standard output, so that they can be redirected."""

import os
import shlex
from pathlib import Path
from typing import Any

import click

from synsift.admin.interface import Admin
from synsift.admin.setup import SERVERS, initialise
from synsift.cli.options import named_home, with_site
from synsift.common.text import printable
from synsift.settings.describing import as_toml


@click.command(epilog=f"SERVER is one of: {', '.join(SERVERS)}.")
@click.argument("servers", nargs=-1, metavar="[SERVER]...", type=click.Choice(SERVERS, case_sensitive=False))
@click.option(
    "--into",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Save the snippets as files in this folder, on the home's machine, instead of printing them.",
)
@with_site
def init(admin: Admin, servers: tuple[str, ...], folder: Path | None) -> None:
    """Write a commented synsift.toml, and print what your mail server needs.

    The new file holds the settings that each SERVER needs, and those given with --set. No file that
    exists is changed: if synsift.toml lacks a setting, the command that saves it is shown.
    """
    if folder and not servers:
        raise click.UsageError("--into needs a SERVER, such as dovecot.")
    setup = admin.call(initialise, servers, folder)
    is_named = named_home() or (os.environ.get("SYNSIFT_HOME") and not admin.host)
    command = "synsift" + (f" --home {shlex.quote(str(setup.settings_file.parent))}" if is_named else "")
    if setup.wrote_settings:
        _say(f"Wrote {setup.settings_file}{', with:' if setup.changes else '.'}")
        for key, value in setup.changes.items():
            _say(f"  {key} = {as_toml(value)}")
    else:
        _say(f"{setup.settings_file} exists, and is left as it is.")
    for path in setup.written:
        _say(f"Wrote {path}.")
    for path in setup.kept:
        _say(f"{path} differs from the snippet, and is left as it is.")
    for snippet in setup.snippets:
        first = snippet.files[0].name
        _say("")
        _say(
            f"For {snippet.title}:" + (f" follow the steps at the top of {folder / first}." if folder else "")
        )
        if not folder:
            click.echo(snippet.text, nl=False)
    _say("")
    if admin.host:
        _say(f"All that is on {admin.host}. Run the commands below there, or add --ssh {admin.host}.")
    if setup.changes and not setup.wrote_settings:
        _say("Save the settings that are still missing:")
        _say(f"  {command} settings {shlex.join(map(_assignment, setup.changes.items()))}")
    if not servers:
        _say(f"For your mail server's part, run `{command} init SERVER` with one of: {', '.join(SERVERS)}.")
    _say(f"Next, teach it with `{command} train --ham PATH --spam PATH`, and check with `{command} doctor`.")


def _assignment(change: tuple[str, Any]) -> str:
    key, value = change
    if isinstance(value, tuple | list):
        value = ",".join(map(str, value))
    return f"{key}={value if isinstance(value, str) else as_toml(value)}"


def _say(line: str) -> None:
    click.echo(printable(line), err=True)
