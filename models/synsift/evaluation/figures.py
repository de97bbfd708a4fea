"""From true and given classes to figures of merit. In a spam corpus class 0 is ham and class 1 is spam."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synsift.evaluation.results import Interval
from synsift.training.figures import missed_at_ham_rate, roc_error

Z_95 = 1.959964
MOST_ROC_CORNERS = 200


def confusion(truth: NDArray[Any], given: NDArray[Any], classes: int) -> NDArray[np.intp]:
    return np.bincount(truth * classes + given, minlength=classes**2).reshape(classes, classes)


def wilson(count: int, total: int) -> Interval:
    """The 95% interval of a share. Unlike the normal one, it stays honest when the count is 0."""
    if not total:
        return 0.0, 1.0
    centre = (count + Z_95**2 / 2) / (total + Z_95**2)
    half = Z_95 * math.sqrt(count * (total - count) / total + Z_95**2 / 4) / (total + Z_95**2)
    return (centre - half if count else 0.0), (centre + half if count < total else 1.0)


def decision_figures(matrix: NDArray[np.intp], is_spam_corpus: bool) -> dict[str, Any]:
    """Means are over the classes that occur, in truth or in the decisions."""
    right, true, given = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    total, occurs = int(matrix.sum()), true + given > 0
    precision, recall = right / np.maximum(given, 1), right / np.maximum(true, 1)
    macro_precision, macro_recall = float(precision[occurs].mean()), float(recall[occurs].mean())
    accuracy, chance = int(right.sum()) / total, int(true @ given) / total**2
    return {
        "accuracy": accuracy,
        "accuracy_interval": wilson(int(right.sum()), total),
        "precision": float(precision[1]) if is_spam_corpus else macro_precision,
        "recall": float(recall[1]) if is_spam_corpus else macro_recall,
        "micro_f1": accuracy,
        "macro_f1": float((2 * right[occurs] / (true + given)[occurs]).mean()),
        "f_score": 2 * macro_precision * macro_recall / (macro_precision + macro_recall or 1),
        "kappa": (accuracy - chance) / (1 - chance) if chance < 1 else 0.0,
    }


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
