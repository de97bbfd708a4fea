"""Learning the class patterns, and the terms' weights, from a sparse matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from synsift.methods.arithmetic import ratio
from synsift.methods.ifs.descent import Vector, least_nonnegative
from synsift.methods.ifs.kernels import Floats
from synsift.methods.ifs.matcher import Patterns, degrees
from synsift.methods.stages.blocks import row_blocks
from synsift.methods.stages.classes import ClassTotals

# How strongly learned weights are held back, against the summed log loss of all documents.
_RIDGE = 0.3


def learn_patterns(X: Any, y: Any, weights: str = "uniform") -> Patterns:
    """The mean and the standard deviation (divisor N - 1) are over all documents, whatever their class."""
    totals = ClassTotals(X, y)
    documents = len(totals.labels)
    mean = totals.occurrences.sum(axis=0) / documents
    # Summed about the mean, in two parts, because the difference of two large sums would lose its digits.
    squares = totals.summed(lambda X: (X.data - mean[X.indices]) ** 2 * (X.data != 0)).sum(axis=0)
    squares += (documents - totals.documents.sum(axis=0)) * mean**2
    deviation = np.sqrt(squares / max(documents - 1, 1))
    # A constant's deviation is rounding error, not always 0.
    varies = deviation > 1e-9 * np.abs(mean)
    scale = ratio(1, deviation * varies, 0)
    absent = degrees(0.0, mean, scale)
    once = degrees(1.0, mean, scale) - absent  # Most counts are 1, and all binary values.

    def rises(X: sparse.csr_array) -> Floats:
        """How far each entry raises its term's degree above an absent term's."""
        found, others = once.take(X.indices), np.flatnonzero(X.data != 1)
        columns = X.indices[others]
        found[others] = degrees(X.data[others], mean[columns], scale[columns]) - absent[columns]
        return np.asarray(found)

    centres = np.clip(absent + totals.summed(rises) / totals.sizes, 0, 1)
    importance = varies
    if weights == "learned":
        risen = np.concatenate([rises(block).astype(np.float32) for _, block in row_blocks(totals.matrix)])
        matrix = sparse.csr_array((risen, totals.matrix.indices, totals.matrix.indptr), X.shape)
        importance = _separating_weights(matrix, totals.labels, absent, centres)
    return Patterns(mean, scale, centres, ratio(importance, importance.sum(), 0))


def _separating_weights(
    rises: sparse.csr_array, labels: NDArray[np.intp], absent: Floats, centres: Floats
) -> Floats:
    """The weights w >= 0 under which a softmax of -sum(w * (degree - centre)^2) best predicts the class.

    The square of the degree is the same for every class and drops out, so the logits are linear in
    the sparse rises.
    """
    middle = centres.mean(axis=0)
    offsets = centres - middle
    # The ridge acts on a term's say in the logits, and spares it more the more one-sided the term is,
    # and a little more the commoner. One document's worth of doubt holds back the rarest.
    spread = np.sqrt((offsets**2).mean(axis=0))
    mean_rise = np.abs(rises.sum(axis=0)) / len(labels)
    unit = spread**0.25 / (mean_rise + 1 / len(labels))
    slopes, biases = unit * 2 * offsets, unit * offsets * (2 * (absent - middle) - offsets)
    truth = labels == np.arange(len(centres))[:, None]
    # Over the classes, slopes and errors each sum to 0, so the first class needs no pass over the matrix.
    # scipy multiplies by vectors one at a time faster than by a few at once.
    transposed = rises.T

    def with_first(others: list[Vector]) -> Vector:
        return np.array([-sum(others), *others])

    def loss(point: Vector) -> tuple[float, Vector]:
        weights = point.astype(np.float64)
        logits = with_first([rises @ (slope * weights).astype(np.float32) for slope in slopes[1:]])
        logs = special.log_softmax(logits + (biases @ weights)[:, None], axis=0)
        errors = np.exp(logs) - truth
        pulls = with_first([transposed @ error.astype(np.float32) for error in errors[1:]])
        gradient = np.einsum("ij,ij->j", pulls, slopes) + errors.sum(axis=1) @ biases
        value = -logs[truth].sum() + _RIDGE * (weights @ weights) / 2
        return value, (gradient + _RIDGE * weights).astype(np.float32)

    return np.asarray(least_nonnegative(loss, len(absent)) * unit)
