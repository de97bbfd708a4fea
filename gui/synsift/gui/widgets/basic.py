"""Small parts and layouts. Every label made here shows its text as plain text."""

import html
from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtCore import QRectF, QSettings, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QFontMetrics, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QLabel,
    QLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QMenu,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSplitter,
    QStackedWidget,
    QTabWidget,
    QWidget,
)

from synsift.common.text import printable
from synsift.gui.theme import GAP, color, draw_icon, em, fill, icon

STRETCH = None
CENTER = Qt.AlignmentFlag.AlignCenter
TYPING_MILLISECONDS = 200

Part = QWidget | QLayout | tuple[QWidget | QLayout, int] | None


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


def button(
    text: str, action: Callable[[], object] | None = None, kind: str = "", tip: str = ""
) -> QPushButton:
    made = QPushButton(text, autoDefault=True)  # so that Enter presses the one that has the focus
    made.setProperty("kind", kind)
    made.setToolTip(tooltip(tip))
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setCursor(Qt.CursorShape.PointingHandCursor)
    if action:
        made.clicked.connect(lambda: action())
    return made


def row(*parts: Part, gap: int = 8, margin: int = 0) -> QBoxLayout:
    """A pair is a part and its share of the spare room."""
    return _box(QBoxLayout.Direction.LeftToRight, parts, gap, margin)


def column(*parts: Part, gap: int = GAP, margin: int = 0) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, parts, gap, margin)


def _box(direction: QBoxLayout.Direction, parts: Iterable[Part], gap: int, margin: int) -> QBoxLayout:
    box = QBoxLayout(direction)
    box.setSpacing(gap)
    box.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        item, share = part if isinstance(part, tuple) else (part, 0)
        if item is None:
            box.addStretch(1)
        elif isinstance(item, QLayout):
            box.addLayout(item, share)
        else:
            box.addWidget(item, share)
    return box


def panel(layout: QLayout, kind: str = "") -> QFrame:
    made = QFrame()
    made.setProperty("kind", kind)
    made.setLayout(layout)
    return made


def card(*parts: Part, gap: int = 8, margin: int = 14) -> QFrame:
    return panel(column(*parts, gap=gap, margin=margin), "card")


def rule() -> QFrame:
    return panel(row(), "rule")


def named(text: str, control: QWidget) -> QLabel:
    """The control's visible name. An & marks its Alt key."""
    made = label(text, "muted")
    made.setBuddy(control)
    control.setAccessibleName(text.replace("&", ""))
    return made


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    return area


def tabs(name: str, pages: dict[str, QWidget], margin: int = GAP) -> QTabWidget:
    made = QTabWidget()
    made.tabBar().setAccessibleName(name)
    for title, page in pages.items():
        holder = column(page)
        holder.setContentsMargins(0, margin, 0, 0)
        made.addTab(panel(holder), title)
    return made


def split(memory: QSettings, name: str, *parts: tuple[QWidget, int], down: bool = False) -> QSplitter:
    """Panes with their first shares. Where the user then puts the divider is remembered."""
    made = QSplitter(Qt.Orientation.Vertical if down else Qt.Orientation.Horizontal)
    for index, (widget, _) in enumerate(parts):
        made.addWidget(widget)
        made.setStretchFactor(index, 1)
    made.setSizes([1000 * share for _, share in parts])
    if state := memory.value(f"splitters/{name}"):
        made.restoreState(state)
    made.setChildrenCollapsible(False)
    made.setHandleWidth(GAP)
    made.splitterMoved.connect(lambda: memory.setValue(f"splitters/{name}", made.saveState()))
    return made


def navigation(name: str, titles: Iterable[str], lines: float) -> QListWidget:
    """A list to move about by, whose entries are that many lines high."""
    made = QListWidget()
    made.setProperty("kind", "nav")
    made.setAccessibleName(name)
    made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    for title in titles:
        QListWidgetItem(title, made).setSizeHint(QSize(0, em(lines)))
    return made


def menu_button(made: QPushButton, menu: QMenu) -> QPushButton:
    made.clicked.connect(lambda: menu.popup(made.mapToGlobal(made.rect().bottomLeft())))
    return made


class Choice(QComboBox):
    """Texts that stand for values. `chosen` is only for the user's own choices."""

    chosen = Signal(object)

    def __init__(self, name: str, options: dict[str, Any] | None = None) -> None:
        super().__init__()
        self._values: list[Any] = []
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMaxVisibleItems(16)
        self.offer((options or {}).items())
        self.activated.connect(lambda: self.chosen.emit(self.value))

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()] if self._values else None

    def offer(self, options: Iterable[tuple[str, Any]]) -> None:
        before, pairs = self.value, list(options)
        self.clear()
        self._values = [value for _, value in pairs]
        self.addItems([printable(text) for text, _ in pairs])
        self.select(before)
        widest = max((self.fontMetrics().horizontalAdvance(text) for text, _ in pairs), default=0)
        self.view().setMinimumWidth(min(widest + em(2), em(36)))

    def select(self, value: Any) -> None:
        if value in self._values:
            self.setCurrentIndex(self._values.index(value))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # Scrolling past it must not change a setting.


class Search(QLineEdit):
    settled = Signal()
    """The user has paused in typing."""

    def __init__(self, hint: str) -> None:
        super().__init__(placeholderText=hint, clearButtonEnabled=True)
        self.setAccessibleName(hint)
        self.addAction(icon("search", "faint"), QLineEdit.ActionPosition.LeadingPosition)
        pause = QTimer(self, singleShot=True, interval=TYPING_MILLISECONDS)
        pause.timeout.connect(self.settled)
        self.textChanged.connect(lambda: pause.start())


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


class Figure(QWidget):
    """A large number, with its name above and a remark below."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.value, self.remark = label("–", "figure"), Line("small")
        self.setLayout(column(label(name, "muted"), self.value, self.remark, gap=2))

    def set(self, value: str, remark: str = "") -> None:
        self.value.setText(value)
        self.remark.set(remark)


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
        self.text.set(step + (f": {done:,} of {total:,}" if total else f": {done:,}" if done else "…"))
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
