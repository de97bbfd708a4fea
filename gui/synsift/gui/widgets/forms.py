"""Editors for any settings, made from the settings' own descriptions, and the unsaved changes behind them."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QPlainTextEdit, QWidget

from synsift.common.errors import SettingsError
from synsift.gui import wording
from synsift.gui.session import Session
from synsift.gui.theme import em
from synsift.gui.widgets.basic import (
    STRETCH,
    Choice,
    button,
    column,
    label,
    panel,
    restyle,
    row,
    rule,
)
from synsift.settings import Settings, settings_from
from synsift.settings.catalogue import Setting, catalogue, flatten

EDITOR_WIDTH = 17


class Draft(QObject):
    """Changes by dotted key, where `None` returns to the default. `problem` says why they cannot be saved."""

    changed = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self.session = session
        self.changes: dict[str, Any] = {}
        self.problem = ""
        self.settings: Settings = settings_from(session.saved)
        """The last that were valid."""
        self._values = flatten(self.settings)
        session.settings_changed.connect(self._check)

    def value(self, key: str) -> Any:
        return self._values[key] if self.changes.get(key) is None else self.changes[key]

    def is_default(self, key: str) -> bool:
        return self.changes.get(key, self.session.saved.get(key)) is None

    def set(self, key: str, value: Any) -> None:
        self.update({key: value})

    def update(self, changes: dict[str, Any]) -> None:
        self.changes |= changes
        self._check()

    def revert(self) -> None:
        self.changes.clear()
        self._check()

    def save(self, done: Callable[[], object]) -> None:
        sent = dict(self.changes)

        def saved() -> None:
            self.changes = {key: value for key, value in self.changes.items() if sent.get(key, self) != value}
            self._check()
            done()

        self.session.save(sent, saved)

    def _with(self, changes: dict[str, Any]) -> Settings:
        return settings_from({k: v for k, v in (self.session.saved | changes).items() if v is not None})

    def _check(self) -> None:
        try:
            self.settings, self.problem = self._with(self.changes), ""
        except SettingsError as error:
            self.problem = str(error)
        else:
            self._values = flatten(self.settings)
            for key in list(self.changes):
                if self._is_idle(key):
                    del self.changes[key]
        self.changed.emit()

    def _is_idle(self, key: str) -> bool:
        """Whether a change only says what holds without it."""
        if self.changes[key] is None:
            return key not in self.session.saved
        try:
            return self._with({k: v for k, v in self.changes.items() if k != key}) == self.settings
        except SettingsError:
            return False


class SaveBar(QWidget):
    def __init__(self, draft: Draft, verb: str, outcome: str) -> None:
        super().__init__()
        self._draft, self._outcome = draft, outcome
        self.note = label(wrap=True)
        self.revert, self.save = button("Revert", draft.revert), button(verb, self._save, "primary", "Ctrl+S")
        self.setLayout(row((self.note, 1), self.revert, self.save))
        QShortcut(QKeySequence.StandardKey.Save, self).activated.connect(self.save.click)
        draft.changed.connect(self._refresh)
        self._refresh()

    def _save(self) -> None:
        self._draft.save(lambda: self._draft.session.say(self._outcome))

    def _refresh(self) -> None:
        draft = self._draft
        unsaved = f"{wording.counted(len(draft.changes), 'unsaved change')}: {', '.join(draft.changes)}"
        overridden = ", ".join(key for key in draft.changes if key in draft.session.overrides)
        if overridden:
            unsaved += f". In this window, --set still decides {overridden}."
        self.note.setText(draft.problem[:400] or (unsaved if draft.changes else ""))
        restyle(self.note, "kind", "error" if draft.problem else "muted")
        self.revert.setEnabled(bool(draft.changes))
        self.save.setEnabled(bool(draft.changes) and not draft.problem)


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
