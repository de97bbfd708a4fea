"""`synsift filter`. Its caller trusts it with the only copy, so even a wrong option lets the message out."""

import gc
import os
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from synsift.cli.options import home_option, set_option
from synsift.common.errors import SettingsError
from synsift.filtering.piping import Opener, filter_message, warn
from synsift.settings.home import Home

if TYPE_CHECKING:
    from synsift.settings import Settings

EXIT_CODES = {
    "filter": {"ham": 0, "unsure": 0, "spam": 0, "unscanned": 0},
    "spamc": {"ham": 0, "unsure": 0, "spam": 1, "unscanned": 0},
    "bogofilter": {"ham": 1, "unsure": 2, "spam": 0, "unscanned": 3},
}


class _Forgiving(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = " ".join(args).replace("=", " ").split()
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if os.isatty(0):
                raise
            # To a script written for bogofilter, 0 would mean spam.
            _pass_unscanned(error.format_message(), "bogofilter" if "bogofilter" in words else "filter")

    def invoke(self, ctx: click.Context) -> None:
        if os.isatty(0):
            raise click.UsageError("Pipe a message in. For a file, use `synsift classify PATH`.", ctx)
        super().invoke(ctx)


@click.command(cls=_Forgiving)
@click.option(
    "--exit-codes",
    type=click.Choice(EXIT_CODES),
    default="filter",
    help="filter, the default: 0 whatever the verdict. spamc: 1 for spam, else 0. "
    "bogofilter: 0 spam, 1 ham, 2 unsure, 3 unscanned.",
)
@click.option("--recipient", metavar="ADDRESS", default="", help="Give the verdict for that user.")
@click.option(
    "--defer",
    is_flag=True,
    help="Exit with 75 if the message cannot be scored yet. For callers that then keep it and try again.",
)
@home_option
@set_option
def filter(
    home: str | None, assignments: tuple[str, ...], exit_codes: str, recipient: str, defer: bool
) -> None:
    """Copy a message from standard input to standard output, tagged.

    For procmail, maildrop, fdm and getmail. If anything keeps the message from being scored, it comes
    out marked as unscanned, and the cause goes to standard error. The exit code 75 means "try again
    later": the message could not be read or written.
    """
    _run(lambda: Home.open(Path(home) if home else None), exit_codes, recipient, assignments, defer)


def upgrade(home: Home, settings: "Settings") -> None:
    from synsift.learning.trigger import await_upgrade  # slow to import, and seldom needed

    await_upgrade(home, settings)


def _pass_unscanned(complaint: str, exit_codes: str) -> NoReturn:
    def refuse() -> NoReturn:
        raise SettingsError(complaint)

    _run(refuse, exit_codes)


def _run(
    open_home: Opener,
    exit_codes: str,
    recipient: str = "",
    assignments: tuple[str, ...] = (),
    defer: bool = False,
) -> NoReturn:
    """It ends without clearing Python's memory, which would take a sixth of the time."""
    gc.set_threshold(500_000)  # above what the imports make, so that an ordinary message needs no collection
    try:
        with os.fdopen(0, "rb", closefd=False) as source, os.fdopen(1, "wb", closefd=False) as sink:
            filtered = filter_message(source, sink, open_home, upgrade, recipient, assignments)
    except (OSError, MemoryError) as error:
        warn(f"The message could not be passed on: {getattr(error, 'strerror', None) or 'out of memory'}.")
        os._exit(os.EX_TEMPFAIL)
    # Only on request, since some callers drop a message whose filter fails, as fdm does with a stdin account.
    if defer and filtered.is_deferred:
        os._exit(os.EX_TEMPFAIL)
    os._exit(EXIT_CODES[exit_codes][filtered.verdict.label])
