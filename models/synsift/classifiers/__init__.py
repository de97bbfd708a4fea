"""The classifiers, by name. Each takes sparse rows and any number of classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from synsift.settings import PipelineSettings


def build_classifier(pipeline: PipelineSettings) -> Any:
    settings = pipeline.classifier
    match settings.kind:
        case "linear_svm":
            return LinearSVC(C=settings.c, dual=True, random_state=pipeline.seed)
        case "logistic":
            return LogisticRegression(C=settings.c, max_iter=1000)
        case "naive_bayes":
            return MultinomialNB(alpha=settings.smoothing)


def linear_form(fitted: Any) -> tuple[NDArray[np.float64], float] | None:
    """The coefficients and intercept of a two-class margin, if it is linear in the input."""
    if isinstance(fitted, MultinomialNB):
        return np.diff(fitted.feature_log_prob_, axis=0)[0], float(np.diff(fitted.class_log_prior_)[0])
    if hasattr(fitted, "coef_"):
        return np.asarray(fitted.coef_[0], np.float64), float(fitted.intercept_[0])
    return None
