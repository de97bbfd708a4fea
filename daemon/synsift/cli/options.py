"""The options that every command takes."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from synsift.admin.site import Site
from synsift.mail.addresses import typed_mailbox
from synsift.settings import parse_assignments


def with_site(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--home` and `--set`, and pass them as the command's first argument: the `Admin` of that home."""

    @click.option(
        "--home",
        type=click.Path(file_okay=False, readable=False, path_type=Path),
        help="The folder with the settings, database and models. Default: $SYNSIFT_HOME, "
        "else /var/lib/synsift if it exists, else your own data folder.",
    )
    @click.option("--set", "assignments", metavar="KEY=VALUE", multiple=True, help="Override a setting.")
    @functools.wraps(command)
    def run(home: Path | None, assignments: tuple[str, ...], **options: Any) -> None:
        command(Site(home, parse_assignments(assignments)), **options)

    return run


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, one object a line.")


def mailbox(_context: object, _parameter: object, text: str | None) -> str:
    """The callback of an option that names a user."""
    return "" if text is None else typed_mailbox(text)


recipient_option = click.option(
    "--recipient",
    metavar="ADDRESS",
    callback=mailbox,
    help="Give the verdict for that user. Default: for the one whom delivery noted in the message.",
)
