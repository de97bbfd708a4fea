"""Feature selection: the fuzzy decision matrix, and the scores that it is compared with."""

from synsift.methods.selection.fuzzy import BANDS, DECISIONS, LABELS, FuzzyReport, FuzzyRow
from synsift.methods.selection.selector import TermSelector, build_selector, fuzzy_report

__all__ = [
    "BANDS",
    "DECISIONS",
    "LABELS",
    "FuzzyReport",
    "FuzzyRow",
    "TermSelector",
    "build_selector",
    "fuzzy_report",
]
