"""The `synsift` command. A subcommand's module is imported only when it runs, so that each starts fast."""

import errno
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import Any

import click

from synsift.common.errors import SynsiftError
from synsift.common.text import printable
from synsift.common.version import __version__

# Each is the function of that name in the module of that name.
COMMANDS = (
    "demo", "init", "train", "serve", "status", "doctor", "learn", "classify", "explain", "filter",
    "history", "review", "lessons", "lists", "report", "models", "languages", "export", "backup",
    "restore", "erase", "settings", "evaluate", "gui", "admin",
)  # fmt: skip
# Set for the window's ssh, which then runs this program with a question as its one argument.
ASKING_VARIABLE = "SYNSIFT_ASKPASS"
# A failed write does not say to which file.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    def main(self, args: Sequence[str] | None = None, *more: Any, **options: Any) -> Any:
        if not (args and "status" in args and any(word.startswith("--check") for word in args)):
            return super().main(args, *more, **options)
        from synsift.cli.monitoring import conclude

        # A monitor would take the usual statuses of failure, 1 and 2, for WARNING and CRITICAL.
        options["standalone_mode"] = False
        try:
            return super().main(args, *more, **options)
        except click.ClickException as error:
            conclude("UNKNOWN", error.format_message())
        except Exception as error:
            conclude("UNKNOWN", repr(error))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except SynsiftError as error:
            raise click.ClickException("\n".join(map(printable, str(error).splitlines()))) from error
        except UnicodeEncodeError as error:
            raise click.ClickException(
                f"{error.object[:200]!a} is not text in this locale. Try again with LC_ALL=C.UTF-8."
            ) from error
        except OSError as error:
            if error.errno in _NO_ROOM:
                raise click.ClickException(f"{error.strerror}. Free some space, and try again.") from error
            if error.filename is None:
                raise
            raise click.ClickException(printable(f"{error.filename}: {error.strerror}.")) from error


@click.group("synsift", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
@click.option("--home", metavar="DIR", help="The filter's folder, as for each command.")
def synsift(home: str | None) -> None:
    """A learning spam filter that reads mail in concepts and explains itself.

    Start with `synsift demo`, or teach it your own mail with `synsift train --ham PATH --spam PATH`.
    """
    if home:
        os.environ["SYNSIFT_HOME"] = home


def main() -> None:
    # Work is spread over processes, where a pool of BLAS threads in each only costs time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # By default the collector runs hundreds of times during the imports alone, and finds nothing.
    gc.set_threshold(20_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for what the locale cannot show
    if ASKING_VARIABLE in os.environ and len(sys.argv) == 2 and sys.argv[1] not in COMMANDS:
        from synsift.cli.gui import answer_ssh

        answer_ssh(sys.argv[1])
    synsift(sys.argv[1:], prog_name="synsift")
