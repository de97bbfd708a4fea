"""Tables of any rows, described by their columns. A cell is painted from its row, always as plain text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRectF,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QContextMenuEvent, QFocusEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import (
    QHeaderView,
    QMenu,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from synsift.common.text import printable
from synsift.gui.theme import color, em
from synsift.gui.widgets.labels import tooltip
from synsift.gui.widgets.signs import draw_pill, pill_size

Row = TypeVar("Row")
Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
ROOT = QModelIndex()
PADDING = 8
LONGEST_CELL = 300


@dataclass(frozen=True)
class Column(Generic[Row]):
    """A title that starts with ">" is of numbers. Without a `width` in lines, it takes the spare room."""

    title: str
    text: Callable[[Row], str]
    width: float = 0
    key: Callable[[Row], Any] | None = None
    pill: Callable[[Row], str] | None = None
    """The colour's name."""
    muted: bool = False
    draw: Callable[[QPainter, QRectF, Row], None] | None = None
    optional: int = 0
    """Above 0, it is hidden where room is short: the highest first."""
    least: float = 16
    """The lines of spare room that it is to get before optional columns are shown."""

    @property
    def alignment(self) -> Qt.AlignmentFlag:
        side = Qt.AlignmentFlag.AlignRight if self.title.startswith(">") else Qt.AlignmentFlag.AlignLeft
        return side | Qt.AlignmentFlag.AlignVCenter


def count_column(title: str, of: Callable[[Row], int], width: float = 4.4, optional: int = 0) -> Column[Row]:
    return Column(f">{title}", lambda item: f"{of(item):,}", width, of, optional=optional)


class Rows(QAbstractTableModel):
    def __init__(self, columns: Sequence[Column[Any]]) -> None:
        super().__init__()
        self.columns = columns
        self.rows: list[Any] = []

    def at(self, number: int) -> Any:
        """None for a row that has not been read yet."""
        return self.rows[number]

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.columns)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role not in (Role.DisplayRole, Role.ToolTipRole) or (item := self.at(index.row())) is None:
            return None
        column = self.columns[index.column()]
        if role == Role.ToolTipRole:
            return None if column.pill or (column.draw and column.width) else tooltip(column.text(item))
        return printable(column.text(item)[:LONGEST_CELL])

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and section < len(self.columns):
            if role == Role.DisplayRole:
                return self.columns[section].title.removeprefix(">")
            if role == Role.TextAlignmentRole:
                return self.columns[section].alignment
        return None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if not 0 <= column < len(self.columns):
            return
        by = self.columns[column]
        self.layoutAboutToBeChanged.emit()
        held = [(index, self.rows[index.row()]) for index in self.persistentIndexList()]
        key = by.key or (lambda item: by.text(item).casefold())
        self.rows.sort(key=key, reverse=order == Qt.SortOrder.DescendingOrder)
        places = {id(item): number for number, item in enumerate(self.rows)} if held else {}
        for index, item in held:
            self.changePersistentIndex(index, self.index(places[id(item)], index.column()))
        self.layoutChanged.emit()


def draw_cell(painter: QPainter, option: Any, column: Column[Any], item: Any) -> None:
    area = QRectF(option.rect.adjusted(PADDING, 0, -PADDING, 0))
    if column.draw:
        column.draw(painter, area, item)
    elif text := printable(column.text(item)[:LONGEST_CELL]):
        if column.pill:
            pill = QRectF(QPoint(), pill_size(option.fontMetrics, text))
            pill.moveCenter(area.center())
            pill.moveLeft(area.left() - 2)
            draw_pill(painter, pill, text, column.pill(item))
        else:
            painter.setPen(color("muted" if column.muted else "text"))
            shown = option.fontMetrics.elidedText(text, Qt.TextElideMode.ElideRight, int(area.width()))
            painter.drawText(area, column.alignment, shown)


class _Cells(QStyledItemDelegate):
    def __init__(self, table: "Table") -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        table, area = self._table, option.rect
        painter.save()
        painter.setClipRect(area)
        has_focus = table.hasFocus()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(area, color("selection" if has_focus else "hover"))
        if has_focus and index.column() == 0 and index.row() == table.currentIndex().row():
            painter.fillRect(area.left(), area.top(), 2, area.height(), color("accent"))
        painter.fillRect(area.left(), area.bottom(), area.width(), 1, color("border", 0.5))
        if (item := table.source.at(index.row())) is not None:
            draw_cell(painter, option, table.source.columns[index.column()], item)
        painter.restore()


class Table(QTableView):
    picked = Signal()
    """The selection has changed."""
    menu_wanted = Signal(object)
    """With the context menu that is about to show, to add to."""
    fitted = Signal()
    """Optional columns have been hidden or shown."""

    def __init__(
        self, name: str, columns: Sequence[Column[Any]] | Rows = (), several: bool = False, sorts: bool = True
    ) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self.source = columns if isinstance(columns, Rows) else Rows(columns)
        self.source.setParent(self)
        self.setModel(self.source)
        self.setAccessibleName(name)
        self.setItemDelegate(_Cells(self))
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(
            self.SelectionMode.ExtendedSelection if several else self.SelectionMode.SingleSelection
        )
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerItem)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(em(1.8))
        header = self.horizontalHeader()
        # With the table's own selection, the header would ask of each of 100,000 rows if it is chosen.
        header.setSelectionModel(QItemSelectionModel(self.source, header))
        header.setHighlightSections(False)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSectionsClickable(sorts)
        self.setSortingEnabled(sorts)
        self._size_columns()

    def show_rows(self, rows: Sequence[Any], columns: Sequence[Column[Any]] | None = None) -> None:
        self.source.beginResetModel()
        self.source.rows = list(rows)
        self.source.columns = columns or self.source.columns
        self.source.endResetModel()
        if columns:
            self._size_columns()
            self._fit_columns()
        header = self.horizontalHeader()
        self.source.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())

    def show_texts(self, titles: Sequence[str], rows: Sequence[Sequence[str]], wide: int = 0) -> None:
        """Ready-made cells. Column `wide` takes the spare room, and the others what they need."""

        def described(number: int, title: str) -> Column[Sequence[str]]:
            texts = [title, *(cells[number] for cells in rows)]
            width = (max(map(self.fontMetrics().horizontalAdvance, texts)) + 2 * PADDING + 4) / em(1)
            return Column(title, lambda cells: cells[number], 0 if number == wide else width)

        self.show_rows(rows, [described(number, title) for number, title in enumerate(titles)])

    def current(self) -> Any:
        index = self.currentIndex()
        return (
            self.source.at(index.row()) if index.isValid() and self.selectionModel().hasSelection() else None
        )

    def selected_numbers(self) -> list[int]:
        ranges = self.selectionModel().selection().toList()
        return sorted({number for part in ranges for number in range(part.top(), part.bottom() + 1)})

    def selected(self) -> list[Any]:
        return [self.source.at(number) for number in self.selected_numbers()]

    def pick(self, number: int) -> None:
        if count := self.source.rowCount():
            index = self.source.index(min(number, count - 1), 0)
            flag = QItemSelectionModel.SelectionFlag
            self.selectionModel().setCurrentIndex(index, flag.ClearAndSelect | flag.Rows)

    def pick_first(self, test: Callable[[Any], object]) -> None:
        """The first row that passes, or else the first."""
        self.pick(next((number for number, item in enumerate(self.source.rows) if test(item)), 0))

    def minimumSizeHint(self) -> QSize:
        return QSize(em(8), em(4))

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        super().selectionChanged(selected, deselected)
        # The current row moves only after the selection has.
        self.metaObject().invokeMethod(self, "picked", Qt.ConnectionType.QueuedConnection)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        if event.reason() == Qt.FocusReason.TabFocusReason and not self.selectionModel().hasSelection():
            self.pick(0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if not (menu := self.menu()).isEmpty():
            menu.popup(event.globalPos())

    def menu(self) -> QMenu:
        """It offers sorting too, since the headers take no keys."""
        menu, header = QMenu(self, toolTipsVisible=True), self.horizontalHeader()
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.menu_wanted.emit(menu)
        if self.isSortingEnabled():
            sorting, prefix = (menu, "Sort by ") if menu.isEmpty() else (menu.addMenu("Sort by"), "")
            for number, column in enumerate(self.source.columns):
                again = header.sortIndicatorSection() == number and not header.sortIndicatorOrder().value
                order = Qt.SortOrder.DescendingOrder if again else Qt.SortOrder.AscendingOrder
                if title := column.title.removeprefix(">"):
                    sorting.addAction(prefix + title, partial(self.sortByColumn, number, order))
        return menu

    def _fit_columns(self) -> None:
        columns = self.source.columns
        # By the table's own width, which a scroll bar that comes or goes does not change.
        spare = self.width() - sum(em(column.width or column.least) for column in columns)
        for rank in sorted({column.optional for column in columns}, reverse=True):
            is_hidden = rank > 0 and spare < 0
            for number, column in enumerate(columns):
                if column.optional == rank:
                    self.setColumnHidden(number, is_hidden)
                    spare += em(column.width) * is_hidden
        self.fitted.emit()

    def _size_columns(self) -> None:
        header = self.horizontalHeader()
        header.setMinimumSectionSize(em(1.5))
        for number, column in enumerate(self.source.columns):
            mode = QHeaderView.ResizeMode
            header.setSectionResizeMode(number, mode.Interactive if column.width else mode.Stretch)
            if column.width:
                title = self.fontMetrics().horizontalAdvance(column.title.removeprefix(">"))
                header.resizeSection(number, max(em(column.width), round(0.92 * title) + 2 * PADDING + 2))
