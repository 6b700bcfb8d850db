"""The detector's views, targets, decoding and confidence, on cases that are worked by hand."""

import keras
import numpy as np
import pytest
from hypothesis import given, strategies as st
from PIL import Image
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression

from data_tools.formats.shapes import Shape
from fridgesnap_ml.classification.serving.classifier import Guess
from fridgesnap_ml.core.numerics import sigmoid, unit_length
from fridgesnap_ml.core.runtime.litert import LiteRtSession, convert
from fridgesnap_ml.detection.boxes import corners
from fridgesnap_ml.detection.findings import Found
from fridgesnap_ml.detection.training import confidence, loss
from fridgesnap_ml.detection.training.decoding import Peaks, fused, with_boxes
from fridgesnap_ml.detection.training.feed import quarter_turned
from fridgesnap_ml.detection.training.likeness import Examples, Known, Likeness
from fridgesnap_ml.detection.training.views import Window

EGG, HAM = Shape("egg", (0.1, 0.2, 0.4, 0.6)), Shape("ham", (0.6, 0.6, 0.9, 0.8))


def marked_box(pixels):
    return np.divide(Image.fromarray(pixels[..., 0] > 100).getbbox(), len(pixels))


@given(st.integers(0, 500))
def test_a_box_follows_its_food_into_every_view_and_turn(number):
    photo, view = Image.new("RGB", (300, 200)), Window(number)
    photo.paste("white", tuple(np.multiply(EGG.box, photo.size * 2).round().astype(int)))
    pixels = view.pixels(photo, "ab" * 32, 128)
    for shape in view.boxes([EGG], "ab" * 32):
        np.testing.assert_allclose(shape.box, marked_box(pixels), atol=0.02)
        np.testing.assert_allclose(
            quarter_turned(shape).box, marked_box(np.rot90(pixels)), atol=0.02
        )


def perfect_cells(targets):
    centres = np.log(targets[..., [loss.CENTRALITY]].clip(1e-6, 0.999))
    names = 20.0 * (targets[..., [loss.LABEL]] == np.arange(2))
    return np.concatenate(
        [targets[..., :4], centres - np.log1p(-np.exp(centres)), names], -1, dtype=np.float32
    )


def test_each_box_counts_once_in_the_loss_and_an_ignored_one_not_at_all():
    speck = Shape("ham", (0.5, 0.1, 0.501, 0.101))
    unsure = Shape("ham", (0.7, 0, 1, 0.3), difficult=True)
    targets = loss.cell_targets([EGG, HAM, speck, unsure], ["egg", "ham"], 20)[None]
    assert targets[..., loss.SHARE].sum() == pytest.approx(3)
    cells = perfect_cells(targets)
    least = float(loss.cell_loss(targets, cells))
    cells[0, 2, 17, 4] = 9
    assert float(loss.cell_loss(targets, cells)) == pytest.approx(least)
    cells[..., 5:] = 0  # an even guess costs log 2 for each of the 3 boxes, over 3 + 1
    assert float(loss.cell_loss(targets, cells)) - least == pytest.approx(
        np.log(2) * 3 / 4, abs=1e-4
    )


def test_decoding_gives_each_box_once_for_a_batch_of_any_size():
    cells = keras.Input((20, 20, 7))
    peaks = Peaks(cells)
    model = with_boxes(
        cells, peaks.boxes, peaks.names * keras.ops.sigmoid(peaks.logits) * peaks.is_real
    )
    grid = perfect_cells(loss.cell_targets([EGG, HAM], ["egg", "ham"], 20))
    grid[5, 3, 4] = 3  # a second peak on the egg
    for count in (1, 2):
        rows = np.asarray(model(np.stack([grid] * count)))[-1]
        rows = rows[rows[:, 4:].sum(axis=1) > 0.1]
        rows = rows[np.argsort(rows[:, 4:].argmax(axis=1))]
        np.testing.assert_allclose(corners(rows[:, :4]), [EGG.box, HAM.box], atol=1e-3)
        np.testing.assert_allclose(rows[:, 4:], np.eye(2), atol=0.01)


def test_a_detector_of_one_class_compiles_for_litert():
    """Keras takes a sum of two single columns for a bias, which the converter then refuses."""
    grid, values = keras.Input((4, 4, 6)), np.random.default_rng(0).random((1, 4, 4, 6), "f4")
    peaks = Peaks(grid)
    model = with_boxes(grid, peaks.boxes, confidence.Confidence(peaks, grid).scores)
    scores = LiteRtSession(convert(model), 1)(values[0])[:, 4]
    np.testing.assert_allclose(scores, model(values)[0, :, 4], atol=1e-5)
    assert scores.max() > 0.5


def test_an_ensemble_merges_boxes_on_one_object_and_halves_a_lone_one():
    rows = keras.Input((4, 6))
    members = [{"boxes": x[..., :4], "scores": x[..., 4:]} for x in (rows[:, :2], rows[:, 2:])]
    first = [[0.2, 0.2, 0.2, 0.2, 0.9, 0], [0.7, 0.7, 0.2, 0.2, 0, 0.8]]
    second = [[0.2, 0.23, 0.2, 0.2, 0.3, 0.15], [0.5, 0.1, 0.1, 0.1, 0, 0]]
    merged = np.asarray(fused(rows, members)(np.array([first + second])))[0]
    expected = [[0.2, 0.21, 0.2, 0.2, 0.6, 0.075], [0.7, 0.7, 0.2, 0.2, 0, 0.4]]
    np.testing.assert_allclose(merged[merged[:, 4:].any(axis=1)], expected, atol=1e-3)


@pytest.fixture
def scoring():
    """A `Confidence`, and a function from one centre's logit and embedding to its probability."""
    grid = keras.Input((2, 2, 6 + 3))
    layers = confidence.Confidence(Peaks(grid[..., :6]), grid[..., 6:])
    model = keras.Model(grid, layers.scores)

    def probability(logit, embedding=(1, 1, 1)):
        cells = np.tile([0, 0, 1, 1, -30.0, 0, *embedding], (1, 2, 2, 1))
        cells[0, 0, 0, 4] = logit
        return float(model(cells)[0, 0, 0])

    return layers, probability


def test_calibration_on_many_boxes_is_a_logistic_regression(scoring):
    (layers, probability), rng = scoring, np.random.default_rng(0)
    logits = rng.normal(0, 1.5, 4000)
    is_right = rng.random(4000) < sigmoid(0.9 * logits - 0.5)
    usual = sigmoid(confidence.USUAL[0] * logits + confidence.USUAL[1])
    found = [[Found((Guess("egg", 1.0),), EGG.box, chance)] for chance in usual]
    layers.calibrate(found, [[EGG] if right else [] for right in is_right])
    expected = LogisticRegression(C=1e6).fit(logits[:, None], is_right).predict_proba([[-1], [2]])
    assert [probability(-1), probability(2)] == pytest.approx(expected[:, 1], abs=0.01)


def test_likeness_is_the_mahalanobis_distance_to_the_nearest_class():
    rng, labels = np.random.default_rng(0), np.arange(300) % 2
    points = unit_length(
        rng.normal(1, [0.5, 0.1, 0.1, 0.2], (300, 4)) + labels[:, None] * [0, 2, 0, 0]
    )
    means = np.array([points[labels == each].mean(axis=0) for each in (0, 1)])
    covariance = np.cov((points - means[labels]).T, bias=True)
    floor, new = np.trace(covariance) / 4, unit_length(rng.normal(1, 1, (9, 4)))
    expected = cdist(new, means, "mahalanobis", VI=np.linalg.inv(covariance + floor * np.eye(4)))
    found = Likeness.of(points, labels).squared_distances(new) / floor
    np.testing.assert_allclose(found, expected.min(axis=1) ** 2, rtol=1e-5)


def test_a_strange_scene_is_unsure_and_a_strange_box_is_dropped(scoring):
    (layers, probability), rng = scoring, np.random.default_rng(0)
    before, usual = probability(2), unit_length(rng.normal(5, [1, 0.2, 0.2], (2000, 3)))
    examples = Examples(usual, np.zeros(2000, int), np.arange(2000) // 20)
    layers.of_scene.fit(examples)
    assert probability(2, (5, 8, 5)) == pytest.approx(0.4 * before)
    layers.of_box.fit(examples)
    assert probability(2, (6, 5, 5)) == pytest.approx(before, abs=1e-3)
    assert probability(2, (5, 8, 5)) < 1e-3


def test_all_but_a_fiftieth_of_new_embeddings_of_the_same_kinds_are_known():
    rng, rows = np.random.default_rng(0), keras.Input((None, 16))
    known, labels = Known(rows, 3), np.arange(6000) % 2 * 2
    points = unit_length(rng.normal(1, 0.3, (6000, 16)) + np.eye(16)[labels])
    known.fit(Examples(points[:3000], labels[:3000], np.arange(3000) // 10))
    chances, distances = keras.Model(rows, [known.probability, known.distances])(
        points[None, 3000:]
    )
    assert np.mean(chances > 0.5) == pytest.approx(0.98, abs=0.01)
    assert np.mean(np.argmin(distances[0], axis=1) == labels[3000:]) > 0.97
