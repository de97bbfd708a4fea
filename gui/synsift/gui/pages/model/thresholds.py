"""The thresholds, as lines to drag over recent scores, and the messages that would change."""

import math
from collections import Counter
from functools import cached_property, partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDoubleSpinBox

from synsift.admin import reading
from synsift.admin.history import Entry, Query, ScannedMail, entries, would_change
from synsift.admin.interface import request
from synsift.common.wording import counted
from synsift.gui import wording
from synsift.gui.pages.page import Pane
from synsift.gui.session import Session
from synsift.gui.theme import em
from synsift.gui.widgets.charts import Chart
from synsift.gui.widgets.drafts import Draft
from synsift.gui.widgets.labels import label, named
from synsift.gui.widgets.layouts import STRETCH, card, column, row
from synsift.gui.widgets.sheets import MessageSheet
from synsift.gui.widgets.signs import OrEmpty
from synsift.gui.widgets.tables import Column, Table
from synsift.mail.verdict import label_for

RECENT = 5000
# Scores further out than this are counted in the bars at the ends.
REACH = 15
BAR_POINTS = 0.5
LEAST_THRESHOLD = 0.1

Change = tuple[ScannedMail, str]


class Thresholds(Pane):
    def __init__(self, session: Session, draft: Draft) -> None:
        super().__init__(session)
        self._draft = draft
        self._scans: list[ScannedMail] = []
        self._taught: dict[int, str] = {}
        self._bars: Counter[float] = Counter()
        self._painted: list[Any] = []
        self.lines: dict[str, Any] = {}
        self.boxes = {name: self._box(name) for name in ("unsure", "threshold")}
        self.chart, self.effect = (
            Chart("Recent scores", self._draw, "Points", "Messages"),
            label(kind="strong", wrap=True),
        )
        columns: list[Column[Change]] = [
            Column("Time", lambda c: wording.moment(c[0].time), 7, lambda c: c[0].time, muted=True),
            Column(
                "From", lambda c: wording.sender_text(c[0].author or c[0].sender), 13, muted=True, optional=1
            ),
            Column("Subject", lambda c: wording.subject_text(c[0].subject)),
            Column(">Points", lambda c: wording.points(c[0].score), 4, lambda c: c[0].score),
            Column("Was", lambda c: c[0].verdict, 5, pill=lambda c: c[0].verdict),
            Column("Would be", lambda c: c[1], 5.4, pill=lambda c: c[1]),
            Column(
                "Taught", lambda c: self._taught.get(c[0].id, ""), 4.4, pill=lambda c: self._taught[c[0].id]
            ),
        ]
        self.table = Table("Messages that would change", columns)
        self.table.activated.connect(self._open)
        self.scores = OrEmpty(self.chart, "mail")
        top = row(
            label("Drag a line, or type a number", "muted"),
            STRETCH,
            named("&Unsure from", self.boxes["unsure"]),
            self.boxes["unsure"],
            named("  S&pam from", self.boxes["threshold"]),
            self.boxes["threshold"],
        )
        self._changes = OrEmpty(self.table, "mail")
        self._outcome = card(self.effect, (self._changes, 1), gap=2, margin=12)
        self.setLayout(column((card(top, (self.scores, 1), margin=12), 5), (self._outcome, 4)))
        draft.changed.connect(self._follow_draft)

    @cached_property
    def sheet(self) -> MessageSheet:
        return MessageSheet(self, self.session)

    def refresh(self) -> None:
        self._follow_draft()
        self.session.call(request(entries, Query(reason="model"), RECENT), self._show, topic=self)

    def _box(self, name: str) -> QDoubleSpinBox:
        box = QDoubleSpinBox(decimals=1, singleStep=0.5, maximum=1000)
        box.setKeyboardTracking(False)
        box.setMinimum(LEAST_THRESHOLD if name == "threshold" else 0)
        box.setAlignment(Qt.AlignmentFlag.AlignRight)
        box.setFixedWidth(em(5.4))
        box.valueChanged.connect(lambda value: self._draft.set(f"verdict.{name}", round(value, 1)))
        return box

    def _dragged(self, name: str, value: float) -> None:
        """One line pushes the other along, so that they never cross."""
        value = max(round(value, 1), self.boxes[name].minimum())
        other, keep = ("unsure", min) if name == "threshold" else ("threshold", max)
        self._draft.update(
            {f"verdict.{name}": value, f"verdict.{other}": keep(value, self._draft.value(f"verdict.{other}"))}
        )

    def _show(self, entries: list[Entry]) -> None:
        self._scans = [entry.scan for entry in entries]
        self._taught = {entry.scan.id: entry.taught for entry in entries if entry.taught}
        middle = round(self._draft.settings.verdict.threshold)
        inside = (min(max(scan.score, middle - REACH), middle + REACH) for scan in self._scans)
        self._bars = Counter((math.floor(score / BAR_POINTS) + 0.5) * BAR_POINTS for score in inside)
        self.scores.fill_if(
            entries, "No scores yet", "Once a model has judged some mail, its scores appear here."
        )
        self.chart.redraw()
        self._follow_draft()

    def _follow_draft(self) -> None:
        if not self.isVisible():
            return
        verdict = self._draft.settings.verdict
        for name, box in self.boxes.items():
            box.blockSignals(True)
            box.setValue(self._draft.value(f"verdict.{name}"))
            box.blockSignals(False)
            if name in self.lines:
                self.lines[name].setValue(getattr(verdict, name))
        self._paint_bars()
        changes = would_change(self._scans, verdict.threshold, verdict.unsure)
        self.table.show_rows(changes)
        self._changes.fill_if(
            changes, "", "Move a line, and those that would get another verdict are listed here."
        )
        self._outcome.setVisible(bool(self._scans))
        moves = ", ".join(
            f"{count:,} to {to}" for to, count in Counter(to for _, to in changes).most_common()
        )
        recent = f"of the last {counted(len(self._scans), 'message')} would change"
        self.effect.setText(f"{len(changes):,} {recent}: {moves}." if changes else f"None {recent}.")

    def _draw(self) -> None:
        self.lines, self._painted = {}, []
        if not self._bars:
            return
        verdict = self._draft.settings.verdict
        low, high = min(min(self._bars), 0) - 1, max(max(self._bars), verdict.threshold + 4) + 1
        step = 2 * math.ceil((high - low) / 36)
        marks = [
            (x, f"{x}".replace("-", "−")) for x in range(math.ceil(low / step) * step, math.ceil(high), step)
        ]
        # On a log scale, the few messages near the lines still show beside the many far from them.
        top = _height(max(self._bars.values())) * 1.2
        counts = [(_height(10**power), f"{10**power:,}") for power in range(5) if _height(10**power) < top]
        self.chart.frame((low, high), (0, top), marks, counts)
        for name, tone, title, height in (
            ("unsure", "unsure", "unsure", 0.76),
            ("threshold", "spam", "spam", 0.93),
        ):
            self.lines[name] = self.chart.handle(
                getattr(verdict, name), tone, title, height, partial(self._dragged, name)
            )
            self.lines[name].setBounds((0, high - 0.2))
        self._paint_bars()

    def _paint_bars(self) -> None:
        for bars in self._painted:
            self.chart.plot.removeItem(bars)
        verdict, layers = self._draft.settings.verdict, dict[str, list[float]]()
        for place, (middle, count) in enumerate(self._bars.items()):
            tone = label_for(middle, verdict.threshold, verdict.unsure)
            layers.setdefault(tone, [0] * len(self._bars))[place] = _height(count)
        self._painted = self.chart.stack(list(self._bars), BAR_POINTS * 0.84, layers)

    def _open(self) -> None:
        self.sheet.read(request(reading.read_scanned, self.table.current()[0].id))


def _height(count: int) -> float:
    return math.log1p(count)
