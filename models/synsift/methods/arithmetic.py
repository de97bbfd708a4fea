"""Array arithmetic that training and serving share. Needs numpy alone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def ratio(numerator: Any, denominator: Any, otherwise: float = 0.0) -> NDArray[np.float64]:
    """The quotient, and `otherwise` where the denominator is 0."""
    quotient = np.full(np.broadcast(numerator, denominator).shape, otherwise, np.float64)
    np.divide(numerator, denominator, out=quotient, where=denominator != 0)
    return quotient
