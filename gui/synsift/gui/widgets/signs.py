"""What shows a state: icons, pills, progress, and the reason why a list is empty."""

from collections.abc import Callable

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QLabel,
    QProgressBar,
    QStackedWidget,
    QWidget,
)

from synsift.gui.theme import GAP, color, draw_icon, em, fill
from synsift.gui.widgets.controls import button
from synsift.gui.widgets.labels import CENTER, Line, label
from synsift.gui.widgets.layouts import STRETCH, column, panel, row


class Glyph(QWidget):
    """An icon on a tinted disc."""

    def __init__(self, name: str, tone: str, size: float = 2.6) -> None:
        super().__init__()
        self.setFixedSize(em(size), em(size))
        self.set(name, tone)

    def set(self, name: str, tone: str) -> None:
        self._name, self._tone = name, tone
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(color(self._tone, 0.13))
            painter.drawEllipse(self.rect())
            inset = self.width() // 5
            if self._name:
                draw_icon(painter, self.rect().adjusted(inset, inset, -inset, -inset), self._name, self._tone)
            else:
                painter.setBrush(fill(self._tone))
                painter.drawEllipse(self.rect().adjusted(inset, inset, -inset, -inset))


def pill_size(metrics: QFontMetrics, text: str) -> QSize:
    return QSize(metrics.horizontalAdvance(text) + metrics.height(), metrics.height() + 4)


def draw_pill(painter: QPainter, area: QRectF, text: str, tone: str) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(color(tone, 0.13))
    painter.drawRoundedRect(area, area.height() / 2, area.height() / 2)
    painter.setPen(color(tone))
    painter.drawText(area, CENTER, text)


class Pill(QLabel):
    def __init__(self, text: str = "", tone: str = "muted") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.set(text, tone)

    def set(self, text: str, tone: str) -> None:
        self._tone = tone
        self.setText(text)
        self.setFixedSize(pill_size(self.fontMetrics(), text) if text else QSize(0, 0))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            draw_pill(painter, QRectF(self.rect()), self.text(), self._tone)


class Meter(QWidget):
    """A step's name over its progress. It shows only while there is one."""

    def __init__(self, cancel: Callable[[], object] | None = None) -> None:
        super().__init__()
        self.text, self._bar = Line("small"), QProgressBar(textVisible=False)
        self._bar.setAccessibleName("Progress")
        self.cancel = button("Cancel", cancel)
        self.setLayout(row((column(self.text, self._bar, gap=4), 1), self.cancel, gap=GAP))
        self.cancel.setVisible(cancel is not None)
        self.hide()

    def report(self, step: str, done: int = 0, total: int = 0) -> None:
        count = f"{done}%" if total == 100 else f"{done:,} of {total:,}" if total else f"{done:,}"
        self.text.set(f"{step}: {count}" if done else f"{step}…")
        self._bar.setRange(0, total)
        self._bar.setValue(done)
        self.show()


class OrEmpty(QStackedWidget):
    """The content or, while there is none, why not and what to do."""

    def __init__(self, content: QWidget, glyph: str, *actions: QWidget) -> None:
        super().__init__()
        self.title, self.text = label(kind="heading"), label(kind="muted", wrap=True)
        self.title.setAlignment(CENTER)
        self.text.setAlignment(CENTER)
        self.text.setMaximumWidth(em(28))
        self._sign = glyph, "muted"
        self._glyph, self._actions = Glyph(glyph, "muted"), panel(row(STRETCH, *actions, STRETCH))
        middle = row(STRETCH, self._glyph, STRETCH), self.title, row(STRETCH, (self.text, 20), STRETCH)
        self.addWidget(panel(column(STRETCH, *middle, self._actions, STRETCH, gap=6, margin=4)))
        self.addWidget(content)
        self.explain("", "Loading…")

    @property
    def is_empty(self) -> bool:
        return self.currentIndex() == 0

    def explain(self, title: str, text: str = "", sign: tuple[str, str] | None = None) -> None:
        """`sign` is an icon and a colour to use in place of the usual."""
        self._glyph.set(*(sign or self._sign))
        self.title.setText(title)
        self.text.setText(text)
        self._glyph.setVisible(bool(title))
        self._actions.setVisible(bool(title))
        self.setCurrentIndex(0)

    def fill(self) -> None:
        self.setCurrentIndex(1)

    def fill_if(self, filled: object, title: str, text: str = "") -> None:
        if filled:
            self.fill()
        else:
            self.explain(title, text)
