"""The options that every command takes."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from synsift.mail.addresses import typed_mailbox

if TYPE_CHECKING:
    from synsift.admin.site import Site

_Command = Callable[..., None]

home_option = click.option(
    "--home",
    type=click.Path(readable=False),
    metavar="DIRECTORY",
    help="The folder with the settings, database and models. Default: $SYNSIFT_HOME, "
    "else /var/lib/synsift if it exists, else your own data folder.",
)
set_option = click.option(
    "--set", "assignments", metavar="KEY=VALUE", multiple=True, help="Override a setting."
)
ssh_option = click.option(
    "--ssh", metavar="[USER@]HOST", help="Work on that machine's home, through your own ssh."
)


def with_local_site(command: _Command) -> _Command:
    """Add `--home` and `--set`, and pass them as the command's first argument: the `Site` of that home."""

    @home_option
    @set_option
    @functools.wraps(command)
    def run(home: str | None, assignments: tuple[str, ...], **options: Any) -> None:
        from synsift.admin.site import Site  # not for `filter`, which must start fast
        from synsift.settings import parse_assignments

        command(Site(Path(home) if home else None, parse_assignments(assignments)), **options)

    return run


def with_site(command: _Command) -> _Command:
    """For an administrative command. It gets `--ssh` too, and as its first argument some `Admin`."""

    @with_local_site
    @ssh_option
    @functools.wraps(command)
    def run(site: "Site", ssh: str | None, **options: Any) -> None:
        if ssh is None:
            return command(site, **options)
        from synsift.admin.transport.ssh import OverSsh

        with contextlib.closing(OverSsh(ssh, named_home(), site.overrides)) as admin:
            admin.wait_for_greeting()  # before a progress bar can cover what ssh asks
            return command(admin, **options)

    return run


def named_home() -> str | None:
    """As it was typed, before or after the command's name. $SYNSIFT_HOME is this machine's alone."""
    context = click.get_current_context()
    return context.params.get("home") or context.find_root().params.get("home")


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
