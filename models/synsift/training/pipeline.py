"""The scikit-learn pipeline that a set of settings describes."""

from typing import Any

from sklearn.pipeline import Pipeline

from synsift.classifiers import build_classifier
from synsift.esdrs import build_reducer
from synsift.selection import build_selector
from synsift.settings import PipelineSettings
from synsift.stages import DropRare
from synsift.training.representation import Representation
from synsift.weighting import build_clusterer, build_weighter


def build_pipeline(settings: PipelineSettings) -> Pipeline:
    """The steps "represent", perhaps "cluster", and "classify", for a matrix of counted features."""
    representation = Representation(
        reduce=build_reducer(settings) if "concepts" in settings.features.views else None,
        vocabulary=DropRare(settings.features.min_documents, settings.features.min_share),
        select=build_selector(settings),
        weight=build_weighter(settings),
        normalize=settings.weighting.normalize,
    )
    steps = {
        "represent": representation,
        "cluster": build_clusterer(settings),
        "classify": build_classifier(settings),
    }
    return Pipeline([(name, step) for name, step in steps.items() if step is not None])


def fit_pipeline(X: Any, y: Any, settings: PipelineSettings) -> Pipeline:
    return build_pipeline(settings).fit(X, y)


def feature_counts(fitted: Pipeline) -> tuple[int, int]:
    """The features in the training set, but for those too rare to keep, and those the classifier gets."""
    return fitted["represent"].features_before_, fitted["classify"].n_features_in_
