import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from synsift.common.errors import InputError
from synsift.evaluation import figures
from synsift.evaluation.agreement import agreement, wilson
from synsift.evaluation.comparing import mcnemar
from synsift.evaluation.corpora import Document, assemble
from synsift.evaluation.plans import PROTOCOLS, CorpusSource, Plan
from synsift.evaluation.results import Item, Outcome
from synsift.evaluation.splits import make_folds, thinned
from synsift.progress import silent


def corpus_of(documents):
    return assemble(documents, name="sample", source=CorpusSource(), layout="table", progress=silent)


def distinct(**sizes):
    return corpus_of(Document("", name, f"{name} {n}") for name, size in sizes.items() for n in range(size))


@pytest.mark.parametrize("protocol", PROTOCOLS)
@settings(derandomize=True, max_examples=10, deadline=None, database=None)
@given(seed=st.integers(0, 1000))
def test_no_text_is_on_both_sides_and_none_is_tested_twice(protocol, seed):
    random = np.random.default_rng(seed)
    texts = random.integers(60, size=150)
    corpus = corpus_of(
        Document(
            "", "spam" if text % 3 == 0 or n == 7 else "ham", f"text {text}", random.random(), n % 4 == 0
        )
        for n, text in enumerate(texts)
    )
    folds, _ = make_folds(corpus, Plan(protocol=protocol, seed=seed))
    tested = np.concatenate([fold.test for fold in folds])
    assert len(set(tested)) == len(tested) > 0
    if protocol in ("kfold", "loo"):
        assert len(tested) == 150
    for fold in folds:
        assert protocol == "replay" or set(texts[fold.train]).isdisjoint(texts[fold.test])
        if protocol in ("time", "replay"):
            assert corpus.times[fold.train].max() < corpus.times[fold.test].min()


def test_the_split_is_stratified_and_follows_its_seed():
    corpus = distinct(ham=400, spam=40)
    first, again, other = (make_folds(corpus, Plan(protocol="split", seed=s))[0][0].test for s in (1, 1, 2))
    assert np.bincount(corpus.labels[first]).tolist() == [100, 10]
    assert first.tolist() == again.tolist() != other.tolist()


def test_k_folds_are_even():
    corpus = distinct(ham=50, spam=20)
    folds, _ = make_folds(corpus, Plan(protocol="kfold", folds=5))
    assert [np.bincount(corpus.labels[fold.test]).tolist() for fold in folds] == [[10, 4]] * 5


def test_a_split_by_time_that_would_train_on_one_class_is_refused():
    corpus = corpus_of(Document("", "ham" if n < 18 else "spam", f"text {n}", time=n) for n in range(20))
    with pytest.raises(InputError, match="training needs two classes"):
        make_folds(corpus, Plan(protocol="time"))


@pytest.mark.parametrize("protocol", ["time", "replay"])
def test_a_listing_by_class_is_no_order_in_time(protocol):
    with pytest.raises(InputError, match="no order in time"):
        make_folds(distinct(chess=20, golf=20, rugby=20), Plan(protocol=protocol))


def test_thinning_gives_the_ratio_and_nests():
    corpus = distinct(a=400, b=400, c=200)
    folds, _ = make_folds(corpus, Plan(protocol="split"))
    (even,), (steep,), (half,) = (thinned(folds, corpus, 0, *cut) for cut in ((1, 1), (4, 1), (4, 0.5)))
    assert np.bincount(corpus.labels[even.train]).tolist() == [150, 150, 150]
    assert np.bincount(corpus.labels[steep.train]).tolist() == [300, 150, 75]
    assert set(half.train) < set(steep.train)
    assert half.test.tolist() == steep.test.tolist()


def test_decision_figures_agree_with_scikit_learn():
    truth, decided = np.random.default_rng(0).integers(4, size=(2, 200))
    decided[:90] = truth[:90]
    found = agreement(figures.confusion(truth, decided, 5).tolist(), is_spam_corpus=False)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(truth, decided, average="macro")
    assert [found[name] for name in ("precision", "recall", "macro_f1", "f_score", "micro_f1", "kappa")] == (
        pytest.approx([
            precision, recall, f1, stats.hmean([precision, recall]),
            metrics.f1_score(truth, decided, average="micro"), metrics.cohen_kappa_score(truth, decided),
        ])
    )  # fmt: skip


def test_the_total_cost_ratio_of_a_worked_example():
    found = figures.verdict_figures(np.array([[299, 1], [5, 95]]))
    assert [found[f"tcr_{weight}"] for weight in (1, 9, 999)] == pytest.approx(
        [16.67, 7.14, 0.0996], rel=1e-3
    )
    assert figures.verdict_figures(np.array([[3, 0], [0, 3]]))["tcr_1"] is None


@pytest.mark.parametrize(("count", "total"), [(0, 1111), (3, 50), (20, 20)])
def test_intervals_are_wilsons(count, total):
    expected = stats.binomtest(count, total).proportion_ci(method="wilson")
    assert wilson(count, total) == pytest.approx(tuple(expected), abs=1e-6)


def test_a_thinned_roc_curve_keeps_its_ends_and_its_area():
    is_spam = np.arange(20_000) % 2 == 1
    scores = np.random.default_rng(0).normal(2 * is_spam)
    corners = figures.roc_corners(is_spam, scores)
    assert len(corners) <= figures.MOST_ROC_CORNERS
    assert (corners[0], corners[-1]) == ((0, 0), (1, 1))
    assert metrics.auc(*zip(*corners, strict=True)) == pytest.approx(
        metrics.roc_auc_score(is_spam, scores), abs=1e-3
    )


def test_mcnemar_is_the_exact_test_and_counts_copies_once():
    items = [Item("", 0, min(row, 29), "", "") for row in range(60)]
    first = Outcome(list(range(60)), [1] * 12 + [0] * 48, [])
    second = Outcome(list(range(60)), [0] * 10 + [1] * 2 + [0] * 17 + [1] * 31, [])
    found = mcnemar(items, first, second)
    assert (found.shared, found.only_first_wrong, found.only_second_wrong) == (30, 10, 1)
    assert found.p_value == pytest.approx(stats.binomtest(1, 11).pvalue)
    assert mcnemar(items, first, first).p_value == 1
