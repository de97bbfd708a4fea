"""The last step of a compiled model: from feature values to a margin that is larger for spam."""

from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from synsift.scoring.file import Arrays, unusable
from synsift.scoring.rows import Rows, run_sums


class Head(Protocol):
    def margins(self, rows: Rows) -> NDArray[np.float64]: ...

    def contributions(self, row: Rows) -> NDArray[np.floating]:
        """What each value of a single row adds to its margin."""


class LinearHead:
    def __init__(self, arrays: Arrays) -> None:
        self._coefficients, self._intercept = arrays["coefficients"], float(arrays["intercept"])

    def margins(self, rows: Rows) -> NDArray[np.float64]:
        return run_sums(self.contributions(rows), rows.indptr) + self._intercept

    def contributions(self, row: Rows) -> NDArray[np.floating]:
        return np.multiply(self._coefficients.take(row.columns), row.values)


def load_head(kind: str, arrays: Arrays, path: Path) -> Head:
    if kind == "linear":
        return LinearHead(arrays)
    raise unusable(path, f"has a classifier of the unknown kind {kind!r}")
