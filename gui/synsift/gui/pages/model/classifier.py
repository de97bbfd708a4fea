"""The preset, and the classifier with the settings that it heeds."""

from synsift.gui.pages.page import Pane
from synsift.gui.session import Session
from synsift.gui.widgets.drafts import Draft
from synsift.gui.widgets.forms import Form
from synsift.gui.widgets.layouts import card, row, scrolling
from synsift.methods.ifs.measures import MEASURES
from synsift.settings.schema import Settings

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
