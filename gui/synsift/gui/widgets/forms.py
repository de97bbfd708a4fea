"""Editors for any settings, made from the settings' own descriptions."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QPlainTextEdit, QWidget

from synsift.gui.theme import em
from synsift.gui.widgets.controls import Choice, button
from synsift.gui.widgets.drafts import Draft
from synsift.gui.widgets.labels import label
from synsift.gui.widgets.layouts import STRETCH, column, panel, row, rule
from synsift.settings.catalogue import Setting, catalogue

EDITOR_WIDTH = 17


class Field(QWidget):
    """One setting: its key and description, its editor, and the way back to its default."""

    def __init__(self, draft: Draft, setting: Setting, title: str = "") -> None:
        super().__init__()
        self._draft, self._key = draft, setting.key
        self._is_editing = False
        self.editor, self._put = _editor(setting, self._edited)
        self.editor.setFixedWidth(em(EDITOR_WIDTH))
        self.editor.setAccessibleName(title or setting.key)
        self.editor.setAccessibleDescription(setting.description)
        name = label(title or setting.key, "strong")
        name.setBuddy(self.editor)
        self.reset = button("Reset", lambda: draft.set(setting.key, None), "quiet", "Return to the default")
        self.reset.setAccessibleName(f"Reset {setting.key}")
        policy = self.reset.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.reset.setSizePolicy(policy)
        about = setting.description
        if setting.key in draft.session.overrides:
            about += f" In this window, --set makes it {draft.session.overrides[setting.key]}."
        words = column(name, label(about, "muted", wrap=True), STRETCH, gap=2)
        line = row((words, 1), gap=6)
        line.addSpacing(em(1))
        for control in (self.editor, self.reset):
            line.addWidget(control, 0, Qt.AlignmentFlag.AlignTop)
        self.setLayout(column(line, rule(), gap=10))
        draft.changed.connect(self._refresh)
        self._refresh()

    def _edited(self, value: Any) -> None:
        self._is_editing = True
        self._draft.set(self._key, value)
        self._is_editing = False

    def _refresh(self) -> None:
        self.reset.setVisible(not self._draft.is_default(self._key))
        if not self._is_editing:
            self._put(self._draft.value(self._key))


class Form(QWidget):
    """Fields are made when they are first shown."""

    def __init__(self, draft: Draft, titles: dict[str, str] | None = None) -> None:
        super().__init__()
        self.fields: dict[str, Field] = {}
        self.keys: list[str] = []
        self._draft, self._titles = draft, titles or {}
        self._column = column(STRETCH, gap=10)
        self.setLayout(self._column)

    def show_keys(self, keys: Iterable[str]) -> None:
        wanted = self.keys = list(keys)
        for key, field in self.fields.items():
            field.setVisible(key in wanted)
        for place, key in enumerate(wanted):
            if key not in self.fields:
                self.fields[key] = Field(self._draft, catalogue()[key], self._titles.get(key, ""))
            if self._column.indexOf(self.fields[key]) != place:
                self._column.insertWidget(place, self.fields[key])
        self._order_tab_stops()

    def _order_tab_stops(self) -> None:
        """A widget that is made late would come after everything else in the window."""
        first = self.previousInFocusChain()
        while first and first is not self and not _is_tab_stop(first):
            first = first.previousInFocusChain()
        inside = (widget for key in self.keys for widget in self.fields[key].findChildren(QWidget))
        stops = [w for w in (first, *inside) if w and _is_tab_stop(w) and w.window() is self.window()]
        for before, after in itertools.pairwise(stops):
            QWidget.setTabOrder(before, after)


def _is_tab_stop(widget: QWidget) -> bool:
    return bool(widget.focusPolicy() & Qt.FocusPolicy.TabFocus) and not widget.focusProxy()


def _editor(setting: Setting, edited: Callable[[Any], None]) -> tuple[QWidget, Callable[[Any], None]]:
    """The control for a setting, and the function that shows a value in it without calling `edited`."""
    if setting.is_list and setting.choices:
        return _ticks(setting, edited)
    if setting.is_list:
        return _lines(edited)
    if setting.choices:
        choice = Choice(setting.key, {str(value): value for value in setting.choices})
        choice.chosen.connect(edited)
        return choice, choice.select
    if isinstance(setting.default, bool):
        box = QCheckBox("Off")
        box.toggled.connect(lambda on: box.setText("On" if on else "Off"))
        box.clicked.connect(lambda: edited(box.isChecked()))
        return box, box.setChecked
    line = QLineEdit()
    line.textEdited.connect(lambda text: edited(text if isinstance(setting.default, str) else text.strip()))

    def put(value: Any) -> None:
        line.setText(str(value).removesuffix(".0") if isinstance(value, float) else str(value))

    return line, put


def _ticks(setting: Setting, edited: Callable[[Any], None]) -> tuple[QWidget, Callable[[Any], None]]:
    boxes, grid = {value: QCheckBox(str(value)) for value in setting.choices}, QGridLayout()
    grid.setContentsMargins(0, 0, 0, 0)
    for place, box in enumerate(boxes.values()):
        box.clicked.connect(lambda: edited([value for value, box in boxes.items() if box.isChecked()]))
        grid.addWidget(box, place // 2, place % 2)

    def put(values: Any) -> None:
        for value, box in boxes.items():
            box.setChecked(value in values)

    return panel(grid), put


def _lines(edited: Callable[[Any], None]) -> tuple[QWidget, Callable[[Any], None]]:
    editor = QPlainTextEdit(placeholderText="One on each line", tabChangesFocus=True)
    editor.setFixedHeight(em(3) + 14)
    editor.document().setDocumentMargin(1)
    editor.textChanged.connect(
        lambda: edited([line.strip() for line in editor.toPlainText().splitlines() if line.strip()])
    )

    def put(values: Any) -> None:
        editor.blockSignals(True)
        editor.setPlainText("\n".join(map(str, values)))
        editor.blockSignals(False)

    return editor, put
