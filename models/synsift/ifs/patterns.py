"""Learning the class patterns, and the terms' weights, from a sparse matrix."""

from typing import Any

import numpy as np
from scipy import optimize, sparse, special

from synsift.ifs.kernels import Floats, quotient
from synsift.ifs.matcher import Patterns, degrees
from synsift.stages.classes import ClassTotals

# How strongly learned weights are held back, against the summed log loss of all documents.
_RIDGE = 0.3
_STEPS = 60


def learn_patterns(X: Any, y: Any, weights: str = "uniform") -> Patterns:
    """The mean and the standard deviation (divisor N - 1) are over all documents, whatever their class."""
    totals = ClassTotals(X, y)
    (documents, terms), columns = totals.matrix.shape, totals.matrix.indices
    values = totals.matrix.data.astype(np.float64)
    mean = np.bincount(columns, values, terms) / documents
    absent_from = documents - np.bincount(columns, minlength=terms)
    squares = np.bincount(columns, (values - mean[columns]) ** 2, terms) + absent_from * mean**2
    deviation = np.sqrt(squares / max(documents - 1, 1))
    # A constant's deviation is rounding error, not always 0.
    varies = deviation > 1e-9 * np.abs(mean)
    scale = quotient(1, deviation * varies, 0)
    absent, present = degrees(0.0, mean, scale), degrees(values, mean[columns], scale[columns])
    centres = np.clip(absent + totals.summed(present - absent[columns]) / totals.sizes, 0, 1)
    importance = _separating_weights(totals, absent, present, centres) if weights == "learned" else varies
    return Patterns(mean, scale, centres, quotient(importance, importance.sum(), 0))


def _separating_weights(totals: ClassTotals, absent: Floats, present: Floats, centres: Floats) -> Floats:
    """The weights w >= 0 under which a softmax of -sum(w * (degree - centre)^2) best predicts the class.

    The square of the degree is the same for every class and drops out, so the logits are linear in how
    far each sparse entry raises a degree above an absent term's.
    """
    X = totals.matrix
    rises = sparse.csr_array(((present - absent[X.indices]).astype(np.float32), X.indices, X.indptr), X.shape)
    middle = centres.mean(axis=0)
    offsets = centres - middle
    # The ridge acts on a term's say in the logits, and spares it more the more one-sided the term is,
    # and a little more the commoner. One document's worth of doubt holds back the rarest.
    spread = np.sqrt((offsets**2).mean(axis=0))
    mean_rise = np.abs(rises.sum(axis=0)) / X.shape[0]
    unit = spread**0.25 / (mean_rise + 1 / X.shape[0])
    slopes, biases = unit * 2 * offsets, unit * offsets * (2 * (absent - middle) - offsets)
    truth = np.eye(len(centres))[totals.labels]

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits = rises @ (slopes * weights).T.astype(np.float32) + biases @ weights
        logs = special.log_softmax(logits, axis=1)
        errors = np.exp(logs) - truth
        gradient = ((rises.T @ errors.astype(np.float32)).T * slopes).sum(axis=0) + errors.sum(
            axis=0
        ) @ biases
        return -(logs * truth).sum() + _RIDGE * weights @ weights / 2, gradient + _RIDGE * weights

    found = optimize.minimize(
        loss,
        np.zeros(len(absent)),
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(0),
        options={"maxiter": _STEPS},
    )
    return np.asarray(found.x * unit)
