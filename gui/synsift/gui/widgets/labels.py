"""Labels. Every one made here shows its text as plain text."""

import html

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QLabel,
    QSizePolicy,
    QWidget,
)

from synsift.common.text import printable
from synsift.gui.widgets.layouts import column

CENTER = Qt.AlignmentFlag.AlignCenter


def tooltip(text: str) -> str:
    """A tooltip guesses at markup, so it is given some, with the text escaped."""
    return f"<qt>{html.escape(printable(text[:1000]))}</qt>" if text else ""


def label(text: str = "", kind: str = "", wrap: bool = False) -> QLabel:
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("kind", kind)
    return made


def restyle(widget: QWidget, name: str, value: object) -> None:
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def named(text: str, control: QWidget) -> QLabel:
    """The control's visible name. An & marks its Alt key."""
    made = label(text, "muted")
    made.setBuddy(control)
    control.setAccessibleName(text.replace("&", ""))
    return made


class Line(QLabel):
    """One line of anybody's text, cut short to fit."""

    def __init__(self, kind: str = "", text: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("kind", kind)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.set(text)

    def set(self, text: str) -> None:
        self.setText(printable(text[:1000]))
        self.setToolTip(tooltip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            shown = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
            painter.drawText(self.rect(), self.alignment(), shown)


class Figure(QWidget):
    """A large number, with its name above and a remark below."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.value, self.remark = label("–", "figure"), Line("small")
        self.setLayout(column(label(name, "muted"), self.value, self.remark, gap=2))

    def set(self, value: str, remark: str = "") -> None:
        self.value.setText(value)
        self.remark.set(remark)
