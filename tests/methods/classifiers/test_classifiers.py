import tracemalloc
from collections import Counter
from typing import get_args

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.naive_bayes import MultinomialNB

from support.matrices import random_counts
from synsift.methods.classifiers import build_classifier, margins
from synsift.methods.classifiers.linear import DecisionRule, Logistic, NaiveBayes, Rocchio
from synsift.methods.classifiers.neighbors import NearestNeighbors
from synsift.settings import settings_from
from synsift.settings.classifier import ClassifierKind

KINDS = get_args(ClassifierKind)


def classifier(kind, **values):
    few = {"classifier.trees": 10, "classifier.bags": 5}
    return build_classifier(settings_from({"classifier.kind": kind, **few, **values}).pipeline)


@pytest.mark.parametrize("kind", KINDS)
def test_learns_several_named_classes(kind):
    _, X, labels = random_counts(200, 40, 4)
    names = np.array(["sport", "arts", "tech", "news"])[labels]
    assert classifier(kind).fit(X[:140], names[:140]).score(X[140:], names[140:]) > 0.6


@pytest.mark.parametrize("kind", KINDS)
def test_margins_are_graded_and_agree_with_decisions(kind):
    _, X, labels = random_counts(200, 6, 2)
    fitted = classifier(kind).fit(X[:100], labels[:100] == 1)
    found = margins(fitted, X[100:])
    assert np.isfinite(found).all()
    assert len(set(found)) > 4
    assert ((found > 0) == fitted.predict(X[100:])).all()


@pytest.mark.parametrize("kind", KINDS)
def test_no_dense_matrix_of_documents_by_terms_is_built(kind):
    documents, terms = 400, 100_000
    labels = np.arange(documents) % 2
    noise = sparse.random_array((documents, terms - 1), density=0.0005, rng=0, dtype=np.float32)
    X = sparse.hstack([sparse.csr_array(3 * labels[:, None].astype(np.float32)), noise], format="csr")
    tracemalloc.start()
    try:
        classifier(kind).fit(X, labels).predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < documents * terms * 4 / 3


def test_logistic_regression_minimises_c_times_the_log_loss_plus_half_the_squared_weights():
    counts, X, labels = random_counts(classes=2)
    fitted = Logistic(7.0).fit(X, labels)
    errors = labels - 1 / (1 + np.exp(-fitted.decision_function(X)))
    assert fitted.coef_[0] == pytest.approx(7 * errors @ counts, abs=0.05)


def test_naive_bayes_is_scikit_learns_and_ignores_unseen_and_negative_terms():
    counts, X, labels = random_counts()
    padded = sparse.csr_array(np.column_stack([counts, np.zeros(60), -counts[:, 0]]))
    fitted = NaiveBayes(0.5).fit(padded, labels)
    expected = MultinomialNB(alpha=0.5).fit(X, labels).predict_joint_log_proba(X)
    assert fitted.decision_function(np.column_stack([counts, np.ones((60, 2))])) == pytest.approx(
        expected, rel=1e-5
    )


def test_rocchio_takes_the_centroid_with_the_largest_cosine():
    counts, X, labels = random_counts(terms=6)
    cosines = cosine_similarity(counts, [counts[labels == label].mean(axis=0) for label in range(3)])
    assert (Rocchio().fit(X, labels).predict(X) == cosines.argmax(axis=1)).all()


def test_the_decision_rule_sums_each_classs_own_terms_and_gives_a_tie_to_ham():
    # The first term is commoner in ham, but per document it is commoner in spam.
    fitted = DecisionRule().fit(sparse.csr_array([[2, 1, 0], [1, 1, 0], [2, 0, 0]]), ["ham", "ham", "spam"])
    documents = sparse.csr_array([[3, 2, 0], [2, 2, 9], [0, 0, 0], [1, 2, 0]])
    assert fitted.decision_function(documents).tolist() == [1, 0, 0, -1]
    assert fitted.predict(documents).tolist() == ["spam", "ham", "ham", "ham"]


NEARNESS = {
    "dice": lambda a, b: 2 * (a @ b) / (a @ a + b @ b or 1),
    "inner": lambda a, b: a @ b,
    "euclid": lambda a, b: -np.linalg.norm(a - b),
}


@pytest.mark.parametrize("metric", NEARNESS)
@pytest.mark.parametrize(("k", "classes"), [(1, 3), (4, 2), (5, 3), (100, 2)])
def test_knn_follows_its_definition_through_the_ties_of_binary_vectors(metric, k, classes):
    counts, _, labels = random_counts(90, 10, classes)
    train, test = np.split((counts > 0).astype(float), [50])
    train[0] = test[0] = 0

    def vote(document):
        nearest = sorted(range(50), key=lambda row: -NEARNESS[metric](document, train[row]))[:k]
        return Counter(labels[nearest]).most_common(1)[0][0]

    fitted = NearestNeighbors(k, metric).fit(sparse.csr_array(train), labels[:50])
    assert fitted.predict(sparse.csr_array(test)).tolist() == [vote(document) for document in test]


@pytest.mark.parametrize("kind", ["decision_tree", "neural_network", "polynomial_svm"])
def test_contributions_add_up_to_the_margin_and_name_only_terms_in_use(kind):
    _, X, labels = random_counts(classes=2)
    fitted = classifier(kind, **{"classifier.max_features": 8}).fit(X, labels)
    for row in (X[[0]], X[[1]], sparse.csr_array((1, 25))):
        shares = fitted.contributions(row)
        assert shares.sum() == pytest.approx(margins(fitted, row)[0] - margins(fitted, 0 * row)[0], abs=1e-4)
        assert not shares[fitted.selector_.column_map_[row.indices] < 0].any()
