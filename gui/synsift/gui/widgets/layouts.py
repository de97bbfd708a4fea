"""Arranging widgets."""

from collections.abc import Iterable

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QLayout,
    QScrollArea,
    QSplitter,
    QTabWidget,
    QWidget,
)

from synsift.gui.theme import GAP

STRETCH = None

Part = QWidget | QLayout | tuple[QWidget | QLayout, int] | None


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


def clear(layout: QLayout) -> None:
    """Of its widgets."""
    while (item := layout.takeAt(0)) and (widget := item.widget()):
        widget.hide()
        widget.deleteLater()


def panel(layout: QLayout, kind: str = "") -> QFrame:
    made = QFrame()
    made.setProperty("kind", kind)
    made.setLayout(layout)
    return made


def card(*parts: Part, gap: int = 8, margin: int = 14) -> QFrame:
    return panel(column(*parts, gap=gap, margin=margin), "card")


def rule() -> QFrame:
    return panel(row(), "rule")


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
