"""Plots as inline SVG. Every label is escaped here, and colours come from a style sheet."""

import math
from collections.abc import Callable, Mapping, Sequence
from html import escape
from importlib import resources
from typing import NamedTuple

from synsift.common.text import printable

MOST_LINES = 8
_LEFT, _TOP, _WIDTH, _HEIGHT = 66, 14, 400, 280
_LETTER = 6.8


class Axis(NamedTuple):
    """A logarithmic axis. A value beyond an end is drawn at that end."""

    title: str
    start: float
    end: float
    label: Callable[[float], str]
    steps: tuple[int, ...] = ()
    """The marked multiples of each power of ten. Without any, they suit the range."""

    def place(self, value: float) -> float:
        value = min(max(value, min(self.start, self.end)), max(self.start, self.end))
        return math.log(value / self.start) / math.log(self.end / self.start)

    def ticks(self) -> list[float]:
        low, high = sorted((self.start, self.end))
        steps = self.steps or ((1,) if high / low > 300 else (1, 2, 5))
        values = (step * 10.0**power for power in range(-7, 8) for step in steps)
        return [value for value in values if low * 0.999 <= value <= high * 1.001]


class Cell(NamedTuple):
    lines: Sequence[str]
    strength: float
    """From 0 to 1."""
    is_bad: bool = False


def line_plot(
    lines: Mapping[str, Sequence[tuple[float, float]]], x: Axis, y: Axis, dots: bool = False
) -> str:
    def across(value: float) -> float:
        return _LEFT + _WIDTH * x.place(value)

    def down(value: float) -> float:
        return _TOP + _HEIGHT * (1 - y.place(value))

    bottom = _TOP + _HEIGHT
    parts = [f'<rect class="frame" x="{_LEFT}" y="{_TOP}" width="{_WIDTH}" height="{_HEIGHT}"/>']
    for tick in x.ticks():
        parts.append(f'<path class="grid" d="M{across(tick):.1f} {_TOP}v{_HEIGHT}"/>')
        parts.append(_text(across(tick), bottom + 16, x.label(tick)))
    for tick in y.ticks():
        parts.append(f'<path class="grid" d="M{_LEFT} {down(tick):.1f}h{_WIDTH}"/>')
        parts.append(_text(_LEFT - 6, down(tick) + 4, y.label(tick), "end"))
    parts.append(_text(_LEFT + _WIDTH / 2, bottom + 36, x.title))
    parts.append(f'<g transform="rotate(-90)">{_text(-_TOP - _HEIGHT / 2, 13, y.title)}</g>')
    shown = list(lines.items())[:MOST_LINES]
    for number, (name, points) in enumerate(shown):
        places = [(f"{across(a):.1f}", f"{down(b):.1f}") for a, b in points]
        key = _TOP + 8 + 20 * number
        path = "M" + "L".join(map(" ".join, places)) + f"M{_LEFT + _WIDTH + 20} {key}h26"
        parts.append(f'<path class="line line{number}" d="{path}"/>')
        parts += [f'<circle class="line{number}" cx="{a}" cy="{b}" r="2.5"/>' for a, b in places if dots]
        parts.append(_text(_LEFT + _WIDTH + 52, key + 4, name[:70], "start"))
    width = _LEFT + _WIDTH + 60 + _LETTER * max(len(name[:70]) for name, _ in shown)
    return _svg(width, bottom + 44, f"{y.title} against {x.title}", parts)


def grid_plot(
    title: str, rows: Sequence[str], columns: Sequence[str], cells: Sequence[Sequence[Cell]]
) -> str:
    """Shaded cells that also state their values, so that colour is never the only sign."""
    rows, columns = [name[:28] for name in rows], [name[:28] for name in columns]
    texts = [line for row in cells for cell in row for line in cell.lines]
    width = max(34, 14 + _LETTER * max(map(len, texts), default=0))
    is_slanted = len(columns) > 5
    if not is_slanted:
        width = max(width, 72, 8 + _LETTER * max(map(len, columns)))
    height = 12 + 16 * max(len(cell.lines) for row in cells for cell in row)
    slant = 0.72 * _LETTER * max(map(len, columns)) * is_slanted
    left, top = 12 + _LETTER * max(map(len, rows)), 22 + slant
    parts = []
    for i, name in enumerate(columns):
        label = _text(0, 0, name, "start" if is_slanted else "middle")
        turn = f"translate({left + width * (i + 0.5):.1f} {top - 7:.1f}) rotate({-45 * is_slanted})"
        parts.append(f'<g transform="{turn}">{label}</g>')
    for j, (name, row) in enumerate(zip(rows, cells, strict=True)):
        parts.append(_text(left - 8, top + height * (j + 0.5) + 4, name, "end"))
        for i, cell in enumerate(row):
            x, y = left + width * i, top + height * j
            parts.append(
                f'<rect class="{"bad" if cell.is_bad else "good"}" x="{x:.1f}" y="{y:.1f}" '
                f'width="{width - 2:.1f}" height="{height - 2}" '
                f'fill-opacity="{0.05 + 0.55 * cell.strength:.2f}"/>'
            )
            parts += [_text(x + width / 2 - 1, y + 17 + 16 * k, line) for k, line in enumerate(cell.lines)]
    return _svg(left + width * len(columns) + slant, top + height * len(rows), title, parts)


def dot_plot(
    title: str, bars: Sequence[tuple[str, float, tuple[float, float]]], mark: float, mark_name: str
) -> str:
    """Shares with their intervals, so the axis need not begin at 0. `mark` is a share to beat."""
    start = math.floor(10 * min(mark, *(interval[0] for _, _, interval in bars))) / 10
    start, left = min(start, 0.9), 16 + _LETTER * max(len(name[:60]) for name, _, _ in bars)
    top, bottom = 24, 24 + 16 * len(bars)

    def across(share: float) -> float:
        return left + _WIDTH * (share - start) / (1 - start)

    parts = []
    for tick in range(round(100 * start), 101, 10 if start < 0.75 else 5 if start < 0.9 else 2):
        parts.append(f'<path class="grid" d="M{across(tick / 100):.1f} {top}V{bottom}"/>')
        parts.append(_text(across(tick / 100), bottom + 16, f"{tick}%"))
    parts.append(_text(left + _WIDTH / 2, bottom + 34, title))
    parts.append(f'<path class="line line7" d="M{across(mark):.1f} {top - 4}V{bottom}"/>')
    parts.append(_text(across(mark), top - 9, mark_name))
    for number, (name, share, (low, high)) in enumerate(bars):
        y, tone = top + 16 * number + 8, f"line{int(share < mark)}"
        parts.append(_text(left - 10, y + 4, name[:60], "end"))
        parts.append(f'<path class="{tone}" d="M{across(low):.1f} {y}H{across(high):.1f}"/>')
        parts.append(f'<circle class="{tone}" cx="{across(share):.1f}" cy="{y}" r="3.5"/>')
        parts.append(_text(left + _WIDTH + 60, y + 4, f"{share:.2%}", "end"))
    return _svg(left + _WIDTH + 66, bottom + 42, title, parts)


def style(name: str) -> str:
    return resources.files("synsift.evaluation.reports").joinpath(name).read_text()


def standalone(svg: str) -> str:
    """A plot as a file, for print: dark on white."""
    opening, _, rest = svg.partition(">")
    paper = '<rect width="9999" height="9999" fill="#fff"/>'
    return f'{opening} xmlns="http://www.w3.org/2000/svg"><style>{style("plots.css")}</style>{paper}{rest}\n'


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(printable(text))}</text>'


def _svg(width: float, height: float, title: str, parts: list[str]) -> str:
    return (
        f'<svg role="img" aria-label="{escape(printable(title))}" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}">{"".join(parts)}</svg>'
    )
