"""One weight for each term. A term that training never saw weighs 0 wherever a formula has no value."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from synsift.methods.arithmetic import ratio
from synsift.methods.stages.classes import ClassTotals
from synsift.settings.weighting import Frequency, Scheme

Weights = NDArray[np.float64]

_OWN_FREQUENCY: dict[Scheme, Frequency] = {
    "log_ratio": "binary",
    "none": "count",
    "binary": "binary",
    "tfidf1": "relative",
    "tfidf2": "relative",
    "tfidf3": "relative",
    "tfidf4": "relative",
    "confweight": "log",
    "novel": "relative",
}


def frequency_for(scheme: Scheme, chosen: Frequency | Literal["auto"]) -> Frequency:
    return _OWN_FREQUENCY[scheme] if chosen == "auto" else chosen


def term_weights(totals: ClassTotals, scheme: Scheme, power: float) -> Weights:
    match scheme:
        case "log_ratio":
            return _log_ratio(totals) ** power
        case "none" | "binary":
            return np.ones(totals.matrix.shape[1])
        case "tfidf1" | "tfidf2" | "tfidf3" | "tfidf4":
            table = totals.documents if scheme in ("tfidf1", "tfidf3") else totals.occurrences
            rarity = ratio(len(totals.labels), table.sum(axis=0))
            return (
                rarity**power
                if scheme in ("tfidf3", "tfidf4")
                else np.log(rarity, out=rarity, where=rarity > 0)
            )
        case "confweight":
            return _confweight(totals)
        case "novel":
            return _novel(totals)
    raise ValueError(f"There is no weighting scheme {scheme!r}.")


def _log_ratio(totals: ClassTotals) -> Weights:
    """Wang and Manning's ratio of smoothed document counts, for the class that stands out most."""
    inside, outside = totals.documents + 1, totals.other_documents + 1
    inside /= inside.sum(axis=1, keepdims=True)
    outside /= outside.sum(axis=1, keepdims=True)
    return np.asarray(np.abs(np.log(inside / outside)).max(axis=0))


def _confweight(totals: ClassTotals) -> Weights:
    """Soucy and Mineau's strength: how far apart the intervals inside and outside a class lie."""
    least_inside, _ = _interval(totals.documents, totals.sizes)
    _, most_outside = _interval(totals.other_documents, totals.other_sizes)
    lead = np.maximum(least_inside, most_outside)
    return np.asarray(np.log2(2 * lead / (lead + most_outside)).max(axis=0) ** 2)


def _interval(hits: Weights, trials: Weights) -> tuple[Weights, Weights]:
    """The 95% Agresti-Coull interval, widened by Student's t below 30 trials."""
    z = np.where(trials < 30, stdtrit(np.maximum(trials - 1, 1), 0.975), 1.96)
    centre = (hits + z**2 / 2) / (trials + z**2)
    half = z * np.sqrt(centre * (1 - centre) / (trials + z**2))
    return centre - half, centre + half


def _novel(totals: ClassTotals) -> Weights:
    """Formula (5) of Gasanova et al.: the best class's lead over the mean of the others."""
    rates = totals.occurrences / totals.sizes
    best, total = rates.max(axis=0), rates.sum(axis=0)
    return ratio(best - (total - best) / max(len(rates) - 1, 1), total)
