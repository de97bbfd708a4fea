"""The classic scores of a term, from how many documents of each class have it. Larger is better."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

from synsift.methods.arithmetic import ratio
from synsift.methods.stages.classes import ClassTotals

Scores = NDArray[np.float64]


def overall_scores(totals: ClassTotals, method: str) -> Scores:
    """One score for each term."""
    if method == "information_gain":
        return _information_gain(totals.documents, totals.sizes)
    table = class_scores(totals, method)
    return np.asarray(table.sum(axis=0) if method in ("df", "gini") else table.max(axis=0))


def class_scores(totals: ClassTotals, method: str) -> Scores:
    """Classes by terms: each class against the rest."""
    a, b = totals.documents, totals.other_documents
    c, d = totals.sizes - a, totals.other_sizes - b
    match method:
        case "df":
            return a
        case "chi":
            return ratio((a + b + c + d) * (a * d - b * c) ** 2, (a + b) * (c + d) * (a + c) * (b + d))
        case "odds_ratio":
            return np.log((a + 0.5) * (d + 0.5) / ((b + 0.5) * (c + 0.5)))
        case "gini":
            return (a / totals.sizes * ratio(a, a + b)) ** 2
        case "information_gain":
            return _information_gain(np.stack([a, b]), np.stack([totals.sizes, totals.other_sizes]))
    raise ValueError(f"There is no selection method {method!r}.")


def candidates(totals: ClassTotals, method: str) -> NDArray[np.bool_]:
    """Classes by terms: what each class may choose from.

    A score that rewards absence too would give two classes one list, so a class is held to its own terms.
    """
    if method in ("chi", "information_gain"):
        return totals.documents * totals.other_sizes > totals.other_documents * totals.sizes
    return totals.documents > 0


def _information_gain(present: Scores, sizes: Scores) -> Scores:
    """The mutual information, in bits, of the term's presence and the class, which is the first axis."""
    total = sizes.sum(axis=0)
    gain = sum(rel_entr(part, sizes * part.sum(axis=0) / total) for part in (present, sizes - present))
    return np.asarray(np.sum(gain, axis=0) / (total * np.log(2)))
