"""Each stored message's score from models that never saw it, kept with the version that they vouch for.

Two versions are compared chiefly on the messages that both were built from under the same label. What has
been taught since cannot vouch for itself.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synsift.common.files import replacing
from synsift.mail.verdict import SPAM_POINTS, Label
from synsift.store.messages import Stored

SCORES = np.dtype([("identity", "V16"), ("is_spam", "?"), ("points", "<f4")])

# "Clearly worse" is a rise that matters and that chance does not explain.
MORE_HAM_FLAGGED = 0.005
MORE_SPAM_MISSED = 0.10
THRESHOLD_WOBBLE = 3
STANDARD_ERRORS = 3
MORE_ROC_ERROR = 2.0
# Corrections are hard cases and raise the 1−ROCA% over all mail, but only contradictions raise it this far.
TOWARDS_CHANCE = 25.0
FEWEST_OF_A_CLASS = 20
CLEAR_BY = 2.0

Scores = NDArray[Any]


def scores_of(messages: Sequence[Stored], points: NDArray[Any]) -> Scores:
    rows = zip(messages, points.tolist(), strict=True)
    return np.array([(one.identity, one.label == "spam", score) for one, score in rows], SCORES)


def save_scores(path: Path, scores: Scores) -> None:
    with replacing(path) as file:
        np.save(file, scores)


def load_scores(path: Path) -> Scores:
    """None at all if the file is gone or damaged: they only ever advise."""
    try:
        return np.asarray(np.load(path), SCORES)
    except (OSError, ValueError, EOFError):
        return np.empty(0, SCORES)


def judged_right(scores: Scores) -> set[tuple[bytes, Label]]:
    """The messages that were well on their own side of the threshold."""
    points = scores["points"]
    right = scores[
        np.where(scores["is_spam"], points >= SPAM_POINTS + CLEAR_BY, points < SPAM_POINTS - CLEAR_BY)
    ]
    return set(labels_of(right))


def labels_of(scores: Scores) -> list[tuple[bytes, Label]]:
    return [(identity, "spam" if is_spam else "ham") for identity, is_spam, _ in scores.tolist()]


def why_worse(new: Scores, old: Scores) -> str:
    """How the new version is clearly worse than the old, or nothing."""
    from synsift.training.figures import roc_error

    overall, overall_before = (roc_error(s["is_spam"], s["points"]) if len(s) else 100 for s in (new, old))
    if overall > overall_before + TOWARDS_CHANCE:
        return _worse_ranking(overall, overall_before)
    _, in_new, in_old = np.intersect1d(new["identity"], old["identity"], return_indices=True)
    new, old = new[in_new], old[in_old]
    same = new["is_spam"] == old["is_spam"]
    is_spam, now, before = new["is_spam"][same], new["points"][same], old["points"][same]
    wrong_now, wrong_before = ((points >= SPAM_POINTS) != is_spam for points in (now, before))
    # With little ham, one message can move the threshold, and with it the verdicts on much of the spam.
    wobble = THRESHOLD_WOBBLE / math.sqrt(max(1, (~is_spam).sum()))
    for members, mistake, tolerated in (
        (~is_spam, "flags {} of {} ham in cross-validation", MORE_HAM_FLAGGED),
        (is_spam, "misses {} of {} spam in cross-validation", MORE_SPAM_MISSED + wobble),
    ):
        errors, errors_before = int(wrong_now[members].sum()), int(wrong_before[members].sum())
        # McNemar's test: only the messages on which the two disagree say anything.
        chance = STANDARD_ERRORS * math.sqrt((wrong_now != wrong_before)[members].sum())
        if errors - errors_before > max(chance, tolerated * members.sum()):
            return (
                f"It {mistake.format(errors, members.sum())}, against {errors_before} for the active model."
            )
    if min(is_spam.sum(), (~is_spam).sum()) >= FEWEST_OF_A_CLASS:
        error, error_before = roc_error(is_spam, now), roc_error(is_spam, before)
        if error > 2 * error_before + MORE_ROC_ERROR:
            return _worse_ranking(error, error_before)
    return ""


def _worse_ranking(error: float, before: float) -> str:
    return f"Its cross-validated 1−ROCA is {error:.2f}%, against {before:.2f}% for the active model."
