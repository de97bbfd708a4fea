"""From true and given classes to figures of merit. In a spam corpus class 0 is ham and class 1 is spam."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from synsift.evaluation.agreement import wilson
from synsift.training.figures import missed_at_ham_rate, roc_error

MOST_ROC_CORNERS = 200


def confusion(truth: NDArray[Any], given: NDArray[Any], classes: int) -> NDArray[np.intp]:
    return np.bincount(truth * classes + given, minlength=classes**2).reshape(classes, classes)


def verdict_figures(matrix: NDArray[np.intp]) -> dict[str, Any]:
    (passed, flagged), (missed, caught) = matrix.tolist()
    costs = {f"tcr_{weight}": weight * flagged + missed for weight in (1, 9, 999)}
    return {
        "ham": passed + flagged,
        "ham_flagged": flagged,
        "ham_flagged_interval": wilson(flagged, passed + flagged),
        "spam": missed + caught,
        "spam_missed": missed,
        "spam_missed_interval": wilson(missed, missed + caught),
    } | {name: (missed + caught) / cost if cost else None for name, cost in costs.items()}


def ranking_figures(is_spam: NDArray[Any], scores: NDArray[Any]) -> dict[str, Any]:
    if is_spam.all() or not is_spam.any():
        return {}
    return {
        "roc_error_percent": roc_error(is_spam, scores),
        "spam_missed_at_tenth_percent": missed_at_ham_rate(is_spam, scores),
    }


def roc_corners(is_spam: NDArray[Any], scores: NDArray[Any]) -> list[tuple[float, float]]:
    """A long curve is thinned evenly on logarithmic axes, where a filter's errors can be seen."""
    from sklearn.metrics import roc_curve

    if is_spam.all() or not is_spam.any():
        return []
    flagged, caught, _ = roc_curve(is_spam, scores)
    if len(flagged) > MOST_ROC_CORNERS:
        least = 1 / len(scores)
        along = np.log(flagged + least) - np.log(1 - caught + least)
        kept = np.unique(np.searchsorted(along, np.linspace(along[0], along[-1], MOST_ROC_CORNERS)))
        flagged, caught = flagged[kept], caught[kept]
    return list(zip(flagged.round(6).tolist(), caught.round(6).tolist(), strict=True))
