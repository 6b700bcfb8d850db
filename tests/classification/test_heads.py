from dataclasses import replace

import numpy as np
import pytest

from data_tools.datasets.manifest import load_manifest
from data_tools.images.decode import read_square
from fridgesnap_ml.classification import metrics
from fridgesnap_ml.classification.linear import lda as linear
from fridgesnap_ml.classification.linear.blend import fit_blend
from fridgesnap_ml.classification.linear.open_set import fit_subspace_score
from fridgesnap_ml.classification.paper import config as paper, early_stopping, keras_head as dense
from fridgesnap_ml.classification.paper.fused_head import FusedHead
from fridgesnap_ml.classification.paper.model import paper_model
from fridgesnap_ml.classification.paper.trial import feature_spec
from fridgesnap_ml.core.features.extract import cached_features
from fridgesnap_ml.core.features.store import Features

SMALL = paper.Trial(hidden_units=48, dropout=0.0)
RNG = np.random.default_rng(0)
FEATURES = Features(RNG.normal(size=(20, 3, 3, 100)).astype("float16"), np.arange(20))
TARGETS = np.arange(20) % 3


def trained_weights(kind, trial):
    head = kind(trial, early_stopping.initial_weights(trial, 900, 3), FEATURES)
    scores = [
        head.train_step(index, TARGETS[index]) for index in np.split(np.arange(20), [8, 16]) * 2
    ]
    return head.get_weights(), scores


@pytest.mark.parametrize(
    ("optimizer", "activation"), list(zip(paper.OPTIMIZERS, paper.ACTIVATIONS * 2, strict=False))
)
def test_the_fused_head_takes_the_same_steps_as_keras(optimizer, activation):
    trial = replace(SMALL, optimizer=optimizer, activation=activation)
    (ours, our_scores), (theirs, their_scores) = (
        trained_weights(kind, trial) for kind in (FusedHead, dense.KerasHead)
    )
    np.testing.assert_allclose(our_scores, their_scores, atol=1e-4)
    for start, a, b in zip(
        early_stopping.initial_weights(trial, 900, 3), ours, theirs, strict=True
    ):
        assert np.linalg.norm(a - b) < 2e-3 * np.linalg.norm(b - start)


@pytest.mark.parametrize(
    ("inputs", "units", "kind"),
    [(8, 16, FusedHead), (9, 16, dense.KerasHead), (8, 17, dense.KerasHead)],
)
def test_a_head_of_any_shape_multiplies_all_its_weights(inputs, units, kind):
    x = np.random.default_rng(1).normal(size=(5, inputs)).astype("float16")
    head = early_stopping.make_head(
        replace(SMALL, hidden_units=units), Features(x, np.arange(5)), 3
    )
    head.train_step(np.arange(5), TARGETS[:5])
    kernel, bias, top, top_bias = head.get_weights()
    expected = np.maximum(x @ kernel + bias, 0) @ top + top_bias
    assert type(head) is kind
    np.testing.assert_allclose(head.logits(np.arange(5)), expected, atol=1e-5)


def test_features_held_on_the_device_train_alike(monkeypatch):
    streamed = trained_weights(dense.KerasHead, SMALL)[1]
    monkeypatch.setattr(dense, "gpu_count", lambda: 1)
    np.testing.assert_allclose(trained_weights(dense.KerasHead, SMALL)[1], streamed, atol=1e-6)


def test_dropout_silences_its_share_and_scales_the_rest():
    def bias_after_a_step(dropout):
        trial = replace(
            SMALL, optimizer="sgd", activation="tanh", hidden_units=2000, dropout=dropout
        )
        weights = early_stopping.initial_weights(trial, 900, 3)
        weights[0][:] = 0  # so that the logits do not depend on the mask
        head = FusedHead(trial, weights, FEATURES)
        head.train_step(np.array([0]), np.array([0]))
        return head.get_weights()[1]

    ratio = bias_after_a_step(0.2) / bias_after_a_step(0.0)
    assert (ratio == 0).mean() == pytest.approx(0.2, abs=0.03)
    np.testing.assert_allclose(ratio[ratio != 0], 1.25, rtol=1e-4)


def test_a_head_from_the_cache_matches_one_trained_through_the_whole_model(tiny, photos):
    manifest, trial = (
        load_manifest(photos),
        replace(SMALL, backbone="tiny", size=32, optimizer="adagrad"),
    )
    features = cached_features(feature_spec(trial), manifest.photos)
    head = early_stopping.make_head(trial, features, 3)
    model = paper_model(trial, early_stopping.initial_weights(trial, 256, 3))
    model.compile({"class_name": "adagrad", "config": {}}, "sparse_categorical_crossentropy")
    pixels = np.array([read_square(photo.path, 32) for photo in manifest.photos], "float32")
    before = model(pixels).numpy()
    for index in np.split(RNG.permutation(45), 3) * 4:
        head.train_step(index, manifest.targets[index])
        model.train_on_batch(pixels[index], manifest.targets[index])
    np.testing.assert_allclose(
        metrics.softmax(head.logits(np.arange(45)), 1), model(pixels), atol=1e-3
    )
    assert np.abs(before - model(pixels)).max() > 0.05


def test_early_stopping_restores_the_best_epoch(photos):
    manifest = load_manifest(photos)
    noise = Features(RNG.normal(size=(45, 52)).astype("float16"), np.arange(45))
    fitted = early_stopping.fit_head(
        replace(SMALL, learning_rate=0.02, patience=3), noise, manifest
    )
    val = manifest.indices("val")
    assert fitted.best_epoch < len(fitted.history) < SMALL.max_epochs
    scores = metrics.split_scores("val", fitted.logits[val], manifest.targets[val])
    assert scores["val_accuracy"] == max(epoch["val_accuracy"] for epoch in fitted.history)
    assert scores["val_loss"] == pytest.approx(
        fitted.history[fitted.best_epoch - 1]["val_loss"], rel=1e-4
    )


def test_the_temperature_undoes_overconfidence():
    logits = RNG.normal(0, 2, (4000, 4))
    targets = (logits + RNG.gumbel(size=logits.shape)).argmax(axis=1)
    assert linear.fit_temperature(3 * logits, targets) == pytest.approx(3, rel=0.06)


def test_the_discriminant_is_scikit_learns(monkeypatch):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    monkeypatch.setattr(linear, "_PRIOR_PHOTOS", 1e-9)
    y = np.arange(300) % 3
    x = (np.eye(3, 6)[y] + RNG.normal(size=(300, 6))) @ RNG.normal(size=(6, 6))
    theirs = LinearDiscriminantAnalysis().fit(x, y).predict_proba(x)
    ours = metrics.softmax(linear.Discriminant(x, y, 3).head(1e-7).logits(x), axis=1)
    np.testing.assert_allclose(ours, theirs, atol=5e-3)


def blobs(count, seed, classes=6):
    y = np.arange(count * classes) % classes
    noise = np.random.default_rng(seed).normal(0, 0.33, (len(y), 40))
    return (np.eye(classes, 40)[y] + noise).astype("f4"), y


@pytest.mark.parametrize("count", [1, 5, 40])
@pytest.mark.parametrize("names", ["right", "meaningless"])
def test_the_blend_is_never_clearly_worse_than_names_or_photos(count, names):
    (x, y), (new, truth), zero = blobs(count, 0), blobs(200, 1), np.zeros(6)
    kernel = (
        np.eye(40, 6) * 9 if names == "right" else np.random.default_rng(2).normal(0, 0.3, (40, 6))
    )
    heads = [
        fit_blend(x, y, np.arange(len(y)), linear.Linear(k, zero)).head
        for k in (kernel, 0 * kernel)
    ]
    both, *alone = (
        (h.logits(new).argmax(1) == truth).mean() for h in (*heads, linear.Linear(kernel, zero))
    )
    assert both > max(alone) - (0.04 if count > 1 else 0.15)


def test_a_class_with_only_a_name_is_found_among_classes_with_many_photos():
    (x, y), (new, truth) = blobs(60, 0), blobs(200, 1)
    names = linear.Linear(np.eye(40, 6) * 9, np.zeros(6))
    head = fit_blend(x[y > 0], y[y > 0], np.arange(300), names).head
    assert (head.logits(new).argmax(1) == truth)[truth == 0].mean() > 0.8


def test_held_out_answers_expose_a_wrong_label():
    truth = np.arange(60) % 3
    x, labels = np.float32(np.eye(3)[truth] + RNG.normal(0, 0.1, (60, 3))), np.r_[1, truth[1:]]
    blend = fit_blend(x, labels, np.arange(60), linear.Linear(np.zeros((3, 3)), np.zeros(3)))
    assert (blend.held_out_logits.argmax(axis=1) == truth).all()


def test_the_gate_without_text_keeps_about_95_percent_and_rejects_other_directions():
    (x, y), new = blobs(150, 0, 4), blobs(500, 1, 4)[0]
    open_set = fit_subspace_score(x, y, np.arange(len(y)), y >= 0)[0]
    assert 0.93 < (open_set.score(new) >= 0).mean() < 0.98
    assert (open_set.score(new + 2.5 * np.eye(40)[20]) >= 0).mean() < 0.05
