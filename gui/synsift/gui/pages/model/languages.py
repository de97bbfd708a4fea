"""The languages that are read as concepts, and those of the taught mail that could be."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog

from synsift.admin import languages
from synsift.admin.interface import request
from synsift.admin.languages import Added, Found
from synsift.common.errors import InputError
from synsift.gui.backend import CallError
from synsift.gui.pages.page import Pane
from synsift.gui.session import Session
from synsift.gui.widgets.controls import Choice, button
from synsift.gui.widgets.labels import label
from synsift.gui.widgets.layouts import STRETCH, card, row
from synsift.gui.widgets.signs import Meter, OrEmpty
from synsift.gui.widgets.tables import Column, Table
from synsift.lexicon.languages import ENGLISH, GRAMMARS

_ADDING = "adding a language"
_TONES = {"in use": "ham", "added": "unsure", "offered": "muted"}


class _Row(NamedTuple):
    code: str
    name: str
    state: str
    remark: str


class LanguageList(Pane):
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._added: list[Added] = []
        self._found: list[Found] = []
        columns: list[Column[_Row]] = [
            Column("Language", lambda it: it.name, 8),
            Column("State", lambda it: it.state, 6, pill=lambda it: _TONES[it.state]),
            Column("", lambda it: it.remark, muted=True),
        ]
        self.table, self._working = Table("Languages", columns), Meter()
        self.list = OrEmpty(self.table, "model")
        named = {it.name: code for code, it in GRAMMARS.items() if code != ENGLISH}
        self.choice = Choice(
            "Language to add", dict(sorted(named.items())) | {"English definitions": ENGLISH}
        )
        self.fetch = button("Fetch and add", self.add, "primary", "Download its wordnets through NLTK")
        self.from_folder = button("Add from a folder…", self._ask_for_folder, tip="An NLTK data folder")
        self.remove = button("Remove", self._remove)
        self.note = label(kind="muted", wrap=True)
        hint = "An added language is read in the same concepts as English, so what one teaches holds in all."
        tools = row(self.choice, self.fetch, self.from_folder, STRETCH, self.remove)
        self.setLayout(
            row(card(label(hint, "muted", wrap=True), tools, self._working, self.note, (self.list, 1)))
        )
        self.table.picked.connect(self._picked)
        self.follow(session.model_changed, session.labels_changed)
        self._set_busy(False)

    def refresh(self) -> None:
        self.session.call(request(languages.list_languages), self._show_added, self._failed, topic=self)
        self.session.call(
            request(languages.languages_to_add), self._show_found, self._failed, topic=self.table
        )

    def add(self, folder: Path | None = None) -> None:
        try:
            packages = languages.packages_in(folder) if folder else []
        except InputError as error:
            self.note.setText(str(error))
            return
        self._set_busy(True)
        work = request(languages.add_languages, [self.choice.value], packages)
        done = partial(self._changed, f"Added {self.choice.currentText()}.")
        self.session.call(work, done, self._not_added, self._working.report, _ADDING)

    def _ask_for_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "An NLTK data folder"):
            self.add(Path(folder))

    def _remove(self) -> None:
        chosen = self.table.current()
        done = partial(self._changed, f"Removed {chosen.name}.")
        self.session.call(request(languages.remove_languages, [chosen.code]), done)

    def _changed(self, said: str, _codes: object) -> None:
        self._set_busy(False)
        self.session.say(f"{said} The model is retrained if it needs to be.")
        self.changed.emit()
        self.refresh()

    def _not_added(self, failure: CallError) -> None:
        self._set_busy(False)
        self._failed(failure)

    def _failed(self, failure: CallError) -> None:
        self.note.setText(failure.text)

    def _set_busy(self, is_busy: bool) -> None:
        self.note.clear()
        self._working.report("Starting")
        self._working.setVisible(is_busy)
        self.fetch.setEnabled(not is_busy)
        self.from_folder.setEnabled(not is_busy)

    def _show_added(self, added: list[Added]) -> None:
        self._added = added
        self._show()

    def _show_found(self, found: list[Found]) -> None:
        if found and not self._found:
            self.choice.select(found[0].code)
        self._found = found
        self._show()

    def _show(self) -> None:
        rows = {
            it.code: _Row(it.code, it.name, "offered", f"About {it.share:.0%} of the taught mail")
            for it in self._found
        }
        for it in self._added:
            remark = f"{it.words:,} words from {it.credit}"
            rows[it.code] = _Row(it.code, it.name, "in use" if it.in_model else "added", remark)
        before = self.table.current()
        self.table.show_rows(list(rows.values()))
        self.table.pick_first(lambda it: bool(before and it.code == before.code))
        self.list.fill_if(rows, "Only English", "No other language stands out in the taught mail.")
        self._picked()

    def _picked(self) -> None:
        chosen = self.table.current()
        self.remove.setEnabled(bool(chosen and chosen.state != "offered"))
        if chosen and chosen.state == "offered":
            self.choice.select(chosen.code)
