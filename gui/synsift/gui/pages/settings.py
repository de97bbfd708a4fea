"""Every setting, by its table in the file or by search."""

from PySide6.QtGui import QKeySequence, QShortcut

from synsift.gui.pages.page import Page
from synsift.gui.session import Session
from synsift.gui.theme import GAP, em
from synsift.gui.widgets.controls import Search, navigation
from synsift.gui.widgets.drafts import Draft, SaveBar
from synsift.gui.widgets.forms import Form
from synsift.gui.widgets.labels import label
from synsift.gui.widgets.layouts import card, row, rule, scrolling
from synsift.gui.widgets.signs import OrEmpty
from synsift.settings.catalogue import catalogue, section_titles
from synsift.settings.schema import PipelineSettings

GENERAL = "pipeline"
MOST_FOUND = 30
_NAMES = {"esdrs": "e-SDRS", "sdrs": "SDRS", "ifs": "IFS", "spamd": "spamd"}


class SettingsPage(Page):
    draft: Draft

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        titles = {GENERAL: "Where the model's settings start from."} | section_titles()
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
        self.bar = SaveBar(self.draft, "Save", "Saved. A running filter picks it up by itself.")
        body = row(
            self.sections, (card(self.heading, self.about, rule(), (self.found, 1), gap=6), 1), gap=GAP
        )
        purpose = "Checked before they are saved to synsift.toml. Your comments in that file stay."
        self.arrange("Settings", purpose, (body, 1), self.bar, tools=(self.search,))
        self.sections.currentRowChanged.connect(self._choose)
        self.sections.itemClicked.connect(self._choose)
        self.search.settled.connect(self._show)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.search.setFocus)
        self.setFocusProxy(self.sections)
        self.sections.setCurrentRow(0)

    def go_to(self, place: str) -> None:
        self.sections.setCurrentRow(list(self._titles).index(place))
        self._choose()

    def unfinished(self) -> str:
        return "Some settings are not saved." if self.draft.changes else ""

    def _choose(self) -> None:
        self.search.clear()
        self._show()

    def _show(self) -> None:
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
            keys = [key for key in catalogue() if (key.rpartition(".")[0] or GENERAL) == table]
            self.heading.setText(self.sections.currentItem().text())
            self.about.setText(self._titles[table])
        if keys != self.form.keys:
            self.form.show_keys(keys)
            self._scroller.verticalScrollBar().setValue(0)
        self.found.fill_if(keys, "No such setting", "Try another word.")
