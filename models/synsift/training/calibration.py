"""Where the threshold goes: above the out-of-fold ham, by a margin that shrinks as ham accumulates."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synsift.scoring.info import SPAM_POINTS, Calibration

HAM_FLAGGED = 0.001


def folds(
    is_spam: NDArray[Any], groups: NDArray[Any] | None = None, seed: int = 0
) -> list[NDArray[np.bool_]]:
    """For each fold, which messages it holds out. Each class is spread evenly, and a group stays together."""
    count = 3 if len(is_spam) > 1000 else 5
    _, group_of = np.unique(np.arange(len(is_spam)) if groups is None else groups, return_inverse=True)
    sizes = np.bincount(group_of)
    mostly_spam = np.bincount(group_of, is_spam) > sizes / 2
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), -sizes, mostly_spam))
    fold_of = (np.argsort(order) % count)[group_of]
    held_out = [fold_of == fold for fold in range(count)]
    if groups is not None and not all(held.any() and len(set(is_spam[~held])) > 1 for held in held_out):
        return folds(is_spam, None, seed)
    return [held for held in held_out if held.any()]


def calibrate(margins: NDArray[np.float64], is_spam: NDArray[Any]) -> Calibration:
    """Calibrate on margins that each come from a model that did not see the message."""
    ham = np.sort(margins[~np.asarray(is_spam, bool)])
    tail = ham[-max(2, min(len(ham) // 2, round(math.sqrt(len(ham))))) - 1 :]
    excess = (tail[1:] - tail[0]).mean()
    threshold = tail[0] + excess * math.log((len(tail) - 1) / len(ham) / HAM_FLAGGED)
    threshold += 1e-6 * (np.ptp(margins) or 1)
    return Calibration(float(threshold), float(SPAM_POINTS / (threshold - np.median(ham))))
