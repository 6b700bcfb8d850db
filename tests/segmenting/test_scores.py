import cv2
import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn import metrics as reference

from segmentation.metrics import counts, scores
from segmentation.serving.segmenter import labels_at


def score(pairs, classes):
    pairs = [(np.array(t, np.uint8), np.array(p, np.uint8)) for t, p in pairs]
    tallies = (
        [count(t, p, classes) for t, p in pairs]
        for count in (counts.count_pixels, counts.count_boundaries)
    )
    return scores.segmentation_scores(*tallies)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.integers(0, 999))
def test_pooled_scores_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth, predicted = rng.choice([0, 3, 103, 255], (3, 6, 6)), rng.choice([0, 3, 50], (3, 6, 6))
    ours, t, p = (
        score(zip(truth, predicted, strict=True), 104),
        truth[truth != 255],
        predicted[truth != 255],
    )
    assert ours["miou"] == pytest.approx(reference.jaccard_score(t, p, average="macro"))
    assert ours["dice"] == pytest.approx(reference.f1_score(t, p, average="macro"))
    assert ours["precision"] == pytest.approx(reference.precision_score(t, p, average="macro"))
    assert ours["mean_class_accuracy"] == pytest.approx(reference.balanced_accuracy_score(t, p))
    assert ours["pixel_accuracy"] == pytest.approx(reference.accuracy_score(t, p))
    true, given = rng.random((2, 9, 5)) < 0.4
    pooled = scores.multilabel_scores(true, given)
    assert pooled["multilabel_f1"] == pytest.approx(
        reference.f1_score(true, given, average="micro")
    )
    assert pooled["multilabel_iou"] == pytest.approx(
        reference.jaccard_score(true, given, average="micro")
    )


def test_the_kinds_of_miou_by_hand():
    ours = score([([[0, 0, 1, 1]], [[0, 0, 0, 1]]), ([[0, 0, 0, 2]], [[0, 0, 0, 0]])], 10)
    assert ours["miou"] == pytest.approx((5 / 7 + 1 / 2 + 0) / 3)
    assert ours["miou_per_image"] == pytest.approx(((2 / 3 + 1 / 2) / 2 + (3 / 4 + 0) / 2) / 2)
    assert ours["miou_per_image_absent_as_1"] == pytest.approx((2 / 3 + 1 / 2 + 8 + 3 / 4 + 8) / 20)
    assert ours["multilabel_iou"] == 0.5


def test_boundary_iou_of_a_shifted_square_by_hand():
    truth = np.zeros((20, 20), np.uint8)
    truth[5:11, 5:11] = 1
    edges = counts.count_boundaries(truth, np.roll(truth, 1, axis=1), 2)
    # Each outline is 20 pixels, and they share 5 along the top and 5 along the bottom.
    assert (edges.hits[1], edges.union[1]) == (10, 30)


def test_counts_pass_the_limit_of_float32():
    image = np.full((1, 2**24 + 1), 103, np.uint8)
    assert counts.count_pixels(image, image, 104).hits[103] == 2**24 + 1


@given(st.integers(0, 999))
def test_labels_are_the_argmax_of_the_resized_logits(seed):
    rng = np.random.default_rng(seed)
    logits = (rng.normal(size=(5, 5, 8)) + rng.normal(0, 3, 8)).astype("float32")
    resized = np.stack([cv2.resize(logits[..., c], (31, 23)) for c in range(8)], axis=-1)
    assert (labels_at(logits, (23, 31)) == resized.argmax(axis=-1)).all()


def test_the_training_loss_ignores_255():
    from segmentation.models.objectives import pixel_loss

    logits, labels = (
        np.log([[[[0.2, 0.8], [0.5, 0.5], [0.9, 0.1]]]]).astype("float32"),
        np.array([[[1, 0, 255]]]),
    )
    assert float(pixel_loss(labels, logits)) == pytest.approx(-np.log(0.8 * 0.5) / 2)
    assert scores.pixel_loss(logits, labels) == pytest.approx((-np.log(0.8 * 0.5), 2))


def test_the_error_of_a_foods_share_by_hand():
    truth, predicted = np.array([[0, 1, 1, 1, 2]], "u1"), np.array([[1, 1, 1, 2, 2]], "u1")
    counted = [counts.count_pixels(truth, predicted, 4)]
    # The shares are 3/4 and 1/4 in truth, and 3/5 and 2/5 as predicted.
    np.testing.assert_allclose(
        scores.per_class(counted, counted).share_bias, [np.nan, -0.15, 0.15, np.nan]
    )
    assert scores.segmentation_scores(counted, counted)["share_error"] == pytest.approx(0.15)
