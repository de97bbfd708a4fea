"""From a pipeline's fits on each fold to its run: verdicts, figures and curve."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synsift.evaluation import figures
from synsift.evaluation.agreement import agreement
from synsift.evaluation.corpora import Corpus
from synsift.evaluation.fitting import Fit
from synsift.evaluation.plans import Plan
from synsift.evaluation.reports.summary import name_of
from synsift.evaluation.results import Figures, Outcome, Run
from synsift.evaluation.splits import Fold, Rows
from synsift.evaluation.variants import THRESHOLD, Variant
from synsift.scoring.prior import Standing
from synsift.settings import PipelineSettings
from synsift.settings.catalogue import flatten
from synsift.training import calibrate

_OF_A_FOLD = ("accuracy", "precision", "recall", "macro_f1", "kappa", "roc_error_percent")


@dataclass
class FoldFits:
    """A pipeline on one fold, and on the inner folds of its training rows that place the threshold."""

    fold: Fold
    fit: Fit
    inner: list[tuple[Rows, Fit]] = field(default_factory=list)
    judged: NDArray[np.float64] | None = None
    """The scores, where the filter itself gave them."""
    overruled: tuple[int, int] = (0, 0)
    """How many of the model's verdicts corrections then mended, and how many they spoiled."""

    def points(self, labels: NDArray[np.intp], settings: PipelineSettings) -> NDArray[np.float64]:
        """With too little mail to calibrate on, the filter has no model, and every message scores 0."""
        if self.judged is not None:
            return self.judged
        if not (self.inner and self.fit.standing):
            return np.zeros(len(self.fold.test))
        held_out = np.concatenate([rows for rows, _ in self.inner])
        margins = np.concatenate([fit.margins for _, fit in self.inner])
        standing = Standing.joined([fit.standing for _, fit in self.inner if fit.standing])
        calibration = calibrate(margins, standing, labels[held_out] == 1, settings, self.fit.blank)
        return calibration.points(self.fit.margins, self.fit.standing)


def make_run(
    number: int,
    variant: Variant,
    folds: list[FoldFits],
    corpus: Corpus,
    plan: Plan,
    featurise_seconds: float,
) -> tuple[Run, Outcome]:
    """The folds' test messages are pooled. Sizes are the mean over folds, and times their sum."""
    fits, calibrated = [fold.fit for fold in folds], plan.calibrated
    tested = np.concatenate([fold.fold.test for fold in folds])
    truth, classes = corpus.labels[tested], len(corpus.info.classes)
    given = decisions = np.concatenate([fit.decisions for fit in fits])
    scores = np.concatenate(
        [fold.points(corpus.labels, variant.pipeline) if calibrated else fold.fit.margins for fold in folds]
    )
    if calibrated:
        given = (scores >= variant.threshold).astype(np.intp)
    confusion = figures.confusion(truth, given, classes)
    is_spam_corpus = corpus.info.is_spam_corpus
    values: dict[str, Any] = agreement(confusion.tolist(), is_spam_corpus)
    if is_spam_corpus:
        values |= figures.verdict_figures(confusion) | figures.ranking_figures(truth == 1, scores)
    by_fold = []
    if plan.protocol == "kfold":
        ends = np.cumsum([len(fold.fold.test) for fold in folds])[:-1]
        parts = zip(*(np.split(array, ends) for array in (truth, given, scores)), strict=True)
        by_fold = [_of_fold(corpus, *part) for part in parts]
    built = [fit for fit in fits if fit.features[0]] or fits
    confidence = np.concatenate([fit.confidence for fit in fits])
    inner = [fit for fold in folds for _, fit in fold.inner]
    settings = flatten(variant.pipeline) | {THRESHOLD: variant.threshold}
    run = Run(
        number=number,
        name="LEAKS " * variant.leaks + (name_of(variant.parameters) or variant.pipeline.preset),
        parameters=variant.parameters,
        settings=settings,
        leaks=variant.leaks,
        figures=Figures(
            **values,
            degree_of_confidence=float(confidence.mean()) if len(confidence) else None,
            features_before=round(fmean(fit.features[0] for fit in built)),
            features_after=round(fmean(fit.features[1] for fit in built)),
            trained_on=round(fmean(len(fold.fold.train) for fold in folds)),
            tested_on=len(tested),
            featurise_seconds=featurise_seconds,
            train_seconds=sum(fit.train_seconds for fit in fits + inner),
            test_seconds=sum(fit.test_seconds for fit in fits),
        ),
        confusion=confusion.tolist(),
        roc=figures.roc_corners(truth == 1, scores) if is_spam_corpus else [],
        own_confusion=figures.confusion(truth, decisions, classes).tolist() if calibrated else None,
        folds=by_fold,
        overruled=(sum(fold.overruled[0] for fold in folds), sum(fold.overruled[1] for fold in folds))
        if folds[0].judged is not None
        else None,
        searched=[fit.searched for fit in fits if fit.searched is not None],
    )
    return run, Outcome(tested.tolist(), given.tolist(), [float(f"{score:.5g}") for score in scores.tolist()])


def _of_fold(corpus: Corpus, truth: Rows, given: Rows, scores: NDArray[np.float64]) -> dict[str, float]:
    info = corpus.info
    found = agreement(figures.confusion(truth, given, len(info.classes)).tolist(), info.is_spam_corpus)
    if info.is_spam_corpus:
        found |= figures.ranking_figures(truth == 1, scores)
    return {name: found[name] for name in _OF_A_FOLD if name in found}
