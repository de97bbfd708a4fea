"""The settings: the essential ones first, and the others by their table in the file or by search."""

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QCheckBox

from synsift.admin.interface import request
from synsift.admin.setup import obstacles
from synsift.common.text import printable
from synsift.evaluation.variants import is_pipeline_key
from synsift.gui.pages.page import Page
from synsift.gui.pages.rebuilding import retraining_note
from synsift.gui.relevance import ESSENTIAL, unused
from synsift.gui.session import Session
from synsift.gui.theme import GAP, em
from synsift.gui.widgets.controls import Search, navigation
from synsift.gui.widgets.drafts import Draft, SaveBar
from synsift.gui.widgets.forms import Form
from synsift.gui.widgets.labels import label
from synsift.gui.widgets.layouts import STRETCH, card, row, rule, scrolling
from synsift.gui.widgets.signs import OrEmpty
from synsift.settings.catalogue import catalogue, section_titles
from synsift.settings.schema import PipelineSettings

FIRST, GENERAL = "essentials", "pipeline"
MOST_FOUND = 30
_NAMES = {"esdrs": "e-SDRS", "sdrs": "SDRS", "ifs": "IFS", "spamd": "spamd"}


class SettingsPage(Page):
    draft: Draft

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        titles = {FIRST: "What most sites set. The defaults of the rest seldom need changing."}
        titles |= {GENERAL: "Where the model's settings start from."} | section_titles()
        # How the filter runs comes before how a model is made.
        modelling = {GENERAL, *PipelineSettings.__struct_fields__}
        self._titles = dict(sorted(titles.items(), key=lambda pair: pair[0] in modelling))
        self.draft = Draft(session, self)
        names = (_NAMES.get(name, name.title()) for name in self._titles)
        self.sections, self.search = navigation("Tables of settings", names, 1.6), Search("Search settings")
        self.sections.setFixedWidth(em(9))
        self.search.setFixedWidth(em(16))
        self.form, self.heading, self.about = (
            Form(self.draft),
            label(kind="heading"),
            label(kind="muted", wrap=True),
        )
        self._scroller = scrolling(self.form)
        self.found = OrEmpty(self._scroller, "search")
        self.bar = SaveBar(self.draft, "Save", self._saved)
        self.show_all = QCheckBox("Show those that the pipeline does not use")
        self.warning = label(kind="error", wrap=True)
        self.warning.hide()
        self._doubted: set[str] = set()
        body = row(
            self.sections,
            (card(row(self.heading, STRETCH, self.show_all), self.about, rule(), (self.found, 1), gap=6), 1),
            gap=GAP,
        )
        purpose = "Checked before they are saved to synsift.toml. Your comments in that file stay."
        self.arrange("Settings", purpose, (body, 1), self.warning, self.bar, tools=(self.search,))
        self.sections.currentRowChanged.connect(self._choose)
        self.sections.itemClicked.connect(self._choose)
        for signal in (self.search.settled, self.show_all.toggled, self.draft.changed):
            signal.connect(self._show)
        session.reversed.connect(lambda _: self._try([]))
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.search.setFocus)
        self.setFocusProxy(self.sections)
        self.sections.setCurrentRow(0)

    def go_to(self, place: str) -> None:
        self.sections.setCurrentRow(list(self._titles).index(place))
        self._choose()

    def unfinished(self) -> str:
        return "Some settings are not saved." if self.draft.changes else ""

    def _saved(self, keys: list[str]) -> str:
        self._try(keys)
        return f"Saved. {retraining_note(self.session, keys) or 'A running filter picks it up by itself.'}"

    def _try(self, keys: list[str]) -> None:
        """With those that did not work before, which this change may have mended."""

        def warn(found: list[str]) -> None:
            self._doubted = tried if found else set()
            self.warning.setText("\n".join(["Saved, but it cannot work yet.", *map(printable, found[:3])]))
            self.warning.setVisible(bool(found))
            if found and not self.isVisible():
                self.session.say(f"A saved setting cannot work yet. {found[0]}")

        if tried := {key for key in keys if not is_pipeline_key(key)} | self._doubted:
            self._doubted = tried
            self.session.call(request(obstacles, sorted(tried)), warn, topic=self)

    def _choose(self) -> None:
        self.search.clear()
        self._show()
        self._scroller.verticalScrollBar().setValue(0)

    def _show(self) -> None:
        hidden = set() if self.show_all.isChecked() else unused(self.draft.settings) - set(self.draft.changes)
        shown = [key for key in catalogue() if key not in hidden]
        tables = {FIRST, *map(_table_of, shown)}
        for number, table in enumerate(self._titles):
            self.sections.setRowHidden(number, table not in tables and number != self.sections.currentRow())
        if words := self.search.text().casefold().split():
            texts = {key: f"{key} {setting.description}".casefold() for key, setting in catalogue().items()}
            keys = [key for key, text in texts.items() if all(word in text for word in words)]
            self.heading.setText("Search")
            self.about.setText(
                f"{len(keys)} found." + f" The first {MOST_FOUND} are shown." * (len(keys) > MOST_FOUND)
            )
            keys = keys[:MOST_FOUND]
        else:
            table = list(self._titles)[self.sections.currentRow()]
            keys = list(ESSENTIAL) if table == FIRST else [key for key in shown if _table_of(key) == table]
            self.heading.setText(self.sections.currentItem().text())
            self.about.setText(self._titles[table])
        if keys != self.form.keys:
            self.form.show_keys(keys)
            if words:
                self._scroller.verticalScrollBar().setValue(0)
        if words:
            self.found.fill_if(keys, "No such setting", "Try another word.")
        else:
            self.found.fill_if(keys, "Not in use", "The pipeline uses none of these settings.")


def _table_of(key: str) -> str:
    return key.rpartition(".")[0] or GENERAL
