"""What commands print: JSON lines, tables and progress bars. Text from mail stays text in each."""

import contextlib
import json
import sys
from collections.abc import Iterable, Iterator, Sequence

import click
import msgspec

from synsift.common.text import printable
from synsift.progress import Progress, silent


def print_json(value: object) -> None:
    # ASCII escapes keep control characters and undecodable file names away from the terminal.
    sys.stdout.write(json.dumps(msgspec.to_builtins(value, enc_hook=str)) + "\n")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """A column whose name starts with ">" is set flush right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(
        box=box.SIMPLE_HEAD, title=title and Text(printable(title)), title_justify="left", pad_edge=False
    )
    for column in columns:
        justify = "right" if column.startswith(">") else "left"
        table.add_column(Text(column.removeprefix(">")), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 160).print(table)


def confirmed(question: str) -> bool:
    """Returns only on a yes. With nobody to ask, the command ends and says how to go on."""
    if not sys.stdin.isatty():
        raise click.ClickException(printable(f"{question} Nothing was changed: add --yes to go on."))
    return click.confirm(printable(question), abort=True, err=True)


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error while the block runs, if that is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import console, markup, progress

    with progress.Progress(
        console=console.Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda step, done, total: bar.update(
            task, description=markup.escape(printable(step)), completed=done, total=total or done + 1
        )
