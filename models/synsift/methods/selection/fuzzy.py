"""Fuzzy feature selection (Abbasi, Hussain and Faisal, 2019).

For a term and a class, X is the class's share of the term's occurrences, Y the term's share of the
class's, and Z the class's documents that have it. The bands of X and Y give a label, and Z orders the
terms within a label. The bands are crisp, and each includes its upper edge.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from synsift.methods.arithmetic import ratio
from synsift.methods.stages.classes import ClassTotals

# Both from least to most relevant.
BANDS = ("ir", "lr", "m", "r")
LABELS = ("IRL", "LRL", "MD", "RL")
# The label for [band of X, band of Y].
DECISIONS = np.array([[0, 0, 2, 3], [0, 1, 2, 3], [0, 1, 2, 3], [0, 2, 2, 3]])
# By the scaled rule, a term is as relevant as the lower of its bands.
SCALED_DECISIONS = np.minimum.outer(np.arange(4), np.arange(4))


class Grades(NamedTuple):
    """Arrays of one shape. X and Y are percentages; bands and labels index `BANDS` and `LABELS`."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    z: NDArray[np.float64]
    x_band: NDArray[np.intp]
    y_band: NDArray[np.intp]
    label: NDArray[np.intp]

    def at(self, index: Any) -> "Grades":
        return Grades(*(table[index] for table in self))

    @property
    def sort_keys(self) -> NDArray[np.float64]:
        """For `np.lexsort`, best first: by label, then Z, then X."""
        return -np.stack([self.x, self.z, self.label])


@dataclass(frozen=True)
class FuzzyRow:
    column: int
    name: str
    class_: Any
    x: float
    y: float
    z: float
    x_band: str
    y_band: str
    label: str
    chosen: bool


@dataclass(frozen=True)
class FuzzyReport:
    """Every term seen in training, best first, as graded in the class that it serves best."""

    columns: NDArray[np.intp]
    classes: NDArray[Any]
    grades: Grades
    chosen: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.columns)

    def cells(self, chosen_only: bool = False) -> NDArray[np.intp]:
        """How many terms fall in each [band of X, band of Y]."""
        cell = self.grades.x_band * len(BANDS) + self.grades.y_band
        return np.bincount(cell[self.chosen] if chosen_only else cell, minlength=DECISIONS.size).reshape(
            DECISIONS.shape
        )

    def rows(
        self, name: Callable[[int], str] = str, limit: int | None = None, cell: tuple[int, int] | None = None
    ) -> list[FuzzyRow]:
        """The best `limit` terms, overall or in one cell. `name` turns a column into text."""
        grades = self.grades
        wanted = (
            np.ones(len(self), bool)
            if cell is None
            else (grades.x_band == cell[0]) & (grades.y_band == cell[1])
        )
        ranks = np.flatnonzero(wanted)[:limit]
        fields = (self.columns, self.classes, *grades, self.chosen)
        return [
            FuzzyRow(
                column, name(column), class_, x, y, z, BANDS[x_band], BANDS[y_band], LABELS[label], chosen
            )
            for column, class_, x, y, z, x_band, y_band, label, chosen in zip(
                *(field[ranks].tolist() for field in fields), strict=True
            )
        ]


def grade(totals: ClassTotals, z_as_share: bool) -> Grades:
    """Classes by terms."""
    counts = totals.occurrences
    x_band, y_band = _band(counts, counts.sum(axis=0)), _band(counts, counts.max(axis=1, keepdims=True))
    return Grades(
        x=100 * ratio(counts, counts.sum(axis=0)),
        y=100 * ratio(counts, counts.sum(axis=1, keepdims=True)),
        z=totals.documents / totals.sizes if z_as_share else totals.documents,
        x_band=x_band,
        y_band=y_band,
        label=DECISIONS[x_band, y_band],
    )


def grade_scaled(totals: ClassTotals, z_as_share: bool, group_of_term: NDArray[Any]) -> Grades:
    """Our own reading of X and Y, for a large vocabulary and unequal classes. It selects nothing.

    X is how far the term's rate in the class exceeds that in the others: 0 if alike, 100 if only here.
    Y is its count on a logarithmic scale, from 0 for once to 100 for the commonest of its group.
    """
    counts = totals.occurrences
    x, y = np.zeros((2, *counts.shape))
    for group in np.unique(group_of_term):
        here = counts[:, group_of_term == group]
        rate, elsewhere = (ratio(n, n.sum(axis=1, keepdims=True)) for n in (here, here.sum(axis=0) - here))
        x[:, group_of_term == group] = ratio(np.maximum(rate - elsewhere, 0), rate + elsewhere)
        logs = np.log(np.maximum(here, 1))
        y[:, group_of_term == group] = ratio(logs, logs.max(axis=1, keepdims=True))
    x_band, y_band = _band(x, np.ones(1)), _band(y, np.ones(1))
    z = totals.documents / totals.sizes if z_as_share else totals.documents
    # A class that has no excess of the term must not win it by size alone.
    return Grades(
        100 * x, 100 * y, z * (x == x.max(axis=0)), x_band, y_band, SCALED_DECISIONS[x_band, y_band]
    )


def rank(grades: Grades) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The terms that occur, each once and best first, and the class for which each earned its place."""
    terms = np.flatnonzero(grades.z.any(axis=0))
    classes = np.lexsort(grades.sort_keys[:, :, terms], axis=0)[0]
    order = np.lexsort(grades.at((classes, terms)).sort_keys)
    return terms[order], classes[order]


def _band(part: NDArray[np.float64], whole: NDArray[np.float64]) -> NDArray[np.intp]:
    # Whole numbers are compared, so that a term on an edge cannot be rounded across it.
    return np.asarray(np.sum([4 * part > quarter * whole for quarter in (1, 2, 3)], axis=0))
