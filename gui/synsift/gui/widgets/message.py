"""A message as safe text, with its evidence marked in place and charted.

Text goes into the document a piece at a time, with formats of ours. It is never read as markup, and
links are only shown.
"""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QRectF, QSizeF, Qt
from PySide6.QtGui import QFont, QPainter, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QTextEdit, QWidget

from synsift.admin.interface import Request
from synsift.admin.reading import Evidence, Mark, OpenedMessage
from synsift.common.text import printable
from synsift.gui import wording
from synsift.gui.backend import CallError
from synsift.gui.session import Session
from synsift.gui.theme import color, em, fill, theme
from synsift.gui.widgets.controls import Choice
from synsift.gui.widgets.labels import CENTER, Line, label, tooltip
from synsift.gui.widgets.layouts import STRETCH, column, panel, row, rule, split
from synsift.gui.widgets.signs import OrEmpty, Pill
from synsift.gui.widgets.tables import Column, Table

LONGEST_SUBJECT = 400
BAR_WIDTH, POINTS_WIDTH = 6, 3.9
KINDS = {
    "All evidence": None,
    "Concepts": ("concepts",),
    "Other words": ("words",),
    "Headers and form": ("headers", "links", "structure"),
}
_GUI_NOTES = {"untrained": "There is no model yet, so mail passes unscanned."}


def _tone(evidence: Evidence) -> str:
    return "spam" if evidence.points > 0 else "ham"


class MessageView(OrEmpty):
    def __init__(self, session: Session, *actions: QWidget) -> None:
        self.reading: OpenedMessage | None = None
        self.sender_line, self.verdict, self.note = Line("muted"), Pill(), label(kind="small", wrap=True)
        self.body = QTextEdit(readOnly=True, tabChangesFocus=True, undoRedoEnabled=False)
        self.body.setAccessibleName("The message's text")
        self.body.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.body.document().setDocumentMargin(0)
        columns: list[Column[Evidence]] = [
            Column("Evidence", lambda item: item.label),
            Column("Towards", _tone, BAR_WIDTH, lambda item: item.points, draw=self._draw_bar),
            Column(
                ">Points",
                lambda item: f"{item.points:+.2f}".replace("-", "−"),
                POINTS_WIDTH,
                lambda item: item.points,
            ),
        ]
        self.evidence = Table("Evidence", columns, sorts=False)
        self.evidence.horizontalHeader().hide()
        self.kind = Choice("Kind of evidence", dict(KINDS))
        self.kind.chosen.connect(self._chart)
        sides, unit = label("ham  |  spam", "small"), label("points", "small")
        for text, width in ((sides, em(BAR_WIDTH) + 6), (unit, em(POINTS_WIDTH) + 6)):
            text.setFixedWidth(width)
            text.setAlignment(CENTER)
        key = row((self.kind, 1), sides, unit, gap=0)
        self._weighing = panel(column(key, (self.evidence, 1), gap=4))
        self.evidence.verticalHeader().setDefaultSectionSize(em(1.5))
        self.evidence.picked.connect(self._point_out)
        panes = split(session.memory, "message", (self.body, 5), (self._weighing, 5), down=True)
        top = row(self.verdict, STRETCH, *actions)
        super().__init__(panel(column(top, self.sender_line, self.note, rule(), (panes, 1), gap=8)), "mail")
        self._session = session
        self._asked = 0
        self._places: dict[int, list[tuple[int, int]]] = {}
        theme().changed.connect(self._write)
        self.body.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.clear()

    def clear(self, text: str = "Choose one to see its text and the evidence for its verdict.") -> None:
        self._asked += 1
        self.reading = None
        self.explain("No message chosen", text)

    def open(self, work: Request[OpenedMessage]) -> None:
        self._asked += 1
        if self.is_empty:
            self.explain("", "Reading…")
        shown = partial(self._show, self._asked)
        self._session.call(work, shown, shown, topic=self)

    def _show(self, asked: int, reading: OpenedMessage | CallError) -> None:
        if asked != self._asked or reading == self.reading:
            return
        if isinstance(reading, CallError):
            self.reading = None
            self.explain("This message cannot be shown", reading.text)
            return
        self.reading, verdict = reading, reading.verdict
        self.sender_line.set(reading.sender)
        self.sender_line.setVisible(bool(reading.sender))
        self.verdict.set(
            f"Now {wording.verdict_text(verdict)}" if verdict else "", verdict.label if verdict else "muted"
        )
        self.verdict.setToolTip(tooltip("What the filter would say if this message arrived now."))
        self.note.setText(_GUI_NOTES.get(verdict.reason if verdict else "", reading.note))
        self.note.setVisible(bool(self.note.text()))
        self._chart()
        self._weighing.setVisible(bool(reading.evidence))
        self._write()
        self.fill()

    def _fit(self, size: QSizeF) -> None:
        """A short message leaves its room to the evidence."""
        has_evidence = self.reading and self.reading.evidence
        self.body.setMaximumHeight(round(size.height()) + em(1) if has_evidence else self.maximumHeight())

    def _chart(self) -> None:
        kinds, evidence = self.kind.value, self.reading.evidence if self.reading else ()
        self.evidence.show_rows([item for item in evidence if kinds is None or item.view in kinds])

    def _write(self) -> None:
        if (reading := self.reading) is None:
            return
        self._places = {}
        self.body.clear()
        self.body.setExtraSelections([])
        plain, heading, aside = QTextCharFormat(), QTextCharFormat(), QTextCharFormat()
        heading.setFontWeight(QFont.Weight.DemiBold)
        heading.setFontPointSize(self.font().pointSizeF() * 1.15)
        aside.setForeground(color("muted"))
        cursor = QTextCursor(self.body.document())
        cursor.beginEditBlock()
        airy = QTextBlockFormat()
        airy.setLineHeight(em(1.2), QTextBlockFormat.LineHeightTypes.MinimumHeight.value)
        cursor.setBlockFormat(airy)
        if reading.subject or reading.sender:
            subject = reading.subject[:LONGEST_SUBJECT]
            self._insert(cursor, subject or wording.subject_text(""), reading.subject_marks, heading)
            cursor.insertText("\n\n", plain)
        self._insert(cursor, reading.text, reading.text_marks, plain)
        if not reading.text:
            cursor.insertText("This message has no text.", aside)
        if reading.links:
            cursor.insertText("\n\nLinks, never opened:\n" + "\n".join(map(printable, reading.links)), aside)
        cursor.endEditBlock()
        self.body.moveCursor(QTextCursor.MoveOperation.Start)

    def _insert(self, cursor: QTextCursor, text: str, marks: Sequence[Mark], base: QTextCharFormat) -> None:
        assert self.reading
        looks: dict[int, QTextCharFormat] = {}
        at = 0
        for start, end, index in marks:
            if end > len(text):
                break
            cursor.insertText(_safe(text[at:start]), base)
            if index not in looks:
                looks[index] = self._look(self.reading.evidence[index], base)
            first = cursor.position()
            cursor.insertText(_safe(text[start:end]), looks[index])
            self._places.setdefault(index, []).append((first, cursor.position()))
            at = end
        cursor.insertText(_safe(text[at:]), base)

    def _look(self, evidence: Evidence, base: QTextCharFormat) -> QTextCharFormat:
        assert self.reading
        strongest = max(
            abs(item.points) for item in self.reading.evidence if item.view in ("concepts", "words")
        )
        look = QTextCharFormat(base)
        look.setBackground(color(_tone(evidence), 0.08 + 0.3 * abs(evidence.points) / strongest))
        # Only what speaks for spam is underlined, so that colour is not the only sign.
        look.setFontUnderline(evidence.points > 0)
        look.setUnderlineColor(color("spam"))
        look.setToolTip(tooltip(str(evidence)))
        return look

    def _point_out(self) -> None:
        chosen, selections = self.evidence.current(), list[QTextEdit.ExtraSelection]()
        index = self.reading.evidence.index(chosen) if self.reading and chosen else -1
        for start, end in self._places.get(index, ()):
            cursor = QTextCursor(self.body.document())
            cursor.setPosition(start)
            if not selections:
                self.body.setTextCursor(cursor)
            cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
            look = QTextCharFormat()
            look.setBackground(color("accent"))
            look.setForeground(color("surface"))
            selection = QTextEdit.ExtraSelection()
            selection.cursor, selection.format = cursor, look
            selections.append(selection)
        self.body.setExtraSelections(selections)

    def _draw_bar(self, painter: QPainter, area: QRectF, evidence: Evidence) -> None:
        strongest = abs(self.evidence.source.rows[0].points)
        middle, length = area.center(), area.width() / 2 * evidence.points / strongest
        painter.fillRect(QRectF(middle.x() - 0.5, area.top(), 1, area.height()), color("edge"))
        bar = QRectF(middle.x(), middle.y() - em(0.3), length, em(0.6)).normalized()
        painter.fillRect(bar, fill(_tone(evidence)))


def _safe(text: str) -> str:
    return "\n".join(map(printable, text.replace("\r", "").split("\n")))
