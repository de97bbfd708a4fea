"""What another pipeline would do to the errors on the stored mail. No model is saved."""

import functools
from dataclasses import dataclass, field
from typing import NamedTuple

from synsift.admin.interface import call
from synsift.evaluation.comparing import sign_test
from synsift.evaluation.results import SIGNIFICANCE
from synsift.learning.quality_gate import Scores, scores_of
from synsift.progress import Progress, silent
from synsift.settings import Home, PipelineSettings, Settings
from synsift.store.lessons import LABELS
from synsift.store.messages import open_store

MOST_OF_A_CLASS = 1000


class Errors(NamedTuple):
    ham_flagged: int
    spam_missed: int
    roc_error: float


class Trial(NamedTuple):
    ham: int
    spam: int
    now: Errors
    tried: Errors
    is_clear: bool
    """The verdicts differ by more than chance would make them, by McNemar's test."""


@dataclass(frozen=True)
class _Asked:
    home: Home
    revision: int
    pipeline: PipelineSettings
    progress: Progress = field(compare=False)


@call("reads", apart=True)
def try_pipeline(
    home: Home, settings: Settings, pipeline: PipelineSettings, progress: Progress = silent
) -> Trial:
    """Both it and the present one are cross-validated on one sample, and judged at the present threshold."""
    import numpy as np

    from synsift.training.figures import roc_error

    with open_store(home.path) as store:
        revision = store.revision().latest
    both = [_scores(_Asked(home, revision, one, progress)) for one in (settings.pipeline, pipeline)]
    # Mail may have been taught between the two.
    _, *rows = np.intersect1d(both[0]["identity"], both[1]["identity"], return_indices=True)
    is_spam, points = both[0]["is_spam"][rows[0]], [both[n]["points"][rows[n]] for n in (0, 1)]
    wrong = [(one >= settings.verdict.threshold) != is_spam for one in points]
    now, tried = (
        Errors(int(errs[~is_spam].sum()), int(errs[is_spam].sum()), roc_error(is_spam, scores))
        for errs, scores in zip(wrong, points, strict=True)
    )
    chance = sign_test(int((wrong[0] > wrong[1]).sum()), int((wrong[0] < wrong[1]).sum()))
    return Trial(int((~is_spam).sum()), int(is_spam.sum()), now, tried, chance < SIGNIFICANCE)


@functools.lru_cache(maxsize=32)
def _scores(asked: _Asked) -> Scores:
    from synsift.learning.dataset import load_dataset
    from synsift.training import train_model

    with open_store(asked.home.path) as store:
        listed = store.listing()[1]
    # Identities are hashes, so the lowest are a fair sample.
    sample = {
        identity: label
        for label in LABELS
        for identity in sorted(one.identity for one in listed if one.label == label)[:MOST_OF_A_CLASS]
    }
    data = load_dataset(asked.home, asked.pipeline, asked.progress, only=sample)
    trained = train_model(data.matrix, data.is_spam, asked.pipeline, asked.progress, weights=data.weights)
    return scores_of(data.messages, trained.cross_validated)
