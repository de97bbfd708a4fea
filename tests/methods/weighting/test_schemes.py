import math

import numpy as np
import pytest
from scipy import sparse, stats

from support.matrices import random_counts
from synsift.methods.weighting.frequency import term_frequencies
from synsift.methods.weighting.weighter import TermWeighter


def confweight(counts, labels):
    def interval(hits):
        n = len(hits)
        z = 1.96 if n >= 30 else stats.t.ppf(0.975, n - 1)
        p = (np.count_nonzero(hits) + z * z / 2) / (n + z * z)
        return [p + sign * z * math.sqrt(p * (1 - p) / (n + z * z)) for sign in (-1, 1)]

    def strength(label):
        least, most = interval(counts[labels == label])[0], interval(counts[labels != label])[1]
        return math.log2(2 * least / (least + most)) if least > most else 0

    return max(map(strength, set(labels))) ** 2


def novel(counts, labels):
    *others, best = sorted(counts[labels == label].mean() for label in set(labels))
    return (best - np.mean(others)) / (best + sum(others))


FORMULAS = {
    "none": lambda counts, _: 1,
    "binary": lambda counts, _: 1,
    "tfidf1": lambda counts, _: math.log(len(counts) / np.count_nonzero(counts)),
    "tfidf2": lambda counts, _: math.log(len(counts) / counts.sum()),
    "tfidf3": lambda counts, _: (len(counts) / np.count_nonzero(counts)) ** 0.9,
    "tfidf4": lambda counts, _: (len(counts) / counts.sum()) ** 0.9,
    "confweight": confweight,
    "novel": novel,
}


@pytest.mark.parametrize("scheme", FORMULAS)
def test_values_follow_the_formulas(scheme):
    counts, X, labels = random_counts()
    own = {"none": counts, "binary": counts > 0, "confweight": np.log1p(counts)}
    frequencies = own.get(scheme, counts / counts.sum(axis=1, keepdims=True))
    expected = frequencies * [FORMULAS[scheme](column, labels) for column in counts.T]
    found = TermWeighter(scheme, power=0.9).fit_transform(X, labels)
    assert found.toarray() == pytest.approx(expected, abs=1e-6)
    assert (X.toarray() == counts).all()


def test_the_worked_examples_of_confweight():
    labels = np.repeat([1, 0], [100, 200])
    counts = np.zeros((300, 2))
    counts[:30, 0] = counts[100:105, 0] = counts[:3, 1] = 1
    weights = TermWeighter("confweight").fit(sparse.csr_array(counts), labels).weights_
    assert weights == pytest.approx([0.4308, 0], abs=1e-4)


@pytest.mark.parametrize(("rates", "weight"), [([0.3, 0.05], 0.7143), ([0.6, 0.3, 0.1], 0.4)])
def test_the_worked_examples_of_the_novel_weight(rates, weight):
    X = sparse.csr_array(np.array(rates)[:, None])
    assert TermWeighter("novel").fit(X, range(len(rates))).weights_ == pytest.approx([weight], abs=1e-4)


@pytest.mark.parametrize("scheme", [*FORMULAS, "log_ratio"])
def test_an_unseen_term_and_a_class_of_one_have_finite_weights(scheme):
    X = sparse.csr_array([[1, 0, 0], [0, 2, 0], [0, 0, 0]])
    assert np.isfinite(TermWeighter(scheme).fit(X, [0, 1, 1]).weights_).all()


def test_relative_frequencies_pass_over_empty_rows():
    found = term_frequencies(np.array([1, 3, 2]), np.array([0, 0, 2, 2, 3, 3]), "relative")
    assert found.tolist() == [0.25, 0.75, 1]
    assert len(term_frequencies(np.array([]), np.array([0, 0]), "relative")) == 0
