"""The history as table rows. The list is of ids, and only the entries in view are read."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QPainter

from synsift.admin import history
from synsift.admin.history import Entry, Listing, Order, Query, SortKey
from synsift.admin.interface import request
from synsift.common.text import printable
from synsift.gui import wording
from synsift.gui.backend import CallError
from synsift.gui.session import Session
from synsift.gui.theme import color
from synsift.gui.widgets.signs import draw_pill, pill_size
from synsift.gui.widgets.tables import LONGEST_CELL, ROOT, Column, Index, Rows

BLOCK = 100
MOST_KEPT = 6000
SORT_KEYS: tuple[SortKey, ...] = ("time", "score", "from", "to", "subject", "queue_id")
"""Of the columns."""


def author_of(entry: Entry) -> str:
    return wording.sender_text(entry.scan.author or entry.scan.sender)


class HistoryRows(Rows):
    counted = Signal()
    filled = Signal()
    """Rows have been read."""
    failed = Signal(object)

    def __init__(self, session: Session) -> None:
        columns: list[Column[Entry]] = [
            Column("Time", lambda e: wording.moment(e.scan.time), 7, muted=True),
            Column("Verdict", lambda e: wording.scan_text(e.scan), 6.2, pill=lambda e: e.scan.verdict),
            Column("From", author_of, 11, muted=True, optional=1),
            Column("To", lambda e: e.scan.recipients, 10, muted=True, optional=1),
            Column("Subject", lambda e: wording.subject_text(e.scan.subject), draw=self._draw_subject),
            Column("Queue id", lambda e: e.scan.queue_id, 7, muted=True, optional=2),
        ]
        super().__init__(columns)
        self.query, self.order = Query(), Order()
        self.ids: list[int] = []
        self.unlisted = 0
        """What has arrived since. Only the order of time has a place for it that moves nothing."""
        self.has_two_lines = False
        """The addresses then stand under the subject."""
        self._session = session
        self._newest: int | None = None
        self._era = 0
        self._entries: dict[int, Entry] = {}
        self._fresh: set[int] = set()
        self._wanted: int | None = None
        self._is_reading = self._is_listing = False

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.ids)

    def at(self, number: int) -> Entry | None:
        if self.ids[number] not in self._fresh:
            self._wanted = number
            self._read_wanted()
        return self._entries.get(self.ids[number])

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        wanted = Order(SORT_KEYS[column], order == Qt.SortOrder.DescendingOrder)
        if column >= 0 and wanted != self.order:
            self.order = wanted
            self.search(self.query)

    def search(self, query: Query) -> None:
        self.query, self._newest = query, None
        self._era += 1
        self._is_listing = False
        self.update()

    def update(self) -> None:
        """Add what has arrived."""
        if not self._is_listing:
            self._is_listing = True
            work = request(history.listing, replace(self.query, after_id=self._newest), self.order, BLOCK)
            self._session.call(work, partial(self._listed, self._era), self._failed, topic=self)

    def reread(self) -> None:
        """What is shown stays until its replacement has come."""
        self._fresh.clear()
        self._repaint()

    def _listed(self, era: int, listing: Listing) -> None:
        if era != self._era:
            return
        before, self._newest, self._is_listing = self._newest, listing.newest, False
        if listing.newest < (before or 0):  # The history has started again.
            self.search(self.query)
            return
        ids = listing.ids()
        self._keep(listing.first)
        if before is None:
            self.beginResetModel()
            self.ids, self.unlisted, self._wanted = ids, 0, None
            self._fresh = {entry.scan.id for entry in listing.first}
            self.endResetModel()
        elif self.ids and self.order != Order():
            self.unlisted += len(ids)
        elif ids:
            self.beginInsertRows(ROOT, 0, len(ids) - 1)
            self.ids[:0] = ids
            self.endInsertRows()
        self.counted.emit()

    def _read_wanted(self) -> None:
        """Around the row asked for last. Those that a dragged scroll bar flew over are never read."""
        if self._is_reading or self._wanted is None:
            return
        around = self.ids[max(self._wanted - BLOCK, 0) : self._wanted + BLOCK]
        self._wanted = None
        if ids := [number for number in around if number not in self._fresh]:
            self._is_reading = True
            self._fresh.update(ids)
            work = request(history.entries, Query(ids=ids), len(ids))
            self._session.call(work, partial(self._read, ids), self._failed)

    def _read(self, asked: list[int], entries: list[Entry]) -> None:
        self._keep(entries)
        if gone := set(asked) - {entry.scan.id for entry in entries}:  # expired, or erased
            for row in reversed([row for row, number in enumerate(self.ids) if number in gone]):
                self.beginRemoveRows(ROOT, row, row)
                del self.ids[row]
                self.endRemoveRows()
            self.counted.emit()
        self._is_reading = False
        self._repaint()
        self.filled.emit()
        self._read_wanted()

    def _keep(self, entries: list[Entry]) -> None:
        if len(self._entries) > MOST_KEPT:
            self._entries, self._fresh = {}, set()
        self._entries.update((entry.scan.id, entry) for entry in entries)
        self._fresh.update(entry.scan.id for entry in entries)

    def _repaint(self) -> None:
        if self.ids:
            self.dataChanged.emit(self.index(0, 0), self.index(len(self.ids) - 1, len(self.columns) - 1))

    def _failed(self, failure: CallError) -> None:
        self._is_reading = self._is_listing = False
        self.failed.emit(failure)

    def _draw_subject(self, painter: QPainter, area: QRectF, entry: Entry) -> None:
        metrics = painter.fontMetrics()
        marks = {"refused": "spam"} if entry.scan.refused_by else {}
        if entry.taught:
            marks[f"taught {entry.taught}"] = entry.taught
        for text, tone in marks.items():
            pill = QRectF(area.topLeft(), pill_size(metrics, text))
            pill.moveCenter(area.center())
            pill.moveRight(area.right())
            draw_pill(painter, pill, text, tone)
            area.setRight(pill.left() - 4)
        lines = {"text": wording.subject_text(entry.scan.subject)}
        if self.has_two_lines:
            lines["muted"] = " → ".join(filter(None, (author_of(entry), entry.scan.recipients)))
        top = area.center().y() - metrics.height() * len(lines) / 2
        for number, (tone, text) in enumerate(lines.items()):
            whole = printable(text[:LONGEST_CELL])
            line = QRectF(area.left(), top + number * metrics.height(), area.width(), metrics.height())
            painter.setPen(color(tone))
            shown = metrics.elidedText(whole, Qt.TextElideMode.ElideRight, int(area.width()))
            painter.drawText(line, Qt.TextFlag.TextSingleLine, shown)
