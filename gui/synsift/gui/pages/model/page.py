"""How the model is made and used: concepts, languages, classifier, thresholds and versions."""

from synsift.gui.pages.model.classifier import Classifier
from synsift.gui.pages.model.groups import Groups
from synsift.gui.pages.model.languages import LanguageList
from synsift.gui.pages.model.thresholds import Thresholds
from synsift.gui.pages.model.versions import VersionList
from synsift.gui.pages.page import Page
from synsift.gui.pages.rebuilding import retraining_note
from synsift.gui.session import Session
from synsift.gui.widgets.drafts import Draft, SaveBar
from synsift.gui.widgets.layouts import tabs


class ModelPage(Page):
    draft: Draft

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.draft = Draft(session, self)
        self.groups, self.classifier = Groups(session, self.draft), Classifier(session, self.draft)
        self.thresholds, self.versions = Thresholds(session, self.draft), VersionList(session)
        self.languages = LanguageList(session)
        self.languages.changed.connect(self.groups.forget)
        self._panes = {
            "Concepts": self.groups,
            "Languages": self.languages,
            "Classifier": self.classifier,
            "Threshold": self.thresholds,
            "Versions": self.versions,
        }
        self.parts = tabs("Parts of the model", dict(self._panes))
        self.bar = SaveBar(self.draft, "Apply", lambda keys: f"Applied. {retraining_note(session, keys)}")
        purpose = "Try a change and see its effect. Nothing changes until you apply it."
        self.arrange("Model", purpose, (self.parts, 1), self.bar)
        self.setFocusProxy(self.parts)
        for signal in (self.parts.currentChanged, self.draft.changed):
            signal.connect(self._offer_bar)

    def _offer_bar(self) -> None:
        self.bar.setVisible(
            bool(self.draft.changes) or not (self.versions.isVisible() or self.languages.isVisible())
        )

    def go_to(self, place: str) -> None:
        self.parts.setCurrentIndex(list(self._panes).index(place))

    def unfinished(self) -> str:
        return "Some changes to the model are not applied." if self.draft.changes else ""
