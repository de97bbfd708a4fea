"""A message as safe text, with its evidence marked in place and charted.

Text goes into the document a piece at a time, with formats of ours. It is never read as markup, and
links are only shown.
"""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QSizeF, Qt
from PySide6.QtGui import QFont, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QStackedWidget, QTextEdit, QWidget

from synsift.admin.interface import Request, request
from synsift.admin.lessons import take_back
from synsift.admin.reading import MARKED_REASONS, Evidence, Mark, OpenedMessage
from synsift.common.text import printable
from synsift.gui import wording
from synsift.gui.backend import CallError
from synsift.gui.session import Session
from synsift.gui.theme import color, em, theme
from synsift.gui.widgets.controls import Choice, button
from synsift.gui.widgets.labels import Line, label, tooltip
from synsift.gui.widgets.layouts import STRETCH, column, panel, row, rule, split
from synsift.gui.widgets.reasons import SumTable, in_one_line, similar_table, tone
from synsift.gui.widgets.signs import OrEmpty, Pill

LONGEST_SUBJECT = 400
SIMILAR, DETAILED = -1, 40
_ITEMS_A_REASON = 10
SHOWINGS = {
    "Strongest reasons": 2,
    "The three parts": 0,
    "Every reason, in detail": DETAILED,
    "Taught mail most like it": SIMILAR,
}
"""How many reasons each shows in a part."""
_GUI_NOTES = {"untrained": "There is no model yet, so mail passes unscanned."}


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
        self.evidence, self.similar, self._lists = SumTable(), similar_table(), QStackedWidget()
        self.showing = Choice("What to show of the explanation", dict(SHOWINGS))
        self.showing.chosen.connect(self._chart)
        self.origin, self.undo = label(kind="small", wrap=True), button("Undo lesson", self._take_back)
        self.sum = label(kind="small", wrap=True)
        self._lists.addWidget(panel(column(self.sum, (self.evidence, 1), gap=4)))
        self._lists.addWidget(panel(column((self.similar, 1), row((self.origin, 1), self.undo), gap=4)))
        self._weighing = panel(column(self.showing, (self._lists, 1), gap=4))
        self.evidence.picked.connect(self._point_out)
        self.similar.picked.connect(self._name_lesson)
        panes = split(session.memory, "message", (self.body, 4), (self._weighing, 6), down=True)
        self._panes, self._division = panes, panes.saveState()
        panes.splitterMoved.connect(self._note_division)
        top = row(self.verdict, STRETCH, *actions)
        super().__init__(panel(column(top, self.sender_line, self.note, rule(), (panes, 1), gap=8)), "mail")
        self._session = session
        self._asked = 0
        self._work: Request[OpenedMessage] | None = None
        self._places: dict[int, list[tuple[int, int]]] = {}
        theme().changed.connect(self._write)
        self.body.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.clear()

    def clear(self, text: str = "Choose one to see its text and the evidence for its verdict.") -> None:
        self._asked += 1
        self.reading = self._work = None
        self.explain("No message chosen", text)

    def open(self, work: Request[OpenedMessage]) -> None:
        self._asked += 1
        self._work = work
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
        self._weighing.setVisible(bool(reading.account))
        self._write()
        self.fill()

    def _fit(self, size: QSizeF) -> None:
        """A short message leaves its room to the evidence."""
        has_evidence = self.reading and self.reading.account
        self.body.setMaximumHeight(round(size.height()) + em(1) if has_evidence else self.maximumHeight())
        self._panes.restoreState(self._division)  # or the next message would get no more room than this one

    def _note_division(self) -> None:
        self._division = self._panes.saveState()

    def _chart(self) -> None:
        reading, top = self.reading, self.showing.value
        if reading and reading.account and reading.verdict:
            self._lists.setCurrentIndex(int(top == SIMILAR))
            lines = reading.account.lines(reading.verdict, max(top, 0), _ITEMS_A_REASON * (top == DETAILED))
            self.evidence.show_lines([line for line in lines if top or line.kind != "reason"])
            self.sum.setText(in_one_line(lines))
            self.similar.show_rows(reading.similar)
            self.similar.pick(0)
            self._name_lesson()

    def _name_lesson(self) -> None:
        chosen = self.similar.current()
        self.origin.setText(printable(chosen.origin) if chosen else "No taught message is like it.")
        self.undo.setEnabled(bool(chosen))

    def _take_back(self) -> None:
        chosen = self.similar.current()
        name = f"taking back the lesson on “{printable(chosen.heading[:40])}”"

        def taken_back(_: int) -> str:
            if self._work:
                self.open(self._work)
            return f"That message is no longer taught as {chosen.label}."

        self._session.do(name, request(take_back, chosen.lessons), taken_back)

    @property
    def _reasons(self) -> Sequence[Evidence]:
        return self.reading.account.evidence if self.reading and self.reading.account else ()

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
        looks: dict[int, QTextCharFormat] = {}
        at = 0
        for start, end, index in marks:
            if end > len(text):
                break
            cursor.insertText(_safe(text[at:start]), base)
            if index not in looks:
                looks[index] = self._look(self._reasons[index], base)
            first = cursor.position()
            cursor.insertText(_safe(text[start:end]), looks[index])
            self._places.setdefault(index, []).append((first, cursor.position()))
            at = end
        cursor.insertText(_safe(text[at:]), base)

    def _look(self, evidence: Evidence, base: QTextCharFormat) -> QTextCharFormat:
        strongest = next(abs(item.points) for item in self._reasons if item.is_wording)
        look = QTextCharFormat(base)
        look.setBackground(color(tone(evidence.points), 0.08 + 0.3 * abs(evidence.points) / strongest))
        # Only what speaks for spam is underlined, so that colour is not the only sign.
        look.setFontUnderline(evidence.points > 0)
        look.setUnderlineColor(color("spam"))
        look.setToolTip(tooltip(str(evidence)))
        return look

    def _point_out(self) -> None:
        line, selections = self.evidence.current(), list[QTextEdit.ExtraSelection]()
        behind = line.evidence[:MARKED_REASONS] if line else ()
        for start, end in (place for item in behind for place in self._places_of(item)):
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

    def _places_of(self, evidence: Evidence) -> list[tuple[int, int]]:
        if not evidence.quote:
            return self._places.get(self._reasons.index(evidence), [])
        places, at = [], 0
        for line in filter(None, _safe(evidence.quote).split("\n")):
            if (found := self.body.document().find(line, at)).hasSelection():
                places.append((found.selectionStart(), at := found.selectionEnd()))
        return places


def _safe(text: str) -> str:
    return "\n".join(map(printable, text.replace("\r", "").split("\n")))
