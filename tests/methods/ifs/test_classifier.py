import numpy as np
import pytest
from msgspec.structs import replace
from scipy import sparse
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_score

from support.matrices import random_counts
from synsift.methods.ifs import matcher, search
from synsift.methods.ifs.classifier import IFSClassifier
from synsift.methods.ifs.kernels import FuzzySet
from synsift.methods.ifs.matcher import Matcher
from synsift.methods.ifs.measures import MEASURES, compare
from synsift.settings.ifs import IfsSettings


def slow_values(train, labels, test, settings, weights=None):
    """The protocol on dense arrays: each test document's measure to each class."""
    varies = train.std(axis=0) > 0 if weights is None else weights > 0
    train, test = train[:, varies].astype(float), test[:, varies].astype(float)

    def fuzzy(counts):
        s = 1 / (1 + np.exp(-(counts - train.mean(axis=0)) / train.std(axis=0, ddof=1)))
        return np.array([settings.r * s, settings.r_star * (1 - s)])

    patterns = [FuzzySet(*fuzzy(train[labels == label]).mean(axis=1)) for label in np.unique(labels)]
    weights = None if weights is None else weights[varies]
    return np.array(
        [[compare(FuzzySet(*fuzzy(row)), one, settings, weights) for one in patterns] for row in test]
    )


def test_the_worked_example_of_intarapaiboon():
    counts = [[15, 2, 7], [10, 3, 5], [2, 9, 6], [3, 11, 5], [3, 9, 4]]
    settings = IfsSettings("atanassov_euclidean_norm", r=0.9, r_star=0.9)
    fitted = IFSClassifier(settings).fit(sparse.csr_array(counts), [1, 1, 2, 2, 2])
    assert fitted.patterns_.mean == pytest.approx([6.6, 6.8, 5.4])
    assert 1 / fitted.patterns_.scale == pytest.approx([5.683308895, 4.024922360, 1.140175425])
    assert 0.9 * fitted.patterns_.centres[0] == pytest.approx([0.656786875, 0.230791069, 0.547149915])
    document = sparse.csr_array([[10, 5, 5]])
    assert fitted.dissimilarities(document)[0] == pytest.approx([0.130339377, 0.217221531])
    assert fitted.predict(document) == [1]
    assert fitted.confidence(document) == pytest.approx([0.086882153])


@pytest.mark.parametrize("weights", ["uniform", "learned"])
def test_sparse_scoring_gives_every_measures_dense_value(weights, monkeypatch):
    monkeypatch.setattr(matcher, "_ENTRIES_AT_ONCE", 20)
    counts, _, labels = random_counts()
    counts[:, 3], counts[:, 4] = 0, 0.1
    test = random_counts(6, seed=1)[0]
    test[0], test[3], test[5] = 0, 2, 0
    fitted = IFSClassifier(IfsSettings(weights=weights)).fit(sparse.csr_array(counts), labels)
    counts[:, 4] = 0
    for name, measure in MEASURES.items():
        settings = IfsSettings(name, r=0.8, r_star=0.55, p=3.0, lam=2.0)
        expected = slow_values(
            counts, labels, test, settings, fitted.patterns_.weights if weights == "learned" else None
        )
        expected = expected if measure.is_distance else 1 - expected
        other, rows = fitted.using(settings), sparse.csr_array(test)
        assert other.dissimilarities(rows, exact=True) == pytest.approx(expected, abs=1e-9), name
        assert other.predict(rows).tolist() == expected.argmin(axis=1).tolist(), name


def test_the_search_skips_r_exactly_where_it_cannot_change_a_decision():
    _, X, labels = random_counts()
    fitted, test = IFSClassifier().fit(X, labels), random_counts(300, seed=1)[1]
    for name, measure in MEASURES.items():
        orders = {
            fitted.using(IfsSettings(name, r=r, r_star=r_star, u=1 + r, lam=1.0))
            .dissimilarities(test)
            .argsort()
            .tobytes()
            for r, r_star in [(0.1, 1), (1, 0.1), (0.55, 0.55)]
        }
        assert (len(orders) > 1) == ("r" in measure.tunable), name


def test_new2_decides_although_its_similarity_rounds_to_0():
    _, X, labels = random_counts(terms=3000)
    fitted = IFSClassifier(IfsSettings("hung_yang_new2", r=1, r_star=1)).fit(X, labels)
    assert (fitted.dissimilarities(X, exact=True) == 1).all()
    assert fitted.score(X, labels) > 0.9


@pytest.mark.parametrize(
    "name", ["ye_cosine", "atanassov_euclidean", "hung_yang_pk2", "iancu_s2", "mitchell"]
)
def test_a_terms_contribution_is_what_the_margin_loses_without_it(name):
    counts, X, labels = random_counts(classes=2)
    fitted = IFSClassifier(IfsSettings(name)).fit(X, labels)
    for document in counts[:8]:
        columns = np.flatnonzero(document)
        without = document * (np.arange(len(document)) != columns[:, None])
        expected = fitted.decision_function(document[None]) - fitted.decision_function(without)
        found = Matcher(fitted.patterns_, fitted.settings_).contributions(columns, document[columns])
        assert found == pytest.approx(expected, abs=1e-9)


def test_the_search_finds_the_best_point_of_its_grid(monkeypatch):
    monkeypatch.setattr(search, "SURVIVORS", (100, 100, 1))
    _, X, labels = random_counts(90, terms=8)
    names = ["li_cheng", "ye_cosine"]
    start = IfsSettings(p=20.0, r=0.2, r_star=0.9, search=True)
    together = search.best_settings(X, labels, start, names)
    splits = list(StratifiedKFold(search.FOLDS, shuffle=True, random_state=0).split(X, labels))
    fits = [(IFSClassifier().fit(X[train], labels[train]), X[test], labels[test]) for train, test in splits]

    def score(settings):
        return sum(
            f1_score(truth, fit.using(settings).predict(rows), average="macro") for fit, rows, truth in fits
        )

    for name, grid in [("li_cheng", "p"), ("ye_cosine", "r")]:
        tried = [score(replace(start, measure=name, **point)) for point in [{}, *search.GRID[grid]]]
        assert score(together[name]) == pytest.approx(max(tried))
        assert max(tried) > tried[0]


def test_searching_measures_together_chooses_what_each_would_alone():
    _, X, labels = random_counts(90, terms=8)
    start = IfsSettings(search=True)
    together = search.best_settings(X, labels, start, ["iancu_s1", "iancu_s5", "hung_yang_pk2"])
    for name, chosen in together.items():
        assert IFSClassifier(replace(start, measure=name)).fit(X, labels).settings_ == chosen
    assert (together["iancu_s1"].r, together["iancu_s1"].r_star) != (start.r, start.r_star)


def test_a_class_too_small_to_validate_on_keeps_the_given_parameters():
    settings = IfsSettings("ye_cosine", r=0.2, search=True)
    assert IFSClassifier(settings).fit(random_counts(5)[1], [0, 0, 0, 0, 1]).settings_.r == 0.2


def test_learned_weights_see_past_terms_that_repeat_one_weak_hint():
    random = np.random.default_rng(0)
    labels = np.arange(300) % 2
    strong, weak = (labels ^ (random.random(300) < noise) for noise in (0.02, 0.3))
    X = sparse.csr_array(np.column_stack([strong, *[weak] * 30]).astype(float))
    uniform, learned = (
        cross_val_score(
            IFSClassifier(IfsSettings("atanassov_euclidean", weights=weights)), X, labels, cv=3
        ).mean()
        for weights in ("uniform", "learned")
    )
    assert uniform < 0.8
    assert learned > 0.95
