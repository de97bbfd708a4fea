"""One training: the model itself, and beside it the folds that calibrate it."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.pipeline import Pipeline

from synsift.common.errors import ModelError
from synsift.features.identity_table import table_in
from synsift.lexicon.languages import Languages
from synsift.mail.marks import NO_MARKS, Marks
from synsift.mail.verdict import SPAM_POINTS
from synsift.progress import Progress, silent
from synsift.readiness import missing_for_training
from synsift.scoring import ModelInfo
from synsift.scoring.prior import Prior, Standing
from synsift.settings import PipelineSettings
from synsift.training.calibration import calibrate
from synsift.training.compiling import save_model
from synsift.training.figures import roc_error
from synsift.training.folding import folds, kin
from synsift.training.pipeline import drawn_by, feature_counts, fit_pipeline
from synsift.training.sides import margins_given
from synsift.training.streaming import matrix_and_table, rows_of


@dataclass(frozen=True)
class Trained:
    fitted: Pipeline
    prior: Prior
    info: ModelInfo
    cross_validated: NDArray[np.float64]
    """Each training message's points from a model that did not see it."""

    def points(self, X: Any) -> NDArray[np.float64]:
        """Counts hold neither passages nor hidden text, by which the saved model may raise a score."""
        return self.info.calibration.points(*_judged(self.fitted, X, self.prior.standing(table_in(X))))

    def save(self, path: Path, languages: Languages = ()) -> None:
        """`languages` are those that its features were counted with."""
        save_model(path, self.fitted, self.prior, self.info, languages)


def train_model(
    X: Any,
    is_spam: Any,
    settings: PipelineSettings,
    progress: Progress = silent,
    groups: NDArray[Any] | None = None,
    marks: Marks = NO_MARKS,
    weights: NDArray[np.float64] | None = None,
) -> Trained:
    """Fit and calibrate on a CSR matrix of counted features, or on `ShelvedCounts`.

    Messages with the same `groups` value share a fold.
    `weights`, each above 0 and at most 1, say how much of a whole message each one counts for.
    """
    is_spam = np.asarray(is_spam, bool)
    spam = int(is_spam.sum())
    ham = len(is_spam) - spam
    if missing := missing_for_training(ham, spam):
        raise ModelError(f"A model needs {missing}.")
    if weights is not None and not (
        np.shape(weights) == is_spam.shape and 0 < weights.min() <= weights.max() <= 1
    ):
        raise ValueError("Each message needs a weight above 0 and at most 1.")
    X, table = matrix_and_table(X, is_spam, settings)
    counted = np.ones(len(is_spam), bool) if weights is None else drawn_by(weights, is_spam)

    def prior_of(rows: NDArray[np.bool_]) -> Prior:
        return Prior.taught(table[rows], is_spam[rows])

    def judged(held: NDArray[np.bool_]) -> NDArray[np.float64]:
        fitted = fit_pipeline(
            rows_of(X, ~held), is_spam[~held], settings, None if weights is None else weights[~held]
        )
        margins, standing = _judged(fitted, rows_of(X, held), prior_of(counted & ~held).standing(table[held]))
        return np.array([margins, *standing])

    held_out = folds(is_spam, kin(table, is_spam, groups), settings.seed)
    results = np.zeros((1 + len(Standing._fields), len(is_spam)))
    # Threads share the matrix, and most of the work is in libraries that let go of the interpreter.
    pool = ThreadPoolExecutor(2)
    try:
        whole = pool.submit(fit_pipeline, X, is_spam, settings, weights)
        parts = [pool.submit(judged, held) for held in held_out]
        for done, (held, part) in enumerate(zip(held_out, parts, strict=True)):
            progress("Fitting", done, len(parts))
            results[:, held] = part.result()
        fitted = whole.result()
    finally:
        pool.shutdown(cancel_futures=True)
    margins, *standing = results[:, counted]
    prior = prior_of(counted)
    blank = blank_margin(fitted, prior)
    calibration = calibrate(margins, Standing(*standing), is_spam[counted], settings, blank)
    points = calibration.points(results[0], Standing(*results[1:]))
    figures = {
        "roc_error": roc_error(is_spam, points),
        "ham_flagged": float(np.mean(points[~is_spam] >= SPAM_POINTS)),
        "spam_missed": float(np.mean(points[is_spam] < SPAM_POINTS)),
    }
    info = ModelInfo(settings, time.time(), ham, spam, *feature_counts(fitted), calibration, figures, marks)
    return Trained(fitted, prior, info, points)


def blank_margin(fitted: Pipeline, prior: Prior) -> float:
    """That of a message with no evidence."""
    nothing = sparse.csr_array((1, fitted["represent"].n_features_in_), dtype=np.float32)
    margins, _ = _judged(fitted, nothing, prior.standing(table_in(nothing)))
    return float(margins[0])


def _judged(fitted: Pipeline, X: Any, standing: Standing) -> tuple[NDArray[np.float64], Standing]:
    return margins_given(standing, fitted["classify"], fitted[:-1].transform(X))
