"""Intervals, thresholds and calibration, in seeded simulations where the truth is known."""

import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression

from benchmarks.intervals import coverage, simulated_verdicts
from maskmill.annotations.passage import Passage
from tests.trainer.ner.evaluation.made_up import verdict
from trainer.ner.evaluation.calibration import UNCALIBRATED, calibration_error, fit_calibration
from trainer.ner.evaluation.intervals import proportion_interval
from trainer.ner.evaluation.scoring import compare, measure
from trainer.ner.evaluation.threshold import choose_threshold, precision_recall_curve, why_no_threshold
from trainer.ner.evaluation.verdicts import Clusters


@pytest.mark.parametrize("documents", [10, 40])
def test_the_interval_covers_the_true_f1_95_times_in_100(documents):
    assert 0.92 <= coverage(documents, trials=600) <= 0.98


@pytest.mark.parametrize("right", [0, 30, 170, 200])
def test_independent_trials_get_wilsons_interval(right):
    wilson = binomtest(right, 200).proportion_ci(method="wilson")
    interval = proportion_interval(1.0 * (np.arange(200) < right), np.ones(200))
    assert interval == pytest.approx(wilson, abs=1e-3)


def test_documents_are_resampled_if_there_are_enough_and_else_runs_of_sentences():
    passages = [Passage("Rain fell here. Then it stopped.")] * 16
    by_document = Clusters(passages, [2] * 8)
    assert by_document.unit == "documents" and [by_document.at(index, 20) for index in range(4)] == [
        0,
        0,
        1,
        1,
    ]
    in_one_text = Clusters([Passage("Rain fell there. " * 80)], [1])
    assert [in_one_text.at(0, 17 * sentence + 1) for sentence in (0, 9, 10, 79)] == [0, 0, 1, 7]


def test_pairing_shows_a_gain_that_the_two_intervals_hide():
    rng = np.random.default_rng(0)
    worse = simulated_verdicts(rng, 60)
    better = [
        each._replace(is_predicted=True) if each.is_gold and rng.random() < 0.2 else each for each in worse
    ]
    assert measure(better)["f1_interval"][0] < measure(worse)["f1_interval"][1]
    low, high = compare(better, worse)["difference"]["interval"]
    assert 0 < low < measure(better)["f1"] - measure(worse)["f1"] < high
    assert compare(worse, worse)["difference"] == {"f1": 0, "interval": [0, 0]}


def test_equally_good_taggers_are_seldom_told_apart():
    rng = np.random.default_rng(0)
    pairs = ((simulated_verdicts(rng, 15), simulated_verdicts(rng, 15)) for _ in range(300))
    intervals = [compare(*pair)["difference"]["interval"] for pair in pairs]
    assert 0.92 <= np.mean([low <= 0 <= high for low, high in intervals]) <= 0.98


def honest_verdicts(rng, count):
    """Scores are uniform above 0.4 and true, so the precision at a threshold is halfway from it to 1."""
    scores = rng.uniform(0.4, 1, count).round(4)
    return [verdict(rng.random() < score, True, score, index // 10) for index, score in enumerate(scores)]


def test_a_threshold_holds_on_new_text_or_is_declined():
    rng = np.random.default_rng(0)
    points = [choose_threshold(precision_recall_curve(honest_verdicts(rng, 300)), 0.85) for _ in range(40)]
    given = [point for point in points if point]
    assert len(given) >= 20 and sum((point.min_score + 1) / 2 < 0.85 for point in given) <= 2
    assert 0.8 <= choose_threshold(precision_recall_curve(honest_verdicts(rng, 20_000)), 0.9).min_score < 0.83


def test_a_small_file_is_told_from_a_weak_tagger():
    perfect = precision_recall_curve([verdict(cluster=index) for index in range(12)])
    assert choose_threshold(perfect, 0.9) is None and "too small" in why_no_threshold(perfect, 0.9)
    weak = precision_recall_curve([verdict(index % 2, cluster=index) for index in range(900)])
    assert choose_threshold(weak, 0.9) is None and "No --min-score" in why_no_threshold(weak, 0.9)


def test_calibration_equals_scikit_learns_logistic_regression_and_closes_the_gap():
    rng = np.random.default_rng(0)
    scores = expit(rng.normal(3, 2, 5000)).clip(1e-3, 1 - 1e-3)
    is_right = rng.random(5000) < expit(0.5 * logit(scores) - 0.4)
    verdicts = [verdict(right, True, score) for right, score in zip(is_right, scores, strict=True)]
    slope, intercept = fit_calibration(verdicts)
    peer = LogisticRegression(C=1e6).fit(logit(scores)[:, None], is_right)
    assert (slope, intercept) == pytest.approx((peer.coef_.item(), peer.intercept_.item()), abs=0.02)
    calibrated = [each._replace(score=expit(slope * logit(each.score) + intercept)) for each in verdicts]
    assert calibration_error(verdicts) > 0.15 and calibration_error(calibrated) < 0.02


def test_the_calibration_error_is_the_weighted_gap_of_each_bin():
    verdicts = [
        verdict(True, True, 1),
        verdict(False, True, 0.9),
        verdict(True, True, 0.4),
        verdict(True, False),
    ]
    assert calibration_error(verdicts) == pytest.approx(2 / 3 * 0.45 + 1 / 3 * 0.6)


@pytest.mark.parametrize("is_right", [True, False])
@pytest.mark.parametrize("score", [0, 0.5, 1])
def test_calibration_stays_finite_and_keeps_the_order_on_any_dev_set(score, is_right):
    slope, intercept = fit_calibration([verdict(is_right, True, score)] * 500)
    assert 0 < slope < 5 and abs(intercept) < 10
    assert fit_calibration([]) == UNCALIBRATED
