"""The scikit-learn pipeline that a set of settings describes."""

import contextlib
import threading
from typing import Any, Self

from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.validation import has_fit_parameter

from synsift.esdrs import build_reducer
from synsift.methods.classifiers import build_classifier
from synsift.methods.stages import DropRare
from synsift.methods.weighting import build_clusterer, build_weighter
from synsift.selection import build_selector
from synsift.settings import PipelineSettings
from synsift.training.representation import Representation
from synsift.training.sides import TwoSided

# liblinear and libsvm draw from one random stream a process: two fits at once would not be repeatable.
_ONE_SVM_AT_A_TIME = threading.Lock()


class MailPipeline(Pipeline):
    """A pipeline whose classifier may ask which view each column comes from, as a parameter of its `fit`."""

    def fit(self, X: Any, y: Any) -> Self:
        for _, step in self.steps[:-1]:
            X = step.fit_transform(X, y)
        fit_classifier(self["classify"], self["represent"], X, y)
        return self


def fit_classifier(classifier: Any, representation: Representation, values: Any, y: Any) -> None:
    """Safe to call from several threads."""
    asks = has_fit_parameter(classifier, "view_of_column")
    is_svm = isinstance(getattr(classifier, "estimator", classifier), LinearSVC | SVC)
    with _ONE_SVM_AT_A_TIME if is_svm else contextlib.nullcontext():
        classifier.fit(values, y, **{"view_of_column": representation.view_of_column_} if asks else {})


def build_pipeline(settings: PipelineSettings) -> Pipeline:
    """The steps "represent", perhaps "cluster", and "classify", for a matrix of counted features."""
    representation = Representation(
        reduce=build_reducer(settings),
        vocabulary=DropRare(settings.features.min_documents, settings.features.min_share),
        select=build_selector(settings),
        weight=build_weighter(settings),
        normalize=settings.weighting.normalize,
    )
    clusterer, classifier = build_clusterer(settings), build_classifier(settings)
    # A cluster holds features of both sides.
    if (
        settings.classifier.two_sided
        and settings.classifier.kind in ("linear_svm", "logistic")
        and not clusterer
    ):
        classifier = TwoSided(classifier)
    steps = {"represent": representation, "cluster": clusterer, "classify": classifier}
    return MailPipeline([(name, step) for name, step in steps.items() if step is not None])


def fit_pipeline(X: Any, y: Any, settings: PipelineSettings) -> Pipeline:
    return build_pipeline(settings).fit(X, y)


def feature_counts(fitted: Pipeline) -> tuple[int, int]:
    """The features in the training set, and those the classifier gets."""
    return fitted["represent"].features_before_, fitted["classify"].n_features_in_
