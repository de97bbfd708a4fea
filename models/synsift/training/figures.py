"""Figures of merit that no threshold affects. Scores are larger for spam."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def roc_error(is_spam: NDArray[Any], scores: NDArray[Any]) -> float:
    """1−ROCA in percent: how often a ham outscores a spam, ties counting half."""
    ham, spam = _by_class(is_spam, scores)
    below = np.searchsorted(ham, spam, "left").sum() + np.searchsorted(ham, spam, "right").sum()
    return float(100 * (1 - below / 2 / len(ham) / len(spam)))


def missed_at_ham_rate(is_spam: NDArray[Any], scores: NDArray[Any], rate: float = 0.001) -> int:
    """How many spam the lowest threshold misses that flags at most `rate` of the ham."""
    ham, spam = _by_class(is_spam, scores)
    return int((spam <= ham[-1 - int(len(ham) * rate)]).sum())


def _by_class(is_spam: NDArray[Any], scores: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    is_spam, scores = np.asarray(is_spam, bool), np.asarray(scores)
    return np.sort(scores[~is_spam]), scores[is_spam]
