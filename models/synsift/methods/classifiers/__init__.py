"""The classifiers, by name. Each takes sparse rows and any number of classes, and grades its decisions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from synsift.methods.classifiers.linear import DecisionRule, Logistic, NaiveBayes, Rocchio
from synsift.methods.classifiers.narrowed import Narrowed
from synsift.methods.classifiers.neighbors import NearestNeighbors
from synsift.methods.classifiers.svm import LinearSVM
from synsift.methods.ifs.classifier import IFSClassifier
from synsift.settings import PipelineSettings


def build_classifier(pipeline: PipelineSettings) -> Any:
    settings, seed = pipeline.classifier, pipeline.seed
    match settings.kind:
        case "linear_svm" if pipeline.coevolution.clusters:
            # On a few dense columns the dual does not converge.
            return LinearSVM(C=settings.c, dual=False)
        case "linear_svm":
            return LinearSVM(C=settings.c, dual=True, tol=0.05, random_state=seed)
        case "logistic":
            return Logistic(settings.c)
        case "naive_bayes":
            return NaiveBayes(settings.smoothing)
        case "rocchio":
            return Rocchio()
        case "rule":
            return DecisionRule()
        case "knn":
            return NearestNeighbors(settings.neighbors, settings.metric)
        case "ifs":
            return IFSClassifier(pipeline.ifs, seed)
        case "polynomial_svm":
            costly = SVC(C=settings.c, kernel="poly", degree=settings.degree, coef0=1)
        case "decision_tree":
            costly = DecisionTreeClassifier(random_state=seed)
        case "random_forest":
            costly = RandomForestClassifier(settings.trees, random_state=seed)
        case "bagged_trees":
            costly = BaggingClassifier(DecisionTreeClassifier(), settings.bags, random_state=seed)
        case "neural_network":
            costly = MLPClassifier(
                (settings.hidden,), learning_rate_init=0.01, n_iter_no_change=5, tol=1e-3, random_state=seed
            )
    return Narrowed(costly, settings.max_features)


def margins(fitted: Any, X: Any) -> NDArray[np.float64]:
    """For a classifier of two classes, or a pipeline that ends in one: above 0 is the second class."""
    return np.asarray(fitted.decision_function(X), np.float64)


def linear_form(fitted: Any) -> tuple[NDArray[np.float64], float] | None:
    """The coefficients and intercept that give `margins`, if there are any.

    `fitted` is a classifier, or a pipeline of one and the clustering before it.
    """
    *clusterers, classifier = [step for _, step in fitted.steps] if isinstance(fitted, Pipeline) else [fitted]
    if not hasattr(classifier, "coef_"):
        return None
    coefficients = np.asarray(classifier.coef_[0], np.float64)
    for clusterer in clusterers:
        coefficients = clusterer.projection_ @ coefficients
    return coefficients, float(classifier.intercept_[0])
