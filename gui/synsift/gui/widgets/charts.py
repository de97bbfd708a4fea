"""Plots in the theme's colours. They stand still: nothing pans or zooms."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QApplication, QWidget

from synsift.gui.theme import color, em, fill, theme
from synsift.gui.widgets.labels import Line, label
from synsift.gui.widgets.layouts import panel, row
from synsift.gui.widgets.signs import Glyph


class Chart(QWidget):
    """`draw` fills the plot. It is called again whenever the theme changes."""

    def __init__(self, name: str, draw: Callable[[], None], x_title: str = "", y_title: str = "") -> None:
        super().__init__()
        view = pg.PlotWidget(background=None, enableMenu=False)
        view.setAccessibleName(name)
        view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        view.setStyleSheet("QGraphicsView { background: transparent; border: none; }")
        view.setAntialiasing(True)
        self.view, self.plot = view, view.getPlotItem()
        self.plot.setMouseEnabled(False, False)
        self.plot.hideButtons()
        self.plot.layout.setContentsMargins(0, em(0.5), em(1), 0)
        self._draw, self._titles = draw, {"bottom": x_title, "left": y_title}
        self.setLayout(row(view))
        theme().changed.connect(self.redraw)

    def sizeHint(self) -> QSize:
        return QSize(em(16), em(9))

    def minimumSizeHint(self) -> QSize:
        return QSize(em(10), em(6))

    def redraw(self) -> None:
        self.plot.clear()
        font = QApplication.font()
        font.setPointSizeF(font.pointSizeF() * 0.85)
        for side, title in self._titles.items():
            axis = self.plot.getAxis(side)
            axis.setPen(pg.mkPen(color("edge") if side == "bottom" else None))
            axis.setTextPen(color("muted"))
            axis.setStyle(tickFont=font, tickLength=0, tickTextOffset=6, hideOverlappingLabels=False)
            axis.enableAutoSIPrefix(False)
            if title:
                axis.setLabel(title, color=color("muted").name(), **{"font-size": f"{font.pointSizeF()}pt"})
        self._draw()

    def frame(
        self,
        x: tuple[float, float],
        y: tuple[float, float],
        x_ticks: Iterable[tuple[float, str]],
        y_ticks: Iterable[tuple[float, str]],
    ) -> None:
        """Set the ranges and the marked values, with a faint line at each of y's."""
        marks = list(y_ticks)
        self.plot.setRange(xRange=x, yRange=y, padding=0)
        self.plot.getAxis("bottom").setTicks([list(x_ticks), []])
        left = self.plot.getAxis("left")
        left.setTicks([marks, []])
        widest = max(self.fontMetrics().horizontalAdvance(text) for _, text in marks)
        left.setWidth(widest + em(1.8 if self._titles["left"] else 0.6))
        for value, _ in marks:
            self.rule(value, upright=False)

    def rule(self, value: float, upright: bool) -> None:
        line = pg.InfiniteLine(value, 90 if upright else 0, self._pen("border", 1))
        line.setZValue(-10)
        self.plot.addItem(line)

    def stack(self, xs: Sequence[float], width: float, layers: Mapping[str, Sequence[float]]) -> list[Any]:
        """Bars of each colour, one on another."""
        floor, drawn = [0.0] * len(xs), []
        for tone, heights in layers.items():
            bars = pg.BarGraphItem(
                x=xs, y0=floor, height=heights, width=width, brush=fill(tone), pen=pg.mkPen(None)
            )
            self.plot.addItem(bars)
            drawn.append(bars)
            floor = [below + height for below, height in zip(floor, heights, strict=True)]
        return drawn

    def curve(self, xs: Sequence[float], ys: Sequence[float], tone: str) -> None:
        self.plot.addItem(pg.PlotCurveItem(list(xs), list(ys), pen=self._pen(tone, 2), antialias=True))

    def dots(self, points: Iterable[tuple[float, float]], tone: str, symbol: str = "o") -> None:
        if spots := list(points):
            style = {"size": 7, "symbol": symbol, "pen": None, "brush": color(tone, 0.8)}
            self.plot.addItem(pg.ScatterPlotItem(pos=spots, **style))

    def handle(
        self, value: float, tone: str, name: str, height: float, moved: Callable[[float], None]
    ) -> Any:
        """An upright line that can be dragged."""
        line = pg.InfiniteLine(
            value,
            pen=self._pen(tone, 3),
            hoverPen=self._pen("accent", 5),
            movable=True,
            label=name,
            labelOpts={"position": height, "color": color(tone), "fill": color("surface", 0.85)},
        )
        line.addMarker("<|>", 0.5, 11)
        line.setCursor(Qt.CursorShape.SizeHorCursor)
        line.sigDragged.connect(lambda: moved(line.value()))
        self.plot.addItem(line)
        return line

    def _pen(self, tone: str, width: float) -> Any:
        """A plot's pens count in the screen's own pixels."""
        return pg.mkPen(color(tone), width=width * self.devicePixelRatio())


def count_ticks(most: float) -> list[tuple[float, str]]:
    """Round whole numbers from 0 to at least `most`."""
    step = next(s for power in range(12) for digit in (1, 2, 5) if 4 * (s := digit * 10**power) >= most)
    return [(value, f"{value:,}") for value in range(0, max(int(most), 1) + step, step)]


def legend(entries: dict[str, str], shrinks: bool = False) -> QWidget:
    """Names with their colours. If it `shrinks`, long names are cut short."""
    made = row(gap=5)
    for name, tone in entries.items():
        made.addWidget(Glyph("", tone, 0.8))
        made.addWidget(Line("small", name) if shrinks else label(name, "small"), int(shrinks))
        made.addSpacing(6)
    return panel(made)
