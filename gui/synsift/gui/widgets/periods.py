"""Choosing a stretch of time."""

import time

from PySide6.QtCore import QDate, Signal
from PySide6.QtWidgets import QDateEdit

from synsift.common.wording import DAY
from synsift.gui.widgets.controls import Choice
from synsift.gui.widgets.labels import named
from synsift.gui.widgets.layouts import STRETCH, panel, row

SPANS = {
    "Any time": None,
    "Last hour": 3600,
    "Last 24 hours": DAY,
    "Last 7 days": 7 * DAY,
    "Last 30 days": 30 * DAY,
}
BY_DATE = -1


class Period(Choice):
    changed = Signal()

    def __init__(self, first: str = "Any time", by_date: bool = False) -> None:
        """With `by_date`, `dates` is to be given a place in the layout too."""
        super().__init__("Period", SPANS | ({"Choose dates": BY_DATE} if by_date else {}))
        self.select(SPANS[first])
        self.first, self.last = (self._date_editor() for _ in range(2))
        self.dates = panel(
            row(named("From", self.first), self.first, named("Through", self.last), self.last, STRETCH)
        )
        self.dates.hide()
        self.chosen.connect(lambda value: self.dates.setVisible(value == BY_DATE))
        self.chosen.connect(self.changed)

    @property
    def since(self) -> float | None:
        if self.value == BY_DATE:
            return min(self.first.date(), self.last.date()).startOfDay().toSecsSinceEpoch()
        return time.time() - self.value if self.value else None

    @property
    def until(self) -> float | None:
        if self.value == BY_DATE:
            return max(self.first.date(), self.last.date()).addDays(1).startOfDay().toSecsSinceEpoch()
        return None

    def _date_editor(self) -> QDateEdit:
        editor = QDateEdit(QDate.currentDate())
        editor.setCalendarPopup(True)
        editor.setDisplayFormat("yyyy-MM-dd")
        editor.dateChanged.connect(self.changed)
        return editor
