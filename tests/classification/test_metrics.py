import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats
from sklearn import metrics as reference

from fridgesnap_ml.classification import metrics
from fridgesnap_ml.core.runs.intervals import with_intervals


@given(st.integers(0, 999), st.integers(4, 9), st.integers(1, 200))
def test_scores_agree_with_scikit_learn_and_scipy(seed, classes, count):
    rng, labels = np.random.default_rng(seed), range(classes)
    logits, targets = rng.normal(size=(count, classes)), rng.integers(classes, size=count)
    predicted, scores = logits.argmax(axis=1), metrics.summary(logits, targets)
    assert scores["loss"] == pytest.approx(
        reference.log_loss(targets, metrics.softmax(logits, 1), labels=labels)
    )
    assert scores["top3_accuracy"] == pytest.approx(
        reference.top_k_accuracy_score(targets, logits, k=3, labels=labels)
    )
    table = metrics.per_class(targets, predicted, list(labels))
    assert table.photos.sum() == count
    assert np.nansum(table.recall * table.photos) == pytest.approx(count * scores["accuracy"])


def test_calibration_error_by_hand():
    # Three at 0.9 of which two are right, and one at 0.55 that is right.
    logits = np.log([[0.9, 0.1]] * 3 + [[0.45, 0.55]])
    expected = 0.75 * (0.9 - 2 / 3) + 0.25 * 0.45
    assert metrics.calibration_error(logits, np.array([0, 0, 1, 1])) == pytest.approx(expected)


def test_wilsons_interval_by_hand():
    # With every answer right, the lower end is n / (n + 1.96 ** 2).
    assert metrics.wilson_interval(1.0, 20) == pytest.approx((20 / 23.8416, 1), abs=1e-4)


def test_the_paired_interval_is_agresti_and_mins():
    # By hand: 86 pairs changed one way and 150 the other, among 1,600.
    first, second = np.zeros((2, 1600), bool)
    first[:150], second[150:236] = True, True
    gap, low, high = metrics.paired_difference(first, second)
    half = 1.96 * np.sqrt(237 - 64**2 / 1602) / 1602
    assert (gap, low, high) == pytest.approx((0.04, 64 / 1602 - half, 64 / 1602 + half), abs=1e-5)


@given(st.lists(st.floats(0.3, 0.7), min_size=8, max_size=30))
def test_the_jackknife_of_a_mean_is_students_interval_widened_for_unseen_photos(values):
    values = np.array([0.4, 0.6, *values][:30])
    found = with_intervals(lambda at: {"mean": values[at].mean()}, len(values))
    mean, unseen = values.mean(), 3 / (len(values) + 1)
    reach = stats.t.interval(0.95, len(values) - 1, 0, stats.sem(values))[1]
    expected = mean - np.hypot(reach, unseen * mean), mean + np.hypot(reach, unseen * (1 - mean))
    assert (found["mean_low"], found["mean_high"]) == pytest.approx(expected)
