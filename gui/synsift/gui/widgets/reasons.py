"""A score as a sum with bars, and the taught mail that the message resembles. All is drawn as plain text."""

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter

from synsift.admin.reading import Line, Similar
from synsift.common.text import printable
from synsift.gui.theme import color, em, fill
from synsift.gui.widgets.tables import LONGEST_CELL, PADDING, Column, Table

BAR_WIDTH, POINTS_WIDTH = 4, 4.1
_MOST_TEXT_LINES = 6
_WRAPPED = Qt.TextFlag.TextWordWrap.value


def tone(points: float) -> str:
    return "spam" if points > 0 else "ham"


class SumTable(Table):
    """Its rows grow, since a reason may be a sentence."""

    def __init__(self) -> None:
        columns: list[Column[Line]] = [
            Column("Reason", lambda line: line.text, draw=self._draw_text),
            Column("Towards", lambda line: tone(line.hundredths), BAR_WIDTH, draw=self._draw_bar),
            Column(">Points", _figure, POINTS_WIDTH, draw=self._draw_figure),
        ]
        super().__init__("Evidence", columns, sorts=False)
        self.horizontalHeader().hide()
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self._longest = 1
        # Queued, so that the rows are measured once the columns have settled.
        self.horizontalHeader().sectionResized.connect(self._fit_rows, Qt.ConnectionType.QueuedConnection)

    def show_lines(self, lines: list[Line]) -> None:
        self._longest = max([1, *(abs(line.hundredths) for line in lines if line.kind != "score")])
        self.show_rows(lines)
        self._fit_rows()
        self.scrollToTop()

    def _fit_rows(self) -> None:
        for number, line in enumerate(self.source.rows):
            metrics = QFontMetrics(self._font(line))
            room = QRect(0, 0, self.columnWidth(0) - 2 * PADDING - _indent(line), 0)
            height = metrics.boundingRect(room, _WRAPPED, _text(line)).height()
            self.setRowHeight(number, min(height, _MOST_TEXT_LINES * metrics.lineSpacing()) + em(0.4))

    def _font(self, line: Line) -> QFont:
        font = self.font()
        font.setWeight(QFont.Weight.Normal if line.depth else QFont.Weight.DemiBold)
        return font

    def _write(self, painter: QPainter, area: QRectF, line: Line, flags: int, text: str) -> None:
        painter.setFont(self._font(line))
        painter.setPen(color("muted" if line.depth and not line.evidence else "text"))
        painter.drawText(area.adjusted(0, em(0.2), 0, -em(0.2)), flags, text)

    def _draw_text(self, painter: QPainter, area: QRectF, line: Line) -> None:
        self._write(painter, area.adjusted(_indent(line), 0, 0, 0), line, _WRAPPED, _text(line))

    def _draw_figure(self, painter: QPainter, area: QRectF, line: Line) -> None:
        flags = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        self._write(painter, area, line, flags.value, _figure(line))

    def _draw_bar(self, painter: QPainter, area: QRectF, line: Line) -> None:
        if line.kind == "score":
            return
        middle, length = area.center(), area.width() / 2 * line.hundredths / self._longest
        thickness = em(0.35 if line.depth else 0.7)
        painter.fillRect(QRectF(middle.x() - 0.5, area.top(), 1, area.height()), color("edge"))
        bar = QRectF(middle.x(), middle.y() - thickness / 2, length, thickness).normalized()
        painter.fillRect(bar, color("muted") if line.kind == "start" else fill(tone(line.hundredths)))


def in_one_line(lines: list[Line]) -> str:
    """The whole sum, of which a short pane shows only some rows."""
    *terms, score = (line for line in lines if not line.depth)
    named = (
        f"{_figure(line)} {line.text.split()[0].lower() if line.kind == 'part' else line.kind}"
        for line in terms
    )
    return f"{'  '.join(named)}  = {_figure(score)}"


def similar_table() -> Table:
    columns: list[Column[Similar]] = [
        Column("Taught as", lambda one: one.label, 4, pill=lambda one: one.label),
        Column("Subject", lambda one: one.heading),
        Column(">Alike", lambda one: f"{one.likeness:.0%}", 3.5),
    ]
    return Table("Taught mail most like it", columns, sorts=False)


def _text(line: Line) -> str:
    return printable(line.text[:LONGEST_CELL])


def _figure(line: Line) -> str:
    return line.figure.replace("-", "−")


def _indent(line: Line) -> int:
    return em(0.7) * line.depth
