"""Where the threshold goes: above the cross-validated ham, by a margin that shrinks as ham accumulates."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from synsift.scoring.info import SPAM_POINTS, Calibration

HAM_FLAGGED = 0.001
# Models of two thirds of the mail overstate the errors, but five folds take twice as long.
_MOST_FOR_FIVE_FOLDS = 6000


def folds(
    is_spam: NDArray[Any], groups: NDArray[Any] | None = None, seed: int = 0
) -> list[NDArray[np.bool_]]:
    """For each fold, which messages it holds out. Each class is spread evenly, and a group stays together."""
    count = 3 if len(is_spam) > _MOST_FOR_FIVE_FOLDS else 5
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
    """Calibrate on margins that each come from a model that did not see the message.

    Typical ham gets 0 points, and the threshold 5.
    """
    is_spam = np.asarray(is_spam, bool)
    ham, spam = np.sort(margins[~is_spam]), margins[is_spam]
    typical_ham, typical_spam = np.median(ham), np.median(spam)
    # New ham outscores the k-th highest of n with a chance of k / (n + 1).
    rank = max(1, int((len(ham) + 1) * HAM_FLAGGED)) + _mislabelled(ham, spam)
    gap = max(typical_spam - typical_ham, 0)
    # Where the classes lie very far apart, the full margin would only cut through the spam.
    ample = max(0.75 * gap, 10 * ham.std())
    cautious = typical_ham + min(_least_share_of_gap(len(ham)) * gap, ample)
    threshold = max(ham[-rank], cautious) + 1e-4 * (np.ptp(margins) or 1)
    return Calibration(float(threshold), float(SPAM_POINTS / (threshold - typical_ham)))


def _least_share_of_gap(ham: int) -> float:
    """How far from typical ham towards typical spam the threshold lies at the least.

    A few dozen scores cannot vouch for a rate like 1 in 1,000, and no number of them can show how mail
    will change: on training sets split by time, halfway flagged 0.15% of the later ham, and 0.6 none.
    """
    return 0.59 + 0.39 / (1 + ham / 180) + (4 / ham) ** 2


def _mislabelled(ham: NDArray[np.float64], spam: NDArray[np.float64]) -> int:
    """How many of the highest ham are in fact spam that slipped into a ham folder.

    A handful would otherwise lift the threshold above most spam. They are spread as spam is, beyond a gap;
    a weak classifier's errors instead thin out steadily, or tie, and those are not set aside.
    """
    low_spam, typical_spam = np.quantile(spam, (0.1, 0.5))
    typical_ham = np.median(ham)
    like_typical_spam = np.count_nonzero(ham >= typical_spam)
    in_gap = np.count_nonzero(ham >= (typical_ham + typical_spam) / 2) - like_typical_spam
    is_separated = typical_ham + 0.7 * (typical_spam - typical_ham) < low_spam < typical_spam
    if not is_separated or in_gap > 2 * like_typical_spam + 2 + 0.015 * len(ham):
        return 0
    return int(np.count_nonzero(ham >= low_spam) / 0.9)
