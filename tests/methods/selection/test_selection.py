import math

import numpy as np
import pytest
from scipy import sparse

from support.matrices import random_counts
from synsift.methods.selection.scores import class_scores, overall_scores
from synsift.methods.stages.classes import ClassTotals
from synsift.selection import TermSelector, fuzzy_report
from synsift.settings.selection import SelectionSettings

# Occurrences in spam and in ham, then documents in spam and in ham, of 20 each.
EXAMPLE = {
    "click": (16, 4, 14, 4),
    "free": (40, 4, 16, 3),
    "lunch": (0, 8, 0, 8),
    "meeting": (0, 28, 0, 12),
    "never": (0, 0, 0, 0),
    "offer": (6, 6, 6, 5),
    "report": (2, 14, 2, 11),
    "the": (12, 36, 9, 18),
    "win": (24, 0, 10, 0),
}
WORDS = list(EXAMPLE)


def example():
    counts = np.zeros((40, len(EXAMPLE)))
    for column, (in_spam, in_ham, spam, ham) in enumerate(EXAMPLE.values()):
        for first, occurrences, documents in [(0, in_spam, spam), (20, in_ham, ham)]:
            counts[first : first + documents, column] = 1
            counts[first, column] += occurrences - documents
    return sparse.csr_array(counts), ["spam"] * 20 + ["ham"] * 20


def kept(selector, X, y):
    return np.flatnonzero(selector.fit(X, y).column_map_ >= 0).tolist()


def test_the_fuzzy_report_of_the_worked_example():
    report = fuzzy_report(*example(), SelectionSettings(share=0.5))
    rows = report.rows(WORDS.__getitem__)
    assert [
        (r.name, r.class_, round(r.x, 1), r.y, r.z, r.x_band, r.y_band, r.label, r.chosen) for r in rows
    ] == [
        ("the", "ham", 75, 36, 18, "m", "r", "RL", True),
        ("free", "spam", 90.9, 40, 16, "r", "r", "RL", True),
        ("meeting", "ham", 100, pytest.approx(28), 12, "r", "r", "RL", True),
        ("click", "spam", 80, 16, 14, "r", "lr", "MD", True),
        ("report", "ham", 87.5, pytest.approx(14), 11, "r", "lr", "MD", False),
        ("win", "spam", 100, 24, 10, "r", "m", "MD", False),
        ("lunch", "ham", 100, 8, 8, "r", "ir", "IRL", False),
        ("offer", "spam", 50, 6, 6, "lr", "ir", "IRL", False),
    ]
    assert report.cells().tolist() == [[0, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [1, 2, 1, 2]]
    assert report.cells(chosen_only=True)[3].tolist() == [0, 1, 0, 2]
    assert report.rows(WORDS.__getitem__, limit=1, cell=(3, 1)) == [rows[3]]


def test_a_quarter_of_the_worked_example():
    assert [WORDS[column] for column in kept(TermSelector("fuzzy"), *example())] == ["free", "the"]


@pytest.mark.parametrize("z", ["count", "share"])
def test_fuzzy_ranking_follows_the_decision_matrix(z):
    counts, X, labels = random_counts(terms=80)
    matrix = {3: [0, 2, 2, 3], 2: [0, 1, 2, 3], 1: [0, 1, 2, 3], 0: [0, 0, 2, 3]}

    def band(part, whole):
        return max(math.ceil(4 * int(part) / int(whole)) - 1, 0)

    def grade(term, label):
        own = counts[labels == label]
        occurrences, everywhere = int(own[:, term].sum()), int(counts[:, term].sum())
        decision = matrix[band(occurrences, everywhere)][band(occurrences, own.sum(axis=0).max())]
        return (
            decision,
            np.count_nonzero(own[:, term]) / (len(own) if z == "share" else 1),
            occurrences / everywhere,
        )

    seen = np.flatnonzero(counts.any(axis=0)).tolist()
    expected = sorted(seen, key=lambda term: max(grade(term, label) for label in range(3)), reverse=True)
    assert fuzzy_report(X, labels, SelectionSettings(z=z)).columns.tolist() == expected
    own_best = {term for c in range(3) for term in sorted(seen, key=lambda t: grade(t, c), reverse=True)[:4]}
    assert kept(TermSelector("fuzzy", count=4, per_class=True, z=z), X, labels) == sorted(own_best)


def entropy(labels):
    return -sum(p * math.log2(p) for p in np.bincount(labels) / max(len(labels), 1) if p)


def information_gain(has, labels):
    return entropy(labels) - sum(part.mean() * entropy(labels[part]) for part in (has, ~has))


def slow_score(method, has, own):
    a, b, c, d = (int((x & y).sum()) for x in (has, ~has) for y in (own, ~own))
    margins = (a + b) * (c + d) * (a + c) * (b + d)
    return {
        "df": a,
        "chi": margins and len(has) * (a * d - b * c) ** 2 / margins,
        "odds_ratio": math.log((a + 0.5) * (d + 0.5) / (b + 0.5) / (c + 0.5)),
        "gini": a and (a / (a + c)) ** 2 * (a / (a + b)) ** 2,
        "information_gain": information_gain(has, own.astype(int)),
    }[method]


@pytest.mark.parametrize("method", ["df", "chi", "odds_ratio", "gini", "information_gain"])
def test_scores_follow_their_formulas(method):
    counts, _, labels = random_counts()
    counts[:, 0], counts[:, 1] = 0, 1
    X, presence = sparse.csr_array(counts), counts.T > 0
    table = np.array([[slow_score(method, has, labels == label) for has in presence] for label in range(3)])
    overall = table.sum(axis=0) if method in ("df", "gini") else table.max(axis=0)
    if method == "information_gain":
        overall = np.array([information_gain(has, labels) for has in presence])
    assert class_scores(ClassTotals(X, labels), method) == pytest.approx(table)
    assert overall_scores(ClassTotals(X, labels), method) == pytest.approx(overall)
    best = sorted(range(1, 25), key=lambda term: -round(overall[term], 9))[:6]
    assert kept(TermSelector(method, count=6), X, labels) == sorted(best)
    assert 0 not in kept(TermSelector(method, share=1.0), X, labels)


@pytest.mark.parametrize(
    ("method", "expected"),
    [("chi", ["free", "meeting"]), ("odds_ratio", ["meeting", "win"]), ("df", ["free", "the"])],
)
def test_each_of_two_classes_chooses_a_term_of_its_own(method, expected):
    chosen = kept(TermSelector(method, count=1, per_class=True), *example())
    assert [WORDS[column] for column in chosen] == expected


def test_a_share_is_not_rounded_up_by_floating_point():
    X = sparse.csr_array(np.ones((2, 100)))
    assert kept(TermSelector("df", share=0.07), X, [0, 1]) == list(range(7))
