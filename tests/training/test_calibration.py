import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from synsift.scoring.prior import Standing
from synsift.settings import PipelineSettings
from synsift.training import calibrate, folds
from synsift.training.figures import missed_at_ham_rate, roc_error


def labelled(ham, spam):
    return np.r_[ham, spam], np.arange(len(ham) + len(spam)) >= len(ham)


def calibrated(ham, spam):
    margins, is_spam = labelled(ham, spam)
    return calibrate(
        margins, Standing(*np.zeros((len(Standing._fields), len(margins)))), is_spam, PipelineSettings()
    )


def threshold(ham, spam):
    return calibrated(ham, spam).threshold


@pytest.mark.parametrize(("ham", "most"), [(100, 0.01), (2500, 0.004), (20_000, 0.0015)])
@pytest.mark.parametrize("spam_at", [1, -1])
def test_even_a_weak_or_useless_classifier_flags_little_new_ham(ham, most, spam_at):
    random = np.random.default_rng(0)
    new_ham = random.normal(-1, 0.6, 200_000)
    thresholds = [threshold(random.normal(-1, 0.6, ham), random.normal(spam_at, 0.6, 900)) for _ in range(30)]
    assert 0.0002 < np.mean([np.mean(new_ham >= each) for each in thresholds]) < most


def test_the_safety_margin_shrinks_as_ham_accumulates():
    thresholds = [threshold(np.linspace(-1.6, -0.4, n), np.ones(50)) for n in (25, 400, 20_000)]
    assert thresholds == pytest.approx([0.7, 0.265, 0.2], abs=0.01)


@pytest.mark.parametrize(("count", "typical"), [(10, 1.1), (15, 0.7), (25, 0.4)])
def test_a_little_ham_among_much_spam_stays_below_the_threshold(count, typical):
    ham = np.linspace(typical - 0.5, typical + 0.5, count)
    calibration = calibrated(ham, np.linspace(1.2, 2.2, 1200))
    assert calibration.threshold > ham.max() and calibration.points_per_margin > 0


def test_classes_that_lie_very_far_apart_need_less_margin():
    assert threshold(np.linspace(-1.1, -0.9, 25), np.linspace(0.8, 1.2, 25)) == pytest.approx(0.52, abs=0.01)


@pytest.mark.parametrize("count", [25, 300, 3000])
@pytest.mark.parametrize("odd", [0.5, 1, 9])
def test_one_odd_ham_barely_moves_the_threshold(count, odd):
    random = np.random.default_rng(3)
    ham, spam = random.normal(-1, 0.25, count), random.normal(1, 0.25, count)
    assert threshold(np.r_[ham, odd], spam) == pytest.approx(threshold(ham, spam), abs=0.01 + 6 / count)


def test_spam_in_the_ham_folder_does_not_lift_the_threshold_over_the_spam():
    random = np.random.default_rng(1)
    ham = np.r_[random.normal(-1.2, 0.25, 2000), random.normal(1.2, 0.25, 30)]
    spam = random.normal(1.2, 0.25, 1000)
    assert np.mean(spam >= threshold(ham, spam)) > 0.9


def test_nor_do_wrong_labels_in_both_folders():
    random = np.random.default_rng(1)
    ham = np.r_[random.normal(-0.7, 0.25, 2000), random.normal(0.85, 0.45, 50)]
    spam = np.r_[random.normal(0.85, 0.45, 1000), random.normal(-0.7, 0.25, 50)]
    assert np.mean(spam[:1000] >= threshold(ham, spam)) > 0.8


def test_a_classifier_with_only_two_answers_that_often_errs_flags_nothing():
    assert threshold(np.r_[np.full(980, -1.0), np.ones(20)], np.ones(500)) > 1


def test_equal_margins_give_finite_points_below_the_threshold():
    calibration = calibrated(np.zeros(30), np.zeros(30))
    assert calibration.points(np.zeros(1), Standing(*np.zeros((len(Standing._fields), 1)))) == pytest.approx(
        0
    )


def test_folds_hold_each_message_out_once_and_keep_groups_together():
    is_spam, groups = np.arange(100) >= 80, np.arange(100) // 2
    held = np.array(folds(is_spam, groups))
    assert (held.sum(axis=0) == 1).all()
    assert (held[:, ::2] == held[:, 1::2]).all()
    assert set(held[:, is_spam].sum(axis=1)) == {4}


def test_a_class_that_is_one_group_is_split_after_all():
    is_spam = np.arange(40) >= 20
    assert all(is_spam[~held].any() for held in folds(is_spam, np.minimum(np.arange(40), 20)))


def test_the_figures_match_their_definitions():
    random = np.random.default_rng(2)
    scores, is_spam = labelled(random.integers(0, 9, 300), random.integers(4, 12, 200))
    assert roc_error(is_spam, scores) == pytest.approx(100 * (1 - roc_auc_score(is_spam, scores)))
    scores, is_spam = labelled(np.arange(2000), [1996, 1997, 1998, 3000])
    assert missed_at_ham_rate(is_spam, scores) == 2
