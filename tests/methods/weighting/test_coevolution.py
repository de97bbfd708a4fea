import numpy as np
import pytest
from msgspec.structs import replace
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn.metrics import precision_score, recall_score

from support.matrices import random_counts
from synsift.methods.classifiers.linear import DecisionRule
from synsift.methods.weighting.clusterer import TermClusterer
from synsift.methods.weighting.clustering import cluster_weights
from synsift.methods.weighting.coevolution import _Contest, coevolve
from synsift.methods.weighting.weighter import TermWeighter
from synsift.settings.coevolution import CoevolutionSettings

SMALL = CoevolutionSettings(clusters=3, rounds=3, generations=4, population=20)


def f_score(labels, predicted):
    precision, recall = (
        score(labels, predicted, average="macro", zero_division=0)
        for score in (precision_score, recall_score)
    )
    return 2 * precision * recall / (precision + recall)


@pytest.mark.parametrize("seed", range(10))
def test_clusters_are_those_of_general_average_linkage(seed):
    random = np.random.default_rng(seed)
    weights = random.choice(random.random(60) ** 3, 150)
    tree = hierarchy.linkage(weights[:, None], "average")
    for clusters in (1, 2, 7, 30):
        expected, found = hierarchy.fcluster(tree, clusters, "maxclust"), cluster_weights(weights, clusters)
        assert len(set(zip(expected, found, strict=True))) == len(set(found)) == clusters


def test_equal_weights_are_never_parted():
    assert cluster_weights(np.array([2.0, 1, 2, 1]), 50).tolist() == [1, 0, 1, 0]
    assert cluster_weights(np.ones(3), 50).tolist() == [0, 0, 0]


def test_a_cluster_holds_one_classs_terms_and_has_their_mean_weight():
    counts, X, labels = random_counts()
    fitted = TermClusterer(replace(SMALL, rounds=0)).fit(X, labels)
    weights = TermWeighter("novel").fit(X, labels).weights_
    homes = np.argmax([counts[labels == label].mean(axis=0) for label in range(3)], axis=0)
    assert fitted.owners_.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    for cluster, values in enumerate(fitted.transform(X).toarray().T):
        members = fitted.projection_.indices == cluster
        assert (homes[members] == fitted.owners_[cluster]).all()
        assert values == pytest.approx(weights[members].mean() * counts[:, members].sum(axis=1), rel=1e-5)


def test_held_out_documents_are_not_parted_by_their_own_rare_terms():
    labels = np.arange(40) % 2
    # Each document has a term of its own, and half of them one that tells their class.
    X = sparse.csr_array(np.hstack([np.eye(40), np.eye(2)[labels] * (np.arange(40) < 20)[:, None]]))
    clusterer = TermClusterer(replace(SMALL, rounds=0, held_out=True))
    held_out = clusterer.fit_transform(X, labels).toarray()
    assert held_out.tolist() == X.toarray()[:, 40:].tolist()
    assert clusterer.transform(X).toarray().tolist() == (held_out + np.eye(2)[labels]).tolist()


def test_fitness_is_the_f_score_of_the_decision_rule_with_ties_to_the_earlier_class():
    random = np.random.default_rng(0)
    sums, labels = random.integers(3, size=(3, 80)).astype(float), np.arange(80) % 3
    for own in range(3):
        assert _Contest(sums, own, labels).fitness(sums[[own]]) == pytest.approx(
            [f_score(labels, sums.argmax(axis=0))]
        )


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("local_search", [False, True])
def test_the_search_improves_the_decision_rule_and_repeats_under_a_seed(classes, local_search):
    _, X, labels = random_counts(200, 14, classes, seed=3)

    def clustered(rounds, seed=0):
        settings = replace(SMALL, rounds=rounds, local_search=local_search)
        return TermClusterer(settings, "tfidf1", seed=seed).fit_transform(X, labels)

    before, after = (
        f_score(labels, DecisionRule().fit(Z, labels).predict(Z)) for Z in (clustered(0), clustered(3))
    )
    assert after > before + 0.01
    assert (clustered(3) != clustered(3)).nnz == 0
    assert (clustered(3) != clustered(3, seed=1)).nnz > 0


def test_local_search_ends_where_no_single_bit_helps():
    counts, _, labels = random_counts(120, 4, 2)
    # Only one class has clusters, so no other moves while it climbs.
    frequencies, labels = counts.T - np.array([[0], [1], [0], [1.0]]), 1 - labels
    settings = CoevolutionSettings(rounds=1, generations=1, population=2, bits=4)
    genes = np.rint(15 * coevolve(frequencies, np.ones(4, int), np.ones(4), labels, settings, 0)).astype(int)
    flips = [genes ^ (np.arange(4) == cluster) << bit for cluster in range(4) for bit in range(4)]
    reached, *neighbours = (f_score(labels, (one @ frequencies > 0).astype(int)) for one in [genes, *flips])
    assert reached >= max(neighbours) > min(neighbours)
