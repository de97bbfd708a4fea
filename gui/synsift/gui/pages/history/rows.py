"""The history as table rows. Only the rows in view are read, and new mail is added on top.

Rows are kept by their distance from the end, which new mail does not change.
"""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal

from synsift.admin import history
from synsift.admin.history import Arrivals, Entry, Query
from synsift.admin.interface import request
from synsift.gui import wording
from synsift.gui.backend import CallError
from synsift.gui.session import Session
from synsift.gui.widgets.tables import ROOT, Column, Index, Rows

BLOCK = 100
MOST_BLOCKS = 60

COLUMNS: list[Column[Entry]] = [
    Column("Time", lambda e: wording.moment(e.scan.time), 6.2, lambda e: e.scan.time, muted=True),
    Column(
        "Verdict",
        lambda e: wording.scan_text(e.scan),
        6.2,
        lambda e: e.scan.score,
        pill=lambda e: e.scan.verdict,
    ),
    Column("From", lambda e: wording.sender_text(e.scan.author or e.scan.sender), 7.2, muted=True),
    Column("Subject", lambda e: wording.subject_text(e.scan.subject)),
    Column("Taught", lambda e: e.taught or "", 3.7, pill=lambda e: e.taught or "muted"),
]


class HistoryRows(Rows):
    counted = Signal()
    filled = Signal()
    """Rows have been read."""
    failed = Signal(object)

    def __init__(self, session: Session) -> None:
        super().__init__(COLUMNS)
        self.query = Query()
        self._session = session
        self._seen: Arrivals | None = None
        self._count = 0
        self._era = 0
        self._entries: dict[int, Entry] = {}
        self._asked: set[int] = set()
        self._wanted: list[int] = []
        self._is_reading = False
        self._is_counting = False

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else self._count

    def at(self, number: int) -> Entry | None:
        place = self._count - 1 - number
        if (block := place // BLOCK) not in self._asked:
            self._asked.add(block)
            self._wanted.append(block)
            self._read_next()
        return self._entries.get(place)

    def search(self, query: Query) -> None:
        self.query, self._seen = query, None
        self._era += 1
        self._is_counting = False
        self.update()

    def update(self) -> None:
        """Add what has arrived."""
        if not self._is_counting:
            self._is_counting = True
            query = replace(self.query, after_id=self._seen.newest if self._seen else None)
            work = request(history.arrivals, query)
            self._session.call(work, partial(self._counted, self._era), self._failed, topic=self)

    def reread(self) -> None:
        """What is shown stays until its replacement has come."""
        self._asked.clear()
        self._wanted.clear()
        self._changed(0, self._count - 1)

    def _counted(self, era: int, arrivals: Arrivals) -> None:
        if era != self._era:
            return
        seen, self._is_counting = self._seen, False
        if seen and arrivals.newest < seen.newest:
            self.search(self.query)
            return
        self._seen = arrivals
        if seen is None:
            self.beginResetModel()
            self._count, self._entries, self._asked, self._wanted = arrivals.found, {}, set(), []
            self.endResetModel()
        elif arrivals.found:
            self.beginInsertRows(ROOT, 0, arrivals.found - 1)
            self._asked.discard(self._count // BLOCK)
            self._count += arrivals.found
            self.endInsertRows()
        self.counted.emit()

    def _read_next(self) -> None:
        """The block asked for last goes first. Those that a dragged scroll bar flew over are forgotten."""
        if self._is_reading or not self._wanted or not self._seen:
            return
        self._asked.difference_update(self._wanted[: -MOST_BLOCKS // 4])
        del self._wanted[: -MOST_BLOCKS // 4]
        low = self._wanted.pop() * BLOCK
        high = min(low + BLOCK, self._count)
        query = replace(self.query, before_id=self._seen.newest + 1)
        work = request(history.entries, query, high - low, self._count - high)
        self._is_reading = True
        self._session.call(work, partial(self._read, self._era, low, high), self._failed)

    def _read(self, era: int, low: int, high: int, entries: list[Entry]) -> None:
        self._is_reading = False
        if era == self._era and len(entries) < high - low:
            self.search(self.query)  # The oldest have expired.
        elif era == self._era:
            if len(self._entries) > MOST_BLOCKS * BLOCK:
                self._entries, self._asked = {}, {low // BLOCK, *self._wanted}
            self._entries.update(zip(range(high - 1, low - 1, -1), entries, strict=True))
            self._changed(self._count - high, self._count - 1 - low)
            self.filled.emit()
        self._read_next()

    def _changed(self, first: int, last: int) -> None:
        if last >= first:
            self.dataChanged.emit(self.index(first, 0), self.index(last, len(self.columns) - 1))

    def _failed(self, failure: CallError) -> None:
        self._is_reading = self._is_counting = False
        self.failed.emit(failure)
