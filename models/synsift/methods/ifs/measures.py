"""The 19 distances and 43 similarities, as the few families that they are.

A measure is a kernel, whose values are averaged over the terms, and a closed form of those means.
Every closed form here gives a dissimilarity: the distance itself, or 1 minus the similarity.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy import maximum, minimum

from synsift.methods.arithmetic import ratio
from synsift.methods.ifs import kernels
from synsift.methods.ifs.kernels import Floats, FuzzySet, Kernel, Pair
from synsift.settings.ifs import IfsSettings

# From the means (along the first axis), the number of terms and the parameters.
Form = Callable[[Floats, int, IfsSettings], Floats]


def _mean(means: Floats, n: int, _: IfsSettings) -> Floats:
    return np.asarray(means[0])


@dataclass(frozen=True)
class Measure:
    kernel: Kernel
    form: Form = _mean
    # The settings that can change its decisions. "r" stands for both r and r_star.
    tunable: tuple[str, ...] = ()
    is_distance: bool = False
    # Takes the largest of the kernel's values in place of their mean.
    by_maximum: bool = False
    # Orders patterns as `form` does, where that would round to one value for all of them.
    order: Form | None = None

    def dissimilarity(self, means: Floats, n: int, settings: IfsSettings) -> Floats:
        # No mean is negative, but one that was corrected term by term may have rounded to just below 0.
        return self.form(maximum(means, 0), n, settings)

    def ranking(self, means: Floats, n: int, settings: IfsSettings) -> Floats:
        """What decides between patterns: the smallest wins."""
        return (self.order or self.dissimilarity)(means, n, settings)


def compare(a: FuzzySet, b: FuzzySet, settings: IfsSettings, weights: Floats | None = None) -> float:
    """The distance or similarity of two whole sets. `weights` sum to 1, and are equal unless given."""
    measure, n = MEASURES[settings.measure], len(a.mu)
    values = np.array(measure.kernel(Pair(a, b), settings))
    weights = np.full(n, 1 / n) if weights is None else weights
    means = (values * weights / weights.max()).max(axis=1) if measure.by_maximum else values @ weights
    dissimilarity = float(measure.dissimilarity(means, n, settings))
    return dissimilarity if measure.is_distance else 1 - dissimilarity


def _total(means: Floats, n: int, _: IfsSettings) -> Floats:
    return np.asarray(n * means[0])


def _root(means: Floats, n: int, s: IfsSettings) -> Floats:
    return np.asarray(means[0] ** (1 / s.p))


def _power_mean(gap: Callable[[Pair], Floats], *tunable: str) -> Measure:
    return Measure(lambda g, s: [gap(g) ** s.p], _root, ("p", *tunable))


def _classic_forms(family: str) -> dict[str, Measure]:
    def kernel(order: int) -> Kernel:
        return lambda g, _: [kernels.CLASSIC[family](g, order)]

    first, second = kernel(1), kernel(2)
    return {
        f"{family}_hamming": Measure(first, _total),
        f"{family}_hamming_norm": Measure(first),
        f"{family}_euclidean": Measure(second, lambda means, n, _: np.sqrt(n * means[0])),
        f"{family}_euclidean_norm": Measure(second, lambda means, n, _: np.sqrt(means[0])),
    }


def _both_powers(g: Pair, s: IfsSettings) -> list[Floats]:
    return [g.mu**s.p, g.nu**s.p]


def _of_two_means(join: Callable[[Floats, Floats, IfsSettings], Floats], *tunable: str) -> Measure:
    """A function of the power means of the membership gap and of the non-membership gap."""
    return Measure(
        _both_powers,
        lambda means, n, s: join(means[0] ** (1 / s.p), means[1] ** (1 / s.p), s),
        ("p", *tunable),
    )


def _three_links(
    name: str, kernel: Kernel, bound: Callable[[IfsSettings], float], *tunable: str
) -> dict[str, Measure]:
    """Hung and Yang's linear, exponential and rational similarities, of a distance with an upper bound."""
    links: dict[str, Form] = {
        "l": lambda d, n, s: d[0] / bound(s),
        "e": lambda d, n, s: np.expm1(-d[0]) / math.expm1(-bound(s)),
        "c": lambda d, n, s: d[0] * (1 + bound(s)) / (bound(s) * (1 + d[0])),
    }
    return {f"hung_yang_{name}_{link}": Measure(kernel, form, tunable) for link, form in links.items()}


def _first_over_second(means: Floats, n: int, _: IfsSettings) -> Floats:
    return 1 - ratio(means[0], means[1], 1)


def _iancu(kernel: Kernel, fraction: Callable[..., tuple[Floats, Floats]]) -> Measure:
    """`fraction` takes the intersection i, then the mean membership and non-membership of A and of B."""
    return Measure(kernel, lambda means, n, _: 1 - ratio(*fraction(*means), 1), ("r", "lam"))


_HALF_GAPS = _power_mean(lambda g: (g.mu + g.nu) / 2)

_DISTANCES = {
    **{name: measure for family in kernels.CLASSIC for name, measure in _classic_forms(family).items()},
    "wang_xin_1": Measure(lambda g, _: [(g.mu + g.nu) / 4 + maximum(g.mu, g.nu) / 2]),
    "wang_xin_2": _HALF_GAPS,
    "vlachos_sergiadis": Measure(kernels.cross_entropy, _total, ("r",)),
}

_SIMILARITIES = {
    # One minus a power mean of a gap.
    "chen": Measure(kernels.chen),
    "hong_kim": Measure(kernels.hong_kim),
    "hung_yang_w2": Measure(lambda g, _: [(g.mu + g.nu) / 2]),
    "li_cheng": _power_mean(lambda g: abs(g.x - g.y) / 2),
    "liang_shi_e": _HALF_GAPS,
    "deng_n6": _HALF_GAPS,
    "liang_shi_s": _power_mean(lambda g: (abs(3 * g.x - g.y) + abs(g.x - 3 * g.y)) / 8),
    "park_kwun_lim": _power_mean(lambda g: (g.mu + g.nu + g.pi) / 2),
    "liu": Measure(kernels.liu, _root, ("p",)),
    "deng_l5": _power_mean(lambda g: ratio(g.mu + g.nu, g.high, 0), "r"),
    "zhang_fu": Measure(kernels.zhang_fu, tunable=("r",)),
    "chen_cheng_lan": Measure(kernels.chen_cheng_lan, tunable=("r",)),
    # Two power means.
    "mitchell": _of_two_means(lambda p, q, _: (p + q) / 2),
    "julian_hung_lin": _of_two_means(lambda p, q, _: p + q),
    "deng_f5": _of_two_means(lambda p, q, _: np.expm1(-p - q) / math.expm1(-2)),
    "deng_f6": _of_two_means(lambda p, q, s: (p**s.u + q**s.v) / 2),
    "deng_f7": _of_two_means(lambda p, q, _: (np.sin(p * np.pi / 2) + np.sin(q * np.pi / 2)) / 2),
    # A distance and a link.
    **_three_links("hausdorff", lambda g, _: [maximum(g.mu, g.nu)], lambda _: 1.0),
    **_three_links("lp", lambda g, s: [(g.mu**s.p + g.nu**s.p) ** (1 / s.p)], lambda s: 2 ** (1 / s.p)),
    **_three_links(
        "jdiv",
        kernels.j_divergence,
        lambda s: math.log(2) if s.alpha == 1 else (1 - 2 ** (1 - s.alpha)) / (s.alpha - 1),
        "r",
        "alpha",
    ),
    # Overlaps and maxima.
    "hung_yang_w1": Measure(lambda g, _: [1 - ratio(g.low, g.high, 1)], tunable=("r",)),
    "hung_yang_pk1": Measure(lambda g, _: [g.low, g.high], _first_over_second, ("r",)),
    "hung_yang_pk2": Measure(
        lambda g, _: [g.mu, g.nu], lambda top, n, _: (top[0] + top[1]) / 2, by_maximum=True
    ),
    "hung_yang_pk3": Measure(
        lambda g, _: [g.mu + g.nu, g.low + g.high],
        lambda means, n, _: ratio(means[0], means[1], 0),
        ("r",),
    ),
    "hung_yang_new2": Measure(
        kernels.root_gaps, lambda means, n, _: np.expm1(-n * means[0]) / math.expm1(-n), ("r",), order=_total
    ),
    # Inner products.
    "ye_cosine": Measure(lambda g, _: [1 - kernels.cosine(g.a, g.b)], tunable=("r",)),
    "hwang_yang": Measure(kernels.hwang_yang, tunable=("r",)),
    "song_wang_lei_xue": Measure(kernels.song, tunable=("r",)),
    "muthukumar_krishnan": Measure(kernels.muthukumar, _first_over_second, ("r",)),
    # Ratios of cardinalities.
    "iancu_s1": _iancu(
        kernels.iancu, lambda i, ma, va, mb, vb: (1 + i - va - vb, 1 + maximum(ma - va, mb - vb))
    ),
    "iancu_s1c": _iancu(
        kernels.iancu, lambda i, ma, va, mb, vb: (1 + i - ma - mb, 1 - minimum(ma - va, mb - vb))
    ),
    "iancu_s5": _iancu(kernels.iancu, lambda i, ma, va, mb, vb: (1 + i - va - vb, 1 + ma + mb - i)),
    "iancu_s5c": _iancu(kernels.iancu, lambda i, ma, va, mb, vb: (1 + i - ma - mb, 1 + va + vb - i)),
    "iancu_s2": _iancu(
        kernels.iancu,
        lambda i, ma, va, mb, vb: (2 + 2 * i - ma - va - mb - vb, 2 + i - minimum(ma + vb, mb + va)),
    ),
    "iancu_s6": _iancu(kernels.iancu, lambda i, *means: (2 + 2 * i - sum(means), np.array(2.0))),
    "iancu_s2_prime": _iancu(
        kernels.iancu_crossed,
        lambda i, ma, va, mb, vb: (ma + va + mb + vb - 2 * i, 1 - i + maximum(ma + vb, mb + va)),
    ),
    "iancu_s6_prime": _iancu(kernels.iancu_crossed, lambda i, *means: (sum(means) - 2 * i, np.array(2.0))),
}

MEASURES = {name: replace(measure, is_distance=True) for name, measure in _DISTANCES.items()} | _SIMILARITIES
