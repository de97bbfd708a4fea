"""The scikit-learn pipeline that a set of settings describes."""

import contextlib
import threading
from typing import Any

from sklearn.pipeline import Pipeline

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
    return Pipeline([(name, step) for name, step in steps.items() if step is not None])


def fit_pipeline(X: Any, y: Any, settings: PipelineSettings) -> Pipeline:
    """Safe to call from several threads."""
    pipeline = build_pipeline(settings)
    values = pipeline["represent"].fit_transform(X, y)
    with _ONE_SVM_AT_A_TIME if settings.classifier.kind.endswith("svm") else contextlib.nullcontext():
        pipeline.steps[1:] = pipeline[1:].fit(values, y).steps
    return pipeline


def feature_counts(fitted: Pipeline) -> tuple[int, int]:
    """The features in the training set, and those the classifier gets."""
    return fitted["represent"].features_before_, fitted["classify"].n_features_in_
