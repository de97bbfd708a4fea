"""One training: the model itself, and beside it the folds that calibrate it."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from synsift.common.errors import ModelError
from synsift.mail.marks import NO_MARKS, Marks
from synsift.methods.classifiers import margins
from synsift.progress import Progress, silent
from synsift.readiness import missing_for_training
from synsift.scoring import ModelInfo
from synsift.scoring.info import SPAM_POINTS
from synsift.settings import PipelineSettings
from synsift.training.calibration import calibrate, folds
from synsift.training.compiling import save_model
from synsift.training.figures import roc_error
from synsift.training.pipeline import feature_counts, fit_pipeline


@dataclass(frozen=True)
class Trained:
    fitted: Pipeline
    info: ModelInfo
    cross_validated: NDArray[np.float64]
    """Each training message's points from a model that did not see it."""

    def points(self, X: Any) -> NDArray[np.float64]:
        return self.info.calibration.points(margins(self.fitted, X))

    def save(self, path: Path) -> None:
        save_model(path, self.fitted, self.info)


def train_model(
    X: Any,
    is_spam: Any,
    settings: PipelineSettings,
    progress: Progress = silent,
    groups: NDArray[Any] | None = None,
    marks: Marks = NO_MARKS,
) -> Trained:
    """Fit and calibrate on counted features. Messages with the same `groups` value share a fold."""
    is_spam = np.asarray(is_spam, bool)
    spam = int(is_spam.sum())
    ham = len(is_spam) - spam
    if missing := missing_for_training(ham, spam):
        raise ModelError(f"A model needs {missing}.")

    def held_out_margins(held: NDArray[np.bool_]) -> NDArray[np.float64]:
        return margins(fit_pipeline(X[~held], is_spam[~held], settings), X[held])

    held_out = folds(is_spam, groups, settings.seed)
    cross_validated = np.zeros(len(is_spam))
    # Threads share the matrix, and most of the work is in libraries that let go of the interpreter.
    pool = ThreadPoolExecutor(2)
    try:
        whole = pool.submit(fit_pipeline, X, is_spam, settings)
        parts = [pool.submit(held_out_margins, held) for held in held_out]
        for done, (held, part) in enumerate(zip(held_out, parts, strict=True)):
            progress("Fitting", done, len(parts))
            cross_validated[held] = part.result()
        fitted = whole.result()
    finally:
        pool.shutdown(cancel_futures=True)
    calibration = calibrate(cross_validated, is_spam)
    points = calibration.points(cross_validated)
    figures = {
        "roc_error": roc_error(is_spam, points),
        "ham_flagged": float(np.mean(points[~is_spam] >= SPAM_POINTS)),
        "spam_missed": float(np.mean(points[is_spam] < SPAM_POINTS)),
    }
    info = ModelInfo(settings, time.time(), ham, spam, *feature_counts(fitted), calibration, figures, marks)
    return Trained(fitted, info, points)
