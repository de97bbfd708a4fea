"""The least of a smooth convex function over vectors with no negative entry, by projected L-BFGS.

scipy's L-BFGS-B finds the same point, but on 100,000 entries its bounds cost more than our function does.
"""

from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]

_MOST_STEPS = 60
_MEMORY = 10
# A share of the value. Single precision can show no smaller gain.
_LEAST_GAIN = 1e-7
_SUFFICIENT_DECREASE = 1e-4


def least_nonnegative(function: Callable[[Vector], tuple[float, Vector]], size: int) -> Vector:
    """`function` gives its value, which is positive, and its gradient. The search starts at 0."""
    point = np.zeros(size, np.float32)
    value, gradient = function(point)
    history: deque[tuple[Vector, Vector, float]] = deque(maxlen=_MEMORY)
    for _ in range(_MOST_STEPS):
        is_free = (point > 0) | (gradient < 0)
        step = _newton_step(gradient * is_free, history) * is_free
        while True:
            if not float(gradient @ step) > _LEAST_GAIN * value:
                return point
            moved = np.maximum(point - step, 0) - point
            new_value, new_gradient = function(point + moved)
            if new_value <= value + _SUFFICIENT_DECREASE * min(float(gradient @ moved), 0):
                break
            step /= 2
        turned = (new_gradient - gradient) * (moved != 0)
        if (curvature := float(moved @ turned)) > 0:
            history.append((moved, turned, curvature))
        point, value, gradient = point + moved, new_value, new_gradient
    return point


def _newton_step(step: Vector, history: deque[tuple[Vector, Vector, float]]) -> Vector:
    """A gradient times the inverse Hessian that the last steps suggest: the two-loop recursion, in place."""
    if not history:
        return step / (float(np.linalg.norm(step)) or 1)
    shares = []
    for moved, turned, curvature in reversed(history):
        shares.append(float(moved @ step) / curvature)
        step -= shares[-1] * turned
    _, turned, curvature = history[-1]
    step *= curvature / float(turned @ turned)
    for (moved, turned, curvature), share in zip(history, reversed(shares), strict=True):
        step += (share - float(turned @ step) / curvature) * moved
    return step
