import itertools

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import MultinomialNB

from synsift.common.errors import ModelError
from synsift.esdrs import SDRS, LevelGeneralizer, build_reducer
from synsift.lexicon import SYNSETS, load_lexicon
from synsift.methods.esdrs import search
from synsift.methods.esdrs.sdrs import CrossValidation, Decoder
from synsift.settings import settings_from

#                    0  1  2  3  4  5  6   7  8
PARENTS = np.array([-1, 0, 1, 1, 0, 4, 5, -1, 7])


@pytest.mark.parametrize(
    ("level", "roots"), [(2, [0, 0, 0, 0, 0, 0, 0]), (3, [0, 1, 1, 1, 4, 4, 4]), (9, [0, 1, 2, 3, 4, 5, 6])]
)
def test_level_lifts_nouns_and_drops_the_rest(level, roots):
    reducer = clone(LevelGeneralizer(PARENTS, level, nouns=7)).fit(np.eye(10))
    assert reducer.group_roots_[reducer.column_map_[:7]].tolist() == roots
    assert reducer.column_map_[7:].tolist() == [-1, -1, len(set(roots))]


def test_level_keeps_only_groups_that_were_seen():
    reducer = LevelGeneralizer(PARENTS, 3).fit(np.eye(9)[[2]])
    assert reducer.column_map_.tolist() == [-1, 0, 0, 0, -1, -1, -1, -1, -1]


def test_level_four_of_wordnet():
    reducer = build_reducer(settings_from({"reduction.method": "level"}).pipeline)
    # Entity, 3 and 22 synsets above the level, and the 228 on it less any whose first hypernym is deeper.
    assert 240 < reducer.fit(sparse.csr_array(np.ones((1, SYNSETS)))).n_columns_ <= 1 + 3 + 22 + 228


def test_settings_reach_the_reducer():
    def built(**values):
        return build_reducer(settings_from({k.replace("__", "."): v for k, v in values.items()}).pipeline)

    lexicon = load_lexicon()
    drugs = [lexicon.senses(word)[0] for word in ("viagra", "cialis", "levitra")]
    X = sparse.csr_array(([1, 1], ([0, 1], drugs[:2])), shape=(2, SYNSETS))
    reducer = built(preset="esdrs", esdrs__unseen="ancestor").fit(X, [True, True])
    assert [lexicon.name(root) for root in reducer.group_roots_] == ["virility drug"]
    assert reducer.column_map_[drugs].tolist() == [0, 0, 0]
    assert built(preset="esdrs", esdrs__md=1).fit(X, [True, True]).n_columns_ == 2
    assert built(reduction__method="sdrs", sdrs__variant="lossy").variant == "lossy"
    assert built(reduction__method="none") is None
    assert built(features__views=["words"]) is None


@pytest.mark.parametrize(
    ("genes", "roots"),
    [
        ([0, 0, 0, 0], [-1, -1, 2, 3, -1, -1, 6, -1, 8]),
        ([1, 0, 0, -1], [-1, 1, 1, 1, -1, -1, 6, -1, -1]),  # 3 follows its sibling, though its gene is 0
        ([1, -1, 0, 2], [-1, 1, 1, -1, -1, -1, 6, 7, 7]),  # 8 stops at its root
        ([2, 1, 1, 0], [0, 0, 0, 0, 0, 0, 0, -1, 8]),  # the highest target wins
    ],
)
def test_sdrs_decoding(genes, roots):
    assert Decoder(PARENTS, np.array([2, 3, 6, 8])).roots_of_all(np.array(genes)).tolist() == roots


def documents():
    """Synsets 2 and 3 lean to spam, 5 and 6 to ham, and 8 is noise."""
    random = np.random.default_rng(1)
    y = random.random(90) < 0.4
    rates = np.where(y[:, None], [0, 0, 1, 1, 0, 0.3, 0.3, 0, 2], [0, 0, 0.3, 0.3, 0, 1, 1, 0, 2])
    return sparse.csr_array(random.poisson(rates)), y


@pytest.mark.parametrize("groups", [range(9), [-1, -1, 0, 0, -1, 1, 2, -1, 1], [0, 0, 1, -1, 0, -1, 0, 0, 2]])
def test_sdrs_fitness_is_that_of_naive_bayes(groups):
    X, y = documents()
    groups = np.array(groups)
    validation = CrossValidation(X, y, seed=0)
    merged = X @ (groups[:, None] == np.arange(groups.max() + 1))
    predicted = cross_val_predict(MultinomialNB(), merged, y, cv=PredefinedSplit(validation.folds))
    assert validation.error_rates(groups) == pytest.approx((predicted[~y].mean(), 1 - predicted[y].mean()))


@pytest.mark.parametrize(
    ("variant", "alleles"), [("lossless", (0, 1)), ("lossy", (-1, 0)), ("low_loss", (-1, 0, 1))]
)
def test_sdrs_finds_what_trying_everything_finds(variant, alleles):
    X, y = documents()
    seen = np.array([2, 3, 5, 6, 8])
    validation, decoder = CrossValidation(X[:, seen], y, seed=0), Decoder(PARENTS, seen)

    def rank(genes):
        roots = decoder.roots_of_seen(np.array(genes)).tolist()
        kept = sorted(set(roots) - {-1})
        groups = np.array([kept.index(root) if root >= 0 else -1 for root in roots])
        return sum(validation.error_rates(groups)), len(kept)

    reducer = SDRS(PARENTS, variant, max_steps=1, population=40, evaluations=600, seconds=0).fit(X, y)
    assert set(reducer.genes_) <= set(alleles)
    assert reducer.evaluations_ == 600
    assert (sum(reducer.objectives_[:2]), reducer.n_columns_) == min(
        map(rank, itertools.product(alleles, repeat=5))
    )


def test_sdrs_repeats_under_a_seed():
    reducer = SDRS(PARENTS, population=6, evaluations=18, seconds=0, seed=3)
    first, second = (clone(reducer).fit(*documents()).genes_.tolist() for _ in range(2))
    assert first == second


def test_sdrs_stops_at_its_time_budget(monkeypatch):
    class Clock:
        monotonic = itertools.count().__next__

    monkeypatch.setattr(search, "time", Clock)
    assert SDRS(PARENTS, population=10, seconds=2.5).fit(*documents()).evaluations_ == 30


def test_sdrs_with_one_class_no_synsets_or_three_classes():
    X, y = documents()
    reducer = SDRS(PARENTS, population=4, evaluations=8)
    assert reducer.fit(X, np.ones_like(y)).objectives_[:2] == (0, 0)
    assert reducer.fit(sparse.csr_array((90, 10)), y).column_map_.tolist() == [-1] * 9 + [0]
    with pytest.raises(ModelError, match="two classes"):
        reducer.fit(X, np.arange(90) % 3)
