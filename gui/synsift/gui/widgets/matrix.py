"""A small grid of tinted cells that can be chosen: confusion matrices, heat maps, the decision matrix."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QFont, QKeyEvent, QPainter, QPen
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
)

from synsift.common.text import printable
from synsift.gui.theme import color, em
from synsift.gui.widgets.labels import CENTER, tooltip
from synsift.gui.widgets.tables import Index


class Cell(NamedTuple):
    text: str
    remark: str = ""
    tone: str = "accent"
    strength: float = 0.0
    """From 0 to 1."""


class Matrix(QTableWidget):
    """`opened` is for a click, Enter or Space."""

    opened = Signal(int, int)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setObjectName("matrix")
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.cells: Sequence[Sequence[Cell]] = ()
        self.setAccessibleName(name)
        self.setItemDelegate(_Tiles(self))
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setCornerButtonEnabled(False)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        for header, least in ((self.horizontalHeader(), 2.4), (self.verticalHeader(), 1.6)):
            header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
            header.setMinimumSectionSize(em(least))
            header.setTextElideMode(Qt.TextElideMode.ElideRight)
            header.setSectionsClickable(False)
            header.setHighlightSections(False)
        self.cellClicked.connect(self.opened)

    def show_cells(
        self, rows: Sequence[str], columns: Sequence[str], cells: Sequence[Sequence[Cell]]
    ) -> None:
        self.clear()
        self.cells = cells
        self.setRowCount(len(rows))
        self.setColumnCount(len(columns))
        self.setVerticalHeaderLabels([printable(name[:40]) for name in rows])
        self.setHorizontalHeaderLabels([printable(name[:40]) for name in columns])
        for y, line in enumerate(cells):
            for x, cell in enumerate(line):
                item = QTableWidgetItem(f"{rows[y]}, {columns[x]}: {cell.text} {cell.remark}")
                item.setToolTip(tooltip(item.text()))
                self.setItem(y, x, item)

    def minimumSizeHint(self) -> QSize:
        return QSize(em(10), em(6))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space) and self.currentItem():
            self.opened.emit(self.currentRow(), self.currentColumn())
        else:
            super().keyPressEvent(event)


class _Tiles(QStyledItemDelegate):
    def __init__(self, matrix: Matrix) -> None:
        super().__init__(matrix)
        self._matrix = matrix

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        cell, area = (
            self._matrix.cells[index.row()][index.column()],
            QRectF(option.rect).adjusted(2, 2, -2, -2),
        )
        is_marked = option.state & (QStyle.StateFlag.State_Selected | QStyle.StateFlag.State_HasFocus)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(color("accent"), 2) if is_marked else Qt.PenStyle.NoPen)
        painter.setBrush(color(cell.tone, 0.06 + 0.36 * cell.strength))
        painter.drawRoundedRect(area, 6, 6)
        line = option.fontMetrics.height() if cell.remark and area.height() > em(2) else 0
        font = QFont(option.font)
        font.setWeight(QFont.Weight.DemiBold)
        painter.setFont(font)
        painter.setPen(color("text"))
        painter.drawText(area.translated(0, -line / 2), CENTER, cell.text)
        if line:
            font = QFont(option.font)
            fitting = (area.width() - 6) / option.fontMetrics.horizontalAdvance(cell.remark)
            font.setPointSizeF(font.pointSizeF() * max(0.6, min(0.85, fitting)))
            painter.setFont(font)
            painter.setPen(color("text", 0.75))
            painter.drawText(area.translated(0, line / 2), CENTER, cell.remark)
        painter.restore()
