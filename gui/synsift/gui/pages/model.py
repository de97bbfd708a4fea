"""How the model is made and used: concepts, classifier, thresholds and versions."""

from synsift.gui.pages.groups import Groups
from synsift.gui.pages.page import Page, Pane
from synsift.gui.pages.thresholds import Thresholds
from synsift.gui.pages.versions import VersionList
from synsift.gui.session import Session
from synsift.gui.widgets.basic import card, row, scrolling, tabs
from synsift.gui.widgets.forms import Draft, Form, SaveBar
from synsift.methods.ifs.measures import MEASURES
from synsift.settings import Settings

TITLES = {
    "preset": "Preset",
    "classifier.kind": "Classifier",
    "ifs.measure": "Measure",
    "ifs.weights": "Weights",
    "ifs.search": "Search",
    "ifs.r": "r",
    "ifs.r_star": "r*",
}
# The settings that each classifier heeds.
PARAMETERS = {
    "linear_svm": ("c", "two_sided"),
    "logistic": ("c", "two_sided"),
    "naive_bayes": ("smoothing",),
    "polynomial_svm": ("c", "degree", "max_features"),
    "decision_tree": ("max_features",),
    "random_forest": ("trees", "max_features"),
    "bagged_trees": ("bags", "max_features"),
    "neural_network": ("hidden", "max_features"),
    "knn": ("neighbors", "metric"),
}


def classifier_keys(settings: Settings) -> list[str]:
    keys = [f"classifier.{name}" for name in PARAMETERS.get(settings.classifier.kind, ())]
    if settings.classifier.kind == "ifs":
        names = ("measure", "r", "r_star", *MEASURES[settings.ifs.measure].tunable, "weights", "search")
        keys = [f"ifs.{name}" for name in dict.fromkeys(names)]
    return ["preset", "classifier.kind", *keys]


class Classifier(Pane):
    def __init__(self, session: Session, draft: Draft) -> None:
        super().__init__(session)
        self._draft, self.form = draft, Form(draft, TITLES)
        self.setLayout(row(card(scrolling(self.form))))
        self.follow(draft.changed)

    def refresh(self) -> None:
        self.form.show_keys(classifier_keys(self._draft.settings))


class ModelPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.draft = Draft(session, self)
        self.groups, self.classifier = Groups(session, self.draft), Classifier(session, self.draft)
        self.thresholds, self.versions = Thresholds(session, self.draft), VersionList(session)
        self._panes = {
            "Concepts": self.groups,
            "Classifier": self.classifier,
            "Threshold": self.thresholds,
            "Versions": self.versions,
        }
        self.parts = tabs("Parts of the model", dict(self._panes))
        self.bar = SaveBar(self.draft, "Apply", "Applied. The model is retrained if it needs to be.")
        purpose = "Try a change and see its effect. Nothing changes until you apply it."
        self.arrange("Model", purpose, (self.parts, 1), self.bar)
        self.setFocusProxy(self.parts)
        for signal in (self.parts.currentChanged, self.draft.changed):
            signal.connect(self._offer_bar)

    def _offer_bar(self) -> None:
        self.bar.setVisible(bool(self.draft.changes) or not self.versions.isVisible())

    def go_to(self, place: str) -> None:
        self.parts.setCurrentIndex(list(self._panes).index(place))

    def unfinished(self) -> str:
        return "Some changes to the model are not applied." if self.draft.changes else ""
