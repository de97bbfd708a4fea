"""The last step of a compiled model: from feature values to a margin that is larger for spam."""

from pathlib import Path
from typing import Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from synsift.scoring.file import Arrays, outdated
from synsift.scoring.rows import Rows, run_sums
from synsift.settings.ifs import IfsSettings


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


class SidedHead(LinearHead):
    """A linear head in two halves: the content's margin, and the headers', of which a share counts."""

    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays)
        self._first_header_column = int(arrays["first_header_column"])

    def sides(self, rows: Rows) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        values = self.contributions(rows)
        headers = run_sums(values * (rows.columns >= self._first_header_column), rows.indptr)
        return run_sums(values, rows.indptr) - headers, headers


class IfsHead:
    def __init__(self, arrays: Arrays) -> None:
        from synsift.methods.ifs.matcher import Matcher, Patterns

        patterns = Patterns(*(arrays[f"ifs_{name}"] for name in Patterns._fields))
        self._matcher = Matcher(
            patterns, msgspec.json.decode(arrays["ifs_settings"].tobytes(), type=IfsSettings)
        )

    def margins(self, rows: Rows) -> NDArray[np.float64]:
        return self._matcher.margins(*rows)

    def contributions(self, row: Rows) -> NDArray[np.floating]:
        return self._matcher.contributions(row.columns, row.values)


class ClusteredHead:
    """Another head, on the weighted sums of clusters of columns. A linear head absorbs them instead."""

    def __init__(self, arrays: Arrays, head: Head) -> None:
        self._head, self._clusters, self._weights = (
            head,
            arrays["cluster_of_column"],
            arrays["cluster_weights"],
        )
        self._width = int(self._clusters.max()) + 1

    def margins(self, rows: Rows) -> NDArray[np.float64]:
        return self._head.margins(self._merged(rows))

    def contributions(self, row: Rows) -> NDArray[np.floating]:
        merged = self._merged(row)
        per_unit = np.zeros(self._width)
        per_unit[merged.columns] = self._head.contributions(merged) / merged.values
        return np.asarray(
            np.multiply(per_unit[self._clusters[row.columns]], self._weights[row.columns] * row.values)
        )

    def _merged(self, rows: Rows) -> Rows:
        sums = np.zeros((len(rows.indptr) - 1, self._width), np.float32)
        row_of = np.repeat(np.arange(len(sums)), np.diff(rows.indptr))
        np.add.at(sums, (row_of, self._clusters[rows.columns]), self._weights[rows.columns] * rows.values)
        row_of, clusters = sums.nonzero()
        return Rows(row_of.searchsorted(np.arange(len(sums) + 1)), clusters, sums[row_of, clusters])


def load_head(kind: str, arrays: Arrays, path: Path) -> Head:
    head: Head
    match kind:
        case "linear":
            head = LinearHead(arrays)
        case "sided":
            head = SidedHead(arrays)
        case "ifs":
            head = IfsHead(arrays)
        case "joblib":
            from synsift.scoring.pickled import PickledHead

            head = PickledHead(arrays, path)
        case _:
            raise outdated(path, f"has a classifier of the unknown kind {kind!r}")
    return ClusteredHead(arrays, head) if "cluster_of_column" in arrays else head
