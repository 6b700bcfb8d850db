"""The paper's future work: pooling, class weights, augmentation, fine-tuning, folds, ensembles."""

import subprocess
import sys
from dataclasses import replace

import keras
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from keras import layers
from scipy.special import softmax
from sklearn.utils.class_weight import compute_class_weight

import fridgesnap_ml as fs
from data_tools.datasets.folds import folds_of
from data_tools.formats.listing import Photo
from data_tools.images.decode import read_photo, read_square
from fridgesnap_ml.classification.paper import early_stopping
from fridgesnap_ml.classification.paper.augment import AugmentedView, rows_in_epoch
from fridgesnap_ml.classification.paper.config import Trial
from fridgesnap_ml.core.backbones.builders import inline
from fridgesnap_ml.core.backbones.cut import last_frozen
from fridgesnap_ml.core.features.store import Features
from fridgesnap_ml.core.runs.folds import mean_with_interval
from fridgesnap_ml.core.training.losses import balanced_weights, describe_loss, on_logits

SMALL = {"backbones": "tiny", "size": 32, "hidden_units": 16, "epochs": 3, "optimizer": "adam"}


def saved_probabilities(run):
    pixels = np.array([read_square(path, run.settings["size"]) for path in run.photos("test")])
    return fs.load_classifier(run.folder).probabilities(pixels)


def scored_probabilities(run):
    return softmax(np.load(run.trial_path(run.table("trials").trial[0], ".npy")), axis=1)


def small_network(classes, size):
    steps = [
        layers.RandomFlip(),
        layers.Rescaling(1 / 64, -2),
        layers.Conv2D(8, 4, 4, activation="relu"),
    ]
    head = [layers.GlobalAveragePooling2D(), layers.Dense(classes, "softmax")]
    return keras.Sequential([keras.Input((size, size, 3)), *steps, *head])


@pytest.fixture(scope="module")
def tuned(tiny, photos, tmp_path_factory):
    options = {"pooling": "max", "augment": True, "fine_tune": True, "class_weights": True}
    with pytest.MonkeyPatch.context() as patch:  # three tiny epochs need a high rate to gain
        rates = "fridgesnap_ml.classification.paper.fine_tuning._LEARNING_RATES"
        patch.setattr(rates, {"convolutional": 0.03})
        out = tmp_path_factory.mktemp("tuned")
        return fs.train(photos, out, "paper-baseline", batch_size=4, **SMALL | options)


def test_the_saved_model_is_the_fine_tuned_one_that_was_scored(tuned, trained, uncompiled):
    np.testing.assert_allclose(saved_probabilities(tuned), scored_probabilities(tuned), atol=0.02)
    row = tuned.table("trials").iloc[0]
    assert (row.pooling, row.augment, row.fine_tune, row.epochs) == ("max", True, True, 6)

    def last(kind, run):
        model = fs.load_classifier(run.folder).keras_model
        return [layer for layer in model.layers if isinstance(layer, kind)][-1].get_weights()

    assert not np.allclose(last(layers.Conv2D, tuned)[0], last(layers.Conv2D, trained)[0])
    np.testing.assert_equal(*(last(layers.BatchNormalization, run) for run in (tuned, trained)))


def test_a_backbone_whose_layers_were_called_before_is_cut_in_its_middle():
    start = keras.Input((8, 8, 4))
    x = start
    for _ in range(8):
        x = layers.Conv2D(4, 1)(x)
    pixels = keras.Input((8, 8, 4))
    (end,) = inline(keras.Model(start, x), [x], pixels)
    assert keras.Model(last_frozen(keras.Model(pixels, end), end), end).count_params() == 6 * 20


def test_views_differ_repeat_and_are_shown_in_turn_only_for_training(photos):
    photo = read_photo(photos / "NA" / "0.png")
    first, again, second = (AugmentedView(n).pixels(photo, "ab", 32) for n in (1, 1, 2))
    assert (first == again).all()
    assert (first != second).mean() > 0.3
    features = Features(np.zeros((9, 1)), np.arange(9))  # 5 photos, and 2 more views of 2 of them
    rows = np.array([rows_in_epoch(np.array([1, 3]), 5, features, epoch) for epoch in range(3)])
    assert [sorted(set(own)) for own in rows.T] == [[0], [1, 5, 7], [2], [3, 6, 8], [4]]


def test_class_weights_are_scikit_learns_and_both_heads_apply_them_alike():
    targets = np.array([0, 0, 0, 0, 0, 1, 2, 2])
    weights = balanced_weights(np.bincount(targets))
    expected = compute_class_weight("balanced", classes=np.arange(3), y=targets)
    np.testing.assert_allclose(weights, expected, rtol=1e-6)
    features = Features(np.random.default_rng(0).random((8, 64)).astype("f2"), np.arange(8))
    trial = Trial(optimizer="sgd", dropout=0, hidden_units=16, learning_rate=0.1)
    heads = [early_stopping.make_head(trial, features, 3, in_keras) for in_keras in (False, True)]
    for head in heads:
        head.train_step(np.arange(8), targets, weights[targets])
    np.testing.assert_allclose(*(head.get_weights()[0] for head in heads), atol=1e-6)


@pytest.mark.parametrize(
    "loss",
    [
        "categorical_crossentropy",
        keras.losses.SparseCategoricalCrossentropy(),
        keras.losses.CategoricalCrossentropy(from_logits=True),
        lambda labels, outputs: keras.losses.sparse_categorical_crossentropy(labels, outputs * 1),
    ],
)
def test_a_keras_loss_gets_the_labels_and_outputs_that_it_expects(loss):
    logits = np.log(np.array([[2, 6], [4, 4]], "float32"))
    # A value for each photo, which class weights need.
    values = on_logits(loss, (2,), ends_in_softmax=True)(np.array([1, 0]), logits)
    np.testing.assert_allclose(values, -np.log([0.75, 0.5]), rtol=1e-5)


def test_a_loss_is_known_by_its_settings():
    def scaled(factor):
        return lambda labels, logits: factor * logits

    focal = keras.losses.CategoricalFocalCrossentropy
    losses = [focal(), focal(), focal(gamma=3), scaled(1), scaled(1), scaled(2)]
    assert len(set(map(describe_loss, losses))) == 4


@given(st.lists(st.integers(0, 19), min_size=40, max_size=80), st.integers(2, 4))
def test_each_photo_is_tested_once_and_with_its_group(groups, count):
    photos = [Photo(None, "", "", group=group) for group in [*groups, *range(20)]]
    strata = [photo.group % 2 for photo in photos]
    folds = [fold.as_test(photos, strata, 0) for fold in folds_of(count)]
    assert (np.sum([[p.split == "test" for p in fold] for fold in folds], axis=0) == 1).all()
    assert all(len({(p.group, p.split) for p in fold}) == 20 for fold in folds)


def test_the_interval_over_folds_by_hand():
    # The variance is 1e-4, the correction 1/3 + 1/2, and Student's t is 4.303 for two degrees.
    reach = 4.303 * (1e-4 * 5 / 6) ** 0.5
    expected = (0.8, 0.8 - reach, 0.8 + reach)
    scores = np.array([0.79, 0.8, 0.81])
    interval = mean_with_interval(scores, scores - 0.01, scores + 0.01)
    assert interval == pytest.approx(expected, abs=1e-4)
    # Four folds that agree have half the reach of one.
    assert mean_with_interval([0.8] * 4, [0.6] * 4, [0.9] * 4) == pytest.approx((0.8, 0.7, 0.85))


def test_cross_validation_reports_the_mean_of_its_folds(tiny, photos, tmp_path, command):
    options = ["--backbones", "tiny", "--size", "48", "--folds", "2"]
    status, out, _ = command("fridgesnap_ml.train", "--data", photos, "--out", tmp_path, *options)
    tested = pd.concat(fs.Run(tmp_path / "folds" / n).table("predictions") for n in "12")
    assert (status, len(tested), tested.path.nunique()) == (0, 45, 45)
    mean = fs.Run(tmp_path).table("folds").test_accuracy.iloc[-1]
    assert mean == pytest.approx((tested.label == tested.predicted).mean(), abs=0.01)
    assert f"mean accuracy is {mean:.3f}" in out


def test_an_ensemble_averages_on_photos_that_no_member_saw(tuned, trained, tmp_path, uncompiled):
    run = fs.ensemble([trained, tuned.folder], tmp_path / "both")
    assert run.photos("test") == trained.photos("test")
    expected = (saved_probabilities(trained) + saved_probabilities(tuned)) / 2
    np.testing.assert_allclose(scored_probabilities(run), expected, atol=0.05)
    assert run.table("members").test_accuracy[0] == trained.table("trials").test_accuracy[0]
    classifier = fs.load_classifier(run.folder)
    assert classifier.explain(run.photos("test")[0]).coarse_map.max() == 1
    assert fs.export(run.model_path, tmp_path / "phone").scores["agreement"] == 1


def test_an_own_network_is_a_row_of_table_4(tiny, photos, tmp_path, monkeypatch, uncompiled):
    monkeypatch.chdir(tmp_path)
    grid = fs.Grid("tiny", "adam", 32, 0.5, "relu", 2, single_run=True, hidden_units=16)
    run = fs.sweep(
        photos, grid=replace(grid, poolings=("flatten", "avg")), own={"mine": small_network}
    )
    assert list(run.table("table3").query("factor == 'pooling'").value) == ["flatten", "avg"]
    (own,) = map(fs.Run, run.folder.glob("own/mine-*"))
    assert own.photos("test") == run.photos("test")
    np.testing.assert_allclose(saved_probabilities(own), scored_probabilities(own), atol=1e-4)
    table = run.table("table4").set_index("model")
    assert table.test_loss["mine"] == own.table("trials").test_loss[0]


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"fine_tune": True}, "fine_tune= does not apply to best; it is for paper-baseline"),
        ({"pooling": "avg"}, "pooling= does not apply to best"),
        ({"dropout": 0.0}, "dropout= does not apply to best"),
        (
            {"recipe": small_network, "hidden_units": 8},
            "hidden_units= does not apply to small_network",
        ),
        ({"recipe": lambda: None}, r"build\(classes, size\)"),
        ({"folds": 1}, "2 to 20 folds"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(options, remedy, photos, tmp_path):
    with pytest.raises(fs.InputError, match=remedy):
        fs.train(photos, tmp_path, **options)


def test_both_tasks_train_on_jax(photos, tmp_path, monkeypatch):
    script = """
import sys, keras, numpy as np, fridgesnap_ml as fs, segmentation
from concurrent.futures import ThreadPoolExecutor
from keras import layers

def network(classes, size):
    return keras.Sequential([keras.Input((size, size, 3)), layers.Rescaling(1 / 64, -2),
                             layers.Conv2D(classes, 4, 4)])

keras.utils.set_random_seed(0)
fs.register_backbone("mine", network(16, 32))
run = fs.train(sys.argv[1], "a", "paper-extended", backbones="mine", size=32, epochs=3,
               hidden_units=16, learning_rate=0.03)
masks = segmentation.train("sample", "b", network, size=32, epochs=2, limit=20, loss="focal")
history = masks.records()[0].history
segmenter = segmentation.load_segmenter(masks.folder)
list(ThreadPoolExecutor(4).map(segmenter.logits, np.zeros((40, 32, 32, 3), "uint8")))
print(keras.config.backend(), run.table("trials").train_accuracy[0] > 0.8,
      history[1]["train_loss"] < history[0]["train_loss"])
"""
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    command = [sys.executable, "-c", script, str(photos)]
    result = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True)
    assert result.stdout == "jax True True\n", result.stderr[-3000:]
