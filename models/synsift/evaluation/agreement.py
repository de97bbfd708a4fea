"""The figures that follow from a confusion matrix alone. It has a row for each true class."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

Interval = tuple[float, float]
Matrix = Sequence[Sequence[int]]

Z_95 = 1.959964


class ClassFigures(NamedTuple):
    messages: int
    given: int
    precision: float
    recall: float
    f1: float


def wilson(count: int, total: int) -> Interval:
    """The 95% interval of a share. Unlike the normal one, it stays honest when the count is 0."""
    if not total:
        return 0.0, 1.0
    centre = (count + Z_95**2 / 2) / (total + Z_95**2)
    half = Z_95 * math.sqrt(count * (total - count) / total + Z_95**2 / 4) / (total + Z_95**2)
    return (centre - half if count else 0.0), (centre + half if count < total else 1.0)


def by_class(matrix: Matrix) -> list[ClassFigures]:
    """A share of no messages is 0."""
    counts = ((row[place], sum(row), sum(r[place] for r in matrix)) for place, row in enumerate(matrix))
    return [
        ClassFigures(true, given, right / (given or 1), right / (true or 1), 2 * right / (true + given or 1))
        for right, true, given in counts
    ]


def agreement(matrix: Matrix, is_spam_corpus: bool) -> dict[str, Any]:
    """Means are over the classes that occur, in truth or as given."""
    classes = by_class(matrix)
    occurring = [one for one in classes if one.messages or one.given]
    right, total = sum(row[place] for place, row in enumerate(matrix)), sum(map(sum, matrix))
    precision, recall = fmean(one.precision for one in occurring), fmean(one.recall for one in occurring)
    accuracy, chance = right / total, sum(one.messages * one.given for one in classes) / total**2
    return {
        "accuracy": accuracy,
        "accuracy_interval": wilson(right, total),
        "precision": classes[1].precision if is_spam_corpus else precision,
        "recall": classes[1].recall if is_spam_corpus else recall,
        "micro_f1": accuracy,
        "macro_f1": fmean(one.f1 for one in occurring),
        "f_score": 2 * precision * recall / (precision + recall or 1),
        "kappa": (accuracy - chance) / (1 - chance) if chance < 1 else 0.0,
    }
