import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from synsift.training import calibrate, folds
from synsift.training.figures import missed_at_ham_rate, roc_error


def labelled(ham, spam):
    return np.r_[ham, spam], np.arange(len(ham) + len(spam)) >= len(ham)


def test_new_ham_is_flagged_less_than_once_in_a_thousand_even_by_a_weak_classifier():
    random = np.random.default_rng(0)
    new_ham = random.normal(-1, 0.6, 200_000)
    rates = [
        np.mean(
            calibrate(*labelled(random.normal(-1, 0.6, 2500), random.normal(1, 0.6, 900))).points(new_ham)
            >= 5
        )
        for _ in range(60)
    ]
    assert 0.0002 < np.mean(rates) < 0.001


def test_the_safety_margin_shrinks_as_ham_accumulates():
    thresholds = [
        calibrate(*labelled(np.linspace(-1.4, -0.6, n), np.ones(50))).threshold for n in (25, 400, 20_000)
    ]
    assert thresholds == pytest.approx([0.92, 0.42, 0.19], abs=0.01)


def test_classes_that_lie_very_far_apart_need_less_margin():
    calibration = calibrate(*labelled(np.linspace(-1.1, -0.9, 25), np.linspace(0.8, 1.2, 25)))
    assert calibration.threshold == pytest.approx(0.5, abs=0.01)


def test_spam_in_the_ham_folder_does_not_lift_the_threshold_over_the_spam():
    random = np.random.default_rng(1)
    ham = np.r_[random.normal(-1.2, 0.25, 2000), random.normal(1.2, 0.25, 30)]
    spam = random.normal(1.2, 0.25, 1000)
    assert np.mean(calibrate(*labelled(ham, spam)).points(spam) >= 5) > 0.9


def test_a_classifier_with_only_two_answers_that_often_errs_flags_nothing():
    calibration = calibrate(*labelled(np.r_[np.full(980, -1.0), np.ones(20)], np.ones(500)))
    assert calibration.points(np.ones(1)) < 5


def test_equal_margins_give_finite_points_below_the_threshold():
    assert calibrate(*labelled(np.zeros(30), np.zeros(30))).points(np.zeros(1)) == pytest.approx(0)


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
