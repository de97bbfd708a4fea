"""The preset, and the classifier with the settings that it heeds."""

from synsift.gui.pages.page import Pane
from synsift.gui.relevance import classifier_keys
from synsift.gui.session import Session
from synsift.gui.widgets.drafts import Draft
from synsift.gui.widgets.forms import Form
from synsift.gui.widgets.layouts import card, row, scrolling

TITLES = {
    "preset": "Preset",
    "classifier.kind": "Classifier",
    "ifs.measure": "Measure",
    "ifs.weights": "Weights",
    "ifs.search": "Search",
    "ifs.r": "r",
    "ifs.r_star": "r*",
}


class Classifier(Pane):
    def __init__(self, session: Session, draft: Draft) -> None:
        super().__init__(session)
        self._draft, self.form = draft, Form(draft, TITLES)
        self.setLayout(row(card(scrolling(self.form))))
        self.follow(draft.changed)

    def refresh(self) -> None:
        self.form.show_keys(["preset", *classifier_keys(self._draft.settings)])
