"""Where the threshold goes: above the cross-validated ham, by a margin that shrinks as ham accumulates.

It is a smooth function of many scores, so neither the draw of the folds nor one odd message moves it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from synsift.mail.verdict import SPAM_POINTS
from synsift.scoring.info import Calibration
from synsift.scoring.prior import Standing
from synsift.settings import PipelineSettings

_HIGH = np.linspace(0.7, 0.9, 21)
_TYPICAL = np.linspace(0.3, 0.7, 21)


def calibrate(
    margins: NDArray[np.float64],
    standing: Standing,
    is_spam: NDArray[Any],
    settings: PipelineSettings,
    blank: float = -np.inf,
) -> Calibration:
    """Calibrate on margins that each come from a model that did not see the message.

    Typical ham gets 0 points, and the threshold 5. Doubt delivers, so the threshold lies above `blank`, the
    margin of a message with no evidence.
    """
    is_spam = np.asarray(is_spam, bool)
    apart = max(float(np.median(margins[is_spam]) - np.median(margins[~is_spam])), 0) or 1
    # An SVM aims at -1 and 1, however hard the mail. Other classifiers have no scale but their results.
    is_svm = settings.classifier.kind == "linear_svm"
    unit = min(apart, 1) if is_svm else apart / 2
    scores = margins + unit * standing.margins
    ham, spam = np.sort(scores[~is_spam]), scores[is_spam]
    threshold = max(_in_the_gap(ham, spam, is_svm), _above_the_tail(ham, spam), blank)
    threshold += 1e-4 * (np.ptp(scores) or 1)
    # A young filter has seen few of the routes that ham takes, so that any other looks like spam's.
    route_allowance = unit * (0.1 + len(ham) / 2000)
    return Calibration(
        float(threshold), float(SPAM_POINTS / (threshold - np.median(ham))), unit, route_allowance
    )


def _in_the_gap(ham: NDArray[np.float64], spam: NDArray[np.float64], is_svm: bool) -> float:
    """About halfway from high ham to typical spam, and further while there is too little ham to go by."""
    high_ham = np.quantile(ham, _HIGH).mean()
    spread = np.quantile(ham, 0.9) - np.median(ham)
    # Where the classes overlap, the spam says nothing of where the ham ends.
    gap = max(np.quantile(spam, _TYPICAL).mean() - high_ham, 2.2 * spread)
    share = 0.51 + 0.8 / (1 + len(ham) / 22)
    # Where they lie very far apart, the full margin would only cut through the spam.
    threshold = high_ham + min(share * gap, max(0.7 * gap, 5 * spread))
    if not is_svm:
        return float(threshold)
    # A few dozen scores can misplace the gap either way, but an SVM's own scale is known.
    least = min(2.6 / len(ham) ** 0.5, 0.52, high_ham + 1.25 * gap)
    # Taught far more spam than ham, it puts new ham on the side of spam, and the scale starts from there.
    return float(np.clip(threshold, least, 0.7 + max(high_ham, 0)))


def _above_the_tail(ham: NDArray[np.float64], spam: NDArray[np.float64]) -> float:
    """The mean of the highest ham but two, over ranks that close in on 1 in 1,000 as ham accumulates."""
    highest = ham[::-1][_mislabelled(ham, spam) :]
    return float(highest[2 + len(ham) // 2000 : 10 + len(ham) // 700].mean()) if len(highest) > 2 else ham[0]


def _mislabelled(ham: NDArray[np.float64], spam: NDArray[np.float64]) -> int:
    """How many of the highest ham are in fact spam that slipped into a ham folder.

    A handful would otherwise lift the threshold above most spam. They are spread as spam is, beyond a gap;
    a weak classifier's errors instead thin out steadily, or tie, and those are not set aside.
    """
    # The lowest of the spam may be mislabelled too.
    low_spam, typical_spam = np.quantile(spam, (0.25, 0.5))
    typical_ham = np.median(ham)
    like_typical_spam = np.count_nonzero(ham >= typical_spam)
    in_gap = np.count_nonzero(ham >= (typical_ham + typical_spam) / 2) - like_typical_spam
    is_separated = typical_ham + 0.6 * (typical_spam - typical_ham) < low_spam < typical_spam
    if not is_separated or in_gap > 2 * like_typical_spam + 2 + 0.015 * len(ham):
        return 0
    return int(np.count_nonzero(ham >= low_spam) / 0.75)
