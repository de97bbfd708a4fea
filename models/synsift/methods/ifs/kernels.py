"""What the measures add up: values for each term, from two intuitionistic fuzzy sets A and B.

A kernel returns one array for each sum that its measures need. A and B may have any shapes that broadcast.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import maximum, minimum, sqrt
from numpy.typing import NDArray

from synsift.methods.arithmetic import ratio
from synsift.settings.ifs import INFINITE_LAMBDA, IfsSettings

Floats = NDArray[np.float64]


class FuzzySet(NamedTuple):
    mu: Floats
    nu: Floats

    @property
    def pi(self) -> Floats:
        """Hesitation. Rounding can take it just below 0, where a root has no value."""
        return maximum(1 - self.mu - self.nu, 0)


class Pair:
    """Two sets, their signed gaps x and y, and their absolute gaps in membership, and so on."""

    def __init__(self, a: FuzzySet, b: FuzzySet) -> None:
        self.a, self.b = a, b
        self.x, self.y = a.mu - b.mu, a.nu - b.nu

    @cached_property
    def mu(self) -> Floats:
        return abs(self.x)

    @cached_property
    def nu(self) -> Floats:
        return abs(self.y)

    @cached_property
    def pi(self) -> Floats:
        return abs(self.x + self.y)

    @property
    def low(self) -> Floats:
        return minimum(self.a.mu, self.b.mu) + minimum(self.a.nu, self.b.nu)

    @property
    def high(self) -> Floats:
        return maximum(self.a.mu, self.b.mu) + maximum(self.a.nu, self.b.nu)


Kernel = Callable[[Pair, IfsSettings], list[Floats]]


# The four classic distances, for an order k of 1 or 2.
CLASSIC: dict[str, Callable[[Pair, int], Floats]] = {
    "atanassov": lambda g, k: (g.mu**k + g.nu**k) / 2,
    "szmidt_kacprzyk": lambda g, k: (g.mu**k + g.nu**k + g.pi**k) / 2,
    "grzegorzewski": lambda g, k: maximum(g.mu, g.nu) ** k,
    "yang_chiclana": lambda g, k: maximum(maximum(g.mu, g.nu), g.pi) ** k,
}


def chen(g: Pair, s: IfsSettings) -> list[Floats]:
    a, b, c = s.abc or (1, -1, 0)
    return [abs(a * g.x + b * g.y - c * (g.x + g.y)) / (a - b)]


def hong_kim(g: Pair, s: IfsSettings) -> list[Floats]:
    a, b, c = s.abc or (1, 1, 0)
    return [(a * g.mu + b * g.nu + c * g.pi) / (a + b + c)]


def liu(g: Pair, s: IfsSettings) -> list[Floats]:
    a, b, c = s.abc or (0.5, 0.5, 0.5)
    return [a * g.mu**s.p + b * g.nu**s.p + c * g.pi**s.p]


def zhang_fu(g: Pair, _: IfsSettings) -> list[Floats]:
    in_a, in_b = 1 + g.a.pi, 1 + g.b.pi
    return [(abs(g.a.mu * in_a - g.b.mu * in_b) + abs(g.a.nu * in_a - g.b.nu * in_b)) / 2]


def chen_cheng_lan(g: Pair, _: IfsSettings) -> list[Floats]:
    hesitation = (g.a.pi + g.b.pi) / 2
    return [((1 - hesitation) * abs(2 * g.x - g.y) + hesitation * abs(2 * g.y - g.x)) / 3]


def cross_entropy(g: Pair, _: IfsSettings) -> list[Floats]:
    return [2 * (_divergence(g.a.mu, g.b.mu, 1) + _divergence(g.a.nu, g.b.nu, 1))]


def j_divergence(g: Pair, s: IfsSettings) -> list[Floats]:
    mu, nu, pi = (_divergence(a, b, s.alpha) for a, b in zip((*g.a, g.a.pi), (*g.b, g.b.pi), strict=True))
    return [mu + nu + pi]


def root_gaps(g: Pair, _: IfsSettings) -> list[Floats]:
    return [(abs(sqrt(g.a.mu) - sqrt(g.b.mu)) + abs(sqrt(g.a.nu) - sqrt(g.b.nu))) / 2]


def hwang_yang(g: Pair, _: IfsSettings) -> list[Floats]:
    middles = (FuzzySet((1 + mu - nu) / 2, nu) for mu, nu in (g.a, g.b))
    complements = (FuzzySet(1 - mu, 1 - nu) for mu, nu in (g.a, g.b))
    return [1 - (cosine(g.a, g.b) + cosine(*middles) + cosine(*complements)) / 3]


def song(g: Pair, _: IfsSettings) -> list[Floats]:
    a, b = g.a, g.b
    shared = sqrt(a.mu * b.mu) + 2 * sqrt(a.nu * b.nu) + sqrt(a.pi * b.pi) + sqrt((1 - a.nu) * (1 - b.nu))
    return [1 - shared / 2]


def muthukumar(g: Pair, _: IfsSettings) -> list[Floats]:
    a, b = g.a, g.b
    return [a.mu * b.mu + a.nu * b.nu, maximum(a.mu, b.mu) ** 2 + maximum(a.nu, b.nu) ** 2]


def iancu(g: Pair, s: IfsSettings) -> list[Floats]:
    """The two sets' intersection, and the sets themselves."""
    return [_frank(g.a.mu, g.b.mu, s.lam) + _frank(g.a.nu, g.b.nu, s.lam), *np.broadcast_arrays(*g.a, *g.b)]


def iancu_crossed(g: Pair, s: IfsSettings) -> list[Floats]:
    """A's intersection with the complement of B, and the sets themselves."""
    return [_frank(g.a.mu, g.b.nu, s.lam) + _frank(g.b.mu, g.a.nu, s.lam), *np.broadcast_arrays(*g.a, *g.b)]


def cosine(a: FuzzySet, b: FuzzySet) -> Floats:
    """Of each term's two (membership, non-membership) vectors; 1 if either is zero."""
    return ratio(a.mu * b.mu + a.nu * b.nu, sqrt((a.mu**2 + a.nu**2) * (b.mu**2 + b.nu**2)), 1)


def _divergence(s: Floats, t: Floats, alpha: float) -> Floats:
    """The Jensen difference of the entropy of order alpha, which at 1 is Shannon's."""

    def convex(value: Floats) -> Floats:
        if alpha == 1:
            return value * np.log(maximum(value, 1e-300))
        # numpy squares many times faster than it takes any other power.
        square = value * value
        return (square * square * square if alpha == 6 else square ** (alpha / 2)) / (alpha - 1)

    return (convex(s) + convex(t)) / 2 - convex((s + t) / 2)


def _frank(s: Floats, t: Floats, lam: float) -> Floats:
    if lam == 0:
        return minimum(s, t)
    if lam == 1:
        return s * t
    if lam >= INFINITE_LAMBDA:
        return maximum(s + t - 1, 0)
    log = float(np.log(lam))
    # For a tiny lambda the argument, whose least value is lambda, can round to 0.
    return np.asarray(
        np.log(maximum(1 + np.expm1(s * log) * np.expm1(t * log) / (lam - 1), min(lam, 1))) / log
    )
