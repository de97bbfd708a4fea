"""What commands print: JSON lines, tables and progress bars. Text from mail stays text in each."""

import contextlib
import itertools
import json
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence

import click
import msgspec

from synsift.common.text import printable
from synsift.progress import Progress, silent

_GAP = "   "
_NARROWEST = 4
_LONGEST_WHOLE_WORD = 30


def print_json(value: object) -> None:
    # ASCII escapes keep control characters and undecodable file names away from the terminal.
    sys.stdout.write(json.dumps(msgspec.to_builtins(value, enc_hook=str)) + "\n")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """A column whose name starts with ">" is set flush right. Cells are folded to fit the line."""
    from wcwidth import ljust, rjust, width, wrap

    head = [column.removeprefix(">") for column in columns]
    body = [[printable(str(cell)) for cell in row] for row in rows]
    sizes = _column_sizes([head, *body], line_width() - len(_GAP) * (len(head) - 1) - 2)
    pads = [rjust if column.startswith(">") else ljust for column in columns]

    def lines_of(cells: list[str]) -> Iterator[str]:
        folded = (
            [cell] if width(cell) <= size else wrap(cell, size, break_on_hyphens=False)
            for cell, size in zip(cells, sizes, strict=True)
        )
        for parts in itertools.zip_longest(*folded, fillvalue=""):
            padded = (pad(part, size) for pad, part, size in zip(pads, parts, sizes, strict=True))
            yield f" {_GAP.join(padded)}".rstrip()

    rule = "─" if sys.stdout.encoding.lower().startswith("utf") else "-"
    lines = [printable(title), ""] if title else [""]
    lines += [click.style(line, bold=True) if sys.stdout.isatty() else line for line in lines_of(head)]
    lines.append(" " + rule * (sum(sizes) + len(_GAP) * (len(sizes) - 1)))
    print(*lines, *(line for cells in body for line in lines_of(cells)), "", sep="\n", flush=True)


def line_width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 160


def _column_sizes(rows: list[list[str]], room: int) -> list[int]:
    """The widest column gives way, but none splits a word while another can fold at a space."""
    from wcwidth import width

    columns = list(zip(*rows, strict=True))
    sizes = [min(max(map(width, cells)), max(room, _NARROWEST)) for cells in columns]
    words = [min(max(map(width, " ".join(cells).split(" "))), _LONGEST_WHOLE_WORD) for cells in columns]
    while sum(sizes) > room and max(sizes) > _NARROWEST:
        at = max(range(len(sizes)), key=lambda at: (sizes[at] > max(words[at], _NARROWEST), sizes[at]))
        sizes[at] -= 1
    return sizes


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
    from tqdm import tqdm

    # Steps differ in their units, so neither a rate nor a time left would mean much.
    form = "{desc} {percentage:3.0f}% |{bar}| {elapsed}"
    with tqdm(desc="Starting", total=1, bar_format=form, leave=False, dynamic_ncols=True, miniters=0) as bar:

        def show(step: str, done: int, total: int) -> None:
            is_new = (name := printable(step)) != bar.desc
            bar.desc, bar.n, bar.total = name, done, max(total or done + 1, done)
            if is_new:
                bar.refresh()
            bar.update(0)  # which draws it a few times a second

        yield show
