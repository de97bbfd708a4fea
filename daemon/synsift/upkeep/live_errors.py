"""Whether the errors that people report are more than a model promised. No file is read here."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

SIGNIFICANCE = 0.01

Kind = Literal["ham_flagged", "spam_missed"]


@dataclass(frozen=True)
class Promise:
    """One model's cross-validated errors on one class, and how much live mail it judged."""

    errors: int
    total: int
    judged: int


@dataclass(frozen=True)
class ErrorRate:
    kind: Kind
    errors: int
    total: int
    """The ham, or the spam, that models judged: by their verdicts, unless someone said otherwise."""
    live: float | None
    promised: float | None
    p_value: float | None
    is_worse: bool


def compare(kind: Kind, errors: int, total: int, promises: Iterable[Promise]) -> ErrorRate:
    """The promise is an estimate too: no error in 100 messages does not promise none in 10,000."""
    live = errors / total if total else None
    promises = [one for one in promises if one.total and one.judged]
    if not promises:
        return ErrorRate(kind, errors, total, live, None, None, False)
    judged = sum(one.judged for one in promises)
    promised = sum(one.judged * one.errors / one.total for one in promises) / judged
    # Versions share most of their messages, so together they are no surer than one.
    tested = round(sum(one.judged * one.total for one in promises) / judged)
    p_value = chance_of_as_many(errors, total, round(promised * tested), tested)
    return ErrorRate(kind, errors, total, live, promised, p_value, p_value < SIGNIFICANCE)


def chance_of_as_many(errors: int, total: int, other_errors: int, other_total: int) -> float:
    """Fisher's exact test, one-sided. scipy.stats would take a second and 60 MB in the monitor."""
    both = errors + other_errors
    ways = _log_choose(total + other_total, both)
    terms = (
        math.exp(_log_choose(total, here) + _log_choose(other_total, both - here) - ways)
        for here in range(errors, min(both, total) + 1)
    )
    return min(1.0, math.fsum(terms))


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
