"""Changes to the settings that are not saved yet, and the bar that saves them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from synsift.common.errors import SettingsError
from synsift.common.wording import counted
from synsift.gui.commands import without_commands
from synsift.gui.session import Session
from synsift.gui.widgets.controls import button
from synsift.gui.widgets.labels import label, restyle
from synsift.gui.widgets.layouts import row
from synsift.settings.catalogue import flatten
from synsift.settings.loading import settings_from
from synsift.settings.schema import Settings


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

    def save(self, done: Callable[[], str | None]) -> None:
        sent = dict(self.changes)

        def saved() -> str | None:
            self.changes = {key: value for key, value in self.changes.items() if sent.get(key, self) != value}
            self._check()
            return done()

        self.session.save(sent, saved)

    def _with(self, changes: dict[str, Any]) -> Settings:
        return settings_from({k: v for k, v in (self.session.saved | changes).items() if v is not None})

    def _check(self) -> None:
        try:
            self.settings, self.problem = self._with(self.changes), ""
        except SettingsError as error:
            self.problem = without_commands(str(error))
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
    def __init__(self, draft: Draft, verb: str, outcome: Callable[[list[str]], str]) -> None:
        """`outcome` is given the keys that were saved, and says what follows."""
        super().__init__()
        self._draft, self._outcome = draft, outcome
        self.note = label(wrap=True)
        self.revert, self.save = button("Revert", draft.revert), button(verb, self._save, "primary", "Ctrl+S")
        self.setLayout(row((self.note, 1), self.revert, self.save))
        QShortcut(QKeySequence.StandardKey.Save, self).activated.connect(self.save.click)
        draft.changed.connect(self._refresh)
        self._refresh()

    def _save(self) -> None:
        self.setFocus()  # An editor would keep Ctrl+Z for itself.
        self._draft.save(partial(self._outcome, list(self._draft.changes)))

    def _refresh(self) -> None:
        draft = self._draft
        unsaved = f"{counted(len(draft.changes), 'unsaved change')}: {', '.join(draft.changes)}"
        overridden = ", ".join(key for key in draft.changes if key in draft.session.overrides)
        if overridden:
            unsaved += f". In this window, --set still decides {overridden}."
        self.note.setText(draft.problem[:400] or (unsaved if draft.changes else ""))
        restyle(self.note, "kind", "error" if draft.problem else "muted")
        self.revert.setEnabled(bool(draft.changes))
        self.save.setEnabled(bool(draft.changes) and not (draft.problem or draft.session.read_only))
