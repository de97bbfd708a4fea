"""Buttons, lists to choose from, and the search box."""

from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QComboBox,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QMenu,
    QPushButton,
)

from synsift.common.text import printable
from synsift.gui.theme import em, icon
from synsift.gui.widgets.labels import tooltip

TYPING_MILLISECONDS = 200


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


def menu_button(made: QPushButton, menu: QMenu) -> QPushButton:
    made.clicked.connect(lambda: menu.popup(made.mapToGlobal(made.rect().bottomLeft())))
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
