"""The scikit-learn pipeline that a set of settings describes."""

import contextlib
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from sklearn.utils.validation import has_fit_parameter

from synsift.esdrs import build_reducer
from synsift.features.identity_table import TABLE_WIDTH
from synsift.methods.classifiers import build_classifier
from synsift.methods.classifiers.svm import ONE_SVM_AT_A_TIME
from synsift.methods.stages import DropRare
from synsift.methods.weighting import build_clusterer, build_weighter
from synsift.selection import build_selector
from synsift.settings import PipelineSettings
from synsift.training.representation import Representation
from synsift.training.sides import TwoSided

Weights = NDArray[np.float64] | None


class MailPipeline(Pipeline):
    """A pipeline whose classifier may ask which view each column comes from, as a parameter of its `fit`."""

    def fit(self, X: Any, y: Any, weights: Weights = None) -> Self:
        """A classifier that takes no weights learns from a sample in proportion to them."""
        if weights is not None and not has_fit_parameter(self["classify"], "sample_weight"):
            kept = drawn_by(weights, y)
            X, y, weights = X[kept], y[kept], None
        for _, step in self.steps[:-1]:
            X = step.fit_transform(X, y)
        fit_classifier(self["classify"], self["represent"], X, y, weights)
        return self


def drawn_by(weights: NDArray[np.float64], is_spam: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Every message of weight 1, every fourth of weight 1/4, and at least one of each class."""
    kept = np.zeros(len(weights), bool)
    for members in (is_spam, ~is_spam):
        kept[members] = np.diff(np.ceil(weights[members].cumsum() - 1e-9).clip(1), prepend=0) > 0
    return kept


def fit_classifier(
    classifier: Any, representation: Representation, values: Any, y: Any, weights: Weights = None
) -> None:
    """Safe to call from several threads."""
    extras: dict[str, Any] = {} if weights is None else {"sample_weight": weights}
    if has_fit_parameter(classifier, "view_of_column"):
        extras["view_of_column"] = representation.view_of_column_
    # `LinearSVM` takes the lock itself, for no longer than it must.
    with (
        ONE_SVM_AT_A_TIME
        if isinstance(getattr(classifier, "estimator", classifier), SVC)
        else contextlib.nullcontext()
    ):
        classifier.fit(values, y, **extras)


def build_pipeline(settings: PipelineSettings) -> Pipeline:
    """The steps "represent", perhaps "cluster", and "classify", for a matrix of counted features."""
    representation = Representation(
        reduce=build_reducer(settings),
        vocabulary=DropRare(settings.features.min_documents, settings.features.min_share, TABLE_WIDTH),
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


def fit_pipeline(X: Any, y: Any, settings: PipelineSettings, weights: Weights = None) -> Pipeline:
    return build_pipeline(settings).fit(X, y, weights)


def feature_counts(fitted: Pipeline) -> tuple[int, int]:
    """The features in the training set, and those the classifier gets."""
    return fitted["represent"].features_before_, fitted["classify"].n_features_in_
