import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from data_tools.datasets.mask_set import load_masks
from data_tools.datasets.sample import mixed_plates
from data_tools.images.masks import resize_labels
from data_tools.support.errors import InputError
from fridgesnap_ml.core.training import loop, precision
from segmentation import config, evaluate, load_segmenter, train
from segmentation.metrics.scores import pixel_loss
from segmentation.models.feeds import TokenFeed
from segmentation.training import stages

SMALL = {"size": 32, "epochs": 3, "limit": 30}


@pytest.fixture(scope="module")
def best(shallow, tmp_path_factory):
    return train("sample", tmp_path_factory.mktemp("best"), size=84, epochs=6, limit=50)


def test_the_default_learns_and_its_masks_score_like_the_model(best, tmp_path, command):
    photos = [pair.photo.path for pair in load_masks("sample", 50).part("test")]
    assert command("segmentation.predict", best.model_path, *photos, "--out", tmp_path)[0] == 0
    recorded = best.table("scores").miou[0]
    assert recorded > 0.3
    assert "generated" in best.report_path.read_text()
    for model in (best.model_path, tmp_path):
        out = command("segmentation.evaluate", model, "--data", "sample", "--limit", 50, "--json")[
            1
        ]
        assert json.loads(out)["miou"] == pytest.approx(recorded, abs=1e-4)
    shares = pd.read_csv(tmp_path / "shares.csv")
    assert (len(shares), (shares.pixels == 0).any()) == (6 * len(photos), True)
    np.testing.assert_allclose(shares.share_of_photo, shares.pixels / 160**2, atol=1e-5)
    np.testing.assert_allclose(shares.groupby("path").share.sum(), 1, atol=1e-4)


def test_the_saved_default_computes_what_its_decoder_was_fitted_on(best, empty_cache):
    photo = load_masks("sample", 50).part("test")[0]
    segmenter, pixels = load_segmenter(best.model_path), np.float32([photo.pixels(84)])
    logits, tokens = segmenter.engine.with_features(pixels)
    np.testing.assert_array_equal(tokens, TokenFeed([photo], 84, 7, False).load([0], None)[0][0])
    in_float32 = np.asarray(segmenter.engine.graph(pixels))
    assert (logits.argmax(-1) == in_float32.argmax(-1)).mean() > 0.97


def test_the_true_masks_score_one():
    scores = evaluate(mixed_plates() / "masks", "sample", limit=20).scores
    assert (scores["miou"], scores["boundary_iou"]) == (1, 1)


def test_masks_have_the_upright_size_and_their_own_names(best, tmp_path, command):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (300, 200)).save(tmp_path / "a.jpg", exif=exif)
    shutil.copy(mixed_plates() / "images/plate-000.png", tmp_path / "a.png")
    paths = tmp_path / "a.jpg", tmp_path / "a.png"
    command("segmentation.predict", best.model_path, *paths, "--out", tmp_path / "out")
    assert [Image.open(tmp_path / f"out/masks/{stem}.png").size for stem in ("a", "a-2")] == [
        (200, 300),
        (160, 160),
    ]
    status, out, _ = command(
        "segmentation.explain",
        best.model_path,
        paths[1],
        "--out",
        tmp_path / "cam",
        "--label",
        "peas",
    )
    assert (status, ": peas " in out) == (0, True)
    assert "is a segmenter model" in command("fridgesnap_ml.detect", best.model_path, paths[0])[2]


def test_a_killed_run_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    unbroken, lines = train("sample", tmp_path / "a", "fcn", **SMALL), []

    def stop_once(line):
        lines.append(line)
        if len(lines) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "say", stop_once)
    with pytest.raises(KeyboardInterrupt):
        train("sample", tmp_path / "b", "fcn", **SMALL)
    resumed = train("sample", tmp_path / "b", "fcn", **SMALL)
    assert len(lines) == 3
    losses = [
        [epoch["val_loss"] for epoch in run.records()[0].history] for run in (unbroken, resumed)
    ]
    np.testing.assert_allclose(*losses, rtol=1e-4)


def test_mixed_precision_training_saves_float32(tmp_path, monkeypatch):
    for module in (stages, precision):
        monkeypatch.setattr(module, "gpu_count", lambda: 1)
    watcher = stages.keras.callbacks.Callback()
    run = train("sample", tmp_path, "fcn", **SMALL, augment=True, callbacks=[watcher])
    assert watcher.model.get_layer("conv2").compute_dtype == "float16"
    assert isinstance(watcher.model.optimizer, stages.keras.optimizers.LossScaleOptimizer)
    history = run.records()[0].history
    assert history[-1]["val_loss"] < history[0]["val_loss"]
    model = stages.keras.saving.load_model(run.model_path)
    assert {layer.compute_dtype for layer in model.layers} == {"float32"}


def test_two_devices_learn_what_one_does(tmp_path):
    script = f"""
import fridgesnap_ml, tensorflow as tf
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2)
from segmentation import train
from segmentation.training import stages
from segmentation import config
from data_tools.support.errors import InputError
two = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
for name, strategy in [("one", tf.distribute.get_strategy()), ("two", two)]:
    stages.local_strategy = lambda: strategy
    run = train("sample", {str(tmp_path)!r} + "/" + name, "fcn", **{SMALL})
    last = run.records()[0].history[-1]
    print(last["val_loss"], last["train_loss"])
"""
    one, two = np.loadtxt(subprocess.check_output([sys.executable, "-c", script]).splitlines())
    assert two == pytest.approx(one, rel=0.05)
    assert two[0] < np.log(7) - 0.3


def test_predicted_masks_never_replace_or_join_drawn_ones(best, tmp_path, command):
    trays = shutil.copytree(mixed_plates(), tmp_path / "trays")
    drawn = {path: path.read_bytes() for path in trays.glob("masks/*")}
    shutil.copy(trays / "images/plate-000.png", tmp_path / "new.png")
    for photos in (trays / "images", tmp_path / "new.png"):
        assert command("segmentation.predict", best.model_path, photos, "--out", trays)[0] == 1
    assert drawn == {path: path.read_bytes() for path in trays.glob("masks/*")}


def test_evaluate_leaves_out_what_the_model_learnt(best, tmp_path):
    model = shutil.copy(best.model_path, tmp_path)
    learnt = set(best.table("split").query("split != 'test'").path)
    test = {pair.photo.name for pair in load_masks("sample", seed=3).part("test")}
    scores = evaluate(model, "sample", split_seed=3).scores
    assert scores["learnt_photos_left_out"] == len(learnt & test) > 0
    again = evaluate(model, best.folder / "split.csv").scores["miou"]
    assert again == pytest.approx(best.table("scores").miou[0], abs=1e-4)


def test_a_cold_cache_trains_the_same_model_as_a_warm_one(shallow, tmp_path, empty_cache):
    cold, warm = (train("sample", tmp_path / name, size=42, epochs=1, limit=10) for name in "ab")
    assert cold.records()[0].results["val_loss"] == pytest.approx(
        warm.records()[0].results["val_loss"], rel=1e-5
    )


def test_a_run_does_not_go_on_under_a_changed_recipe(tmp_path, monkeypatch):
    def stop(line):
        raise KeyboardInterrupt

    monkeypatch.setattr(loop, "say", stop)
    with pytest.raises(KeyboardInterrupt):
        train("sample", tmp_path, "fcn", **SMALL)
    monkeypatch.setitem(config.RECIPES, "fcn", replace(config.FCN, batch_size=4))
    with pytest.raises(InputError, match="another recipe"):
        train("sample", tmp_path, "fcn", **SMALL)


@pytest.mark.parametrize("format", ["litert", "onnx"])
def test_an_exported_segmenter_draws_the_same_masks(best, tmp_path, command, format):
    assert (
        command("segmentation.export", best.model_path, "--out", tmp_path, "--format", format)[0]
        == 0
    )
    scores = evaluate(tmp_path, best.folder / "split.csv").scores
    assert scores["miou"] == pytest.approx(best.table("scores").miou[0], abs=0.02)


@pytest.mark.parametrize(("fewest_validating", "kept"), [(1, 0), (20, -1)])
def test_too_few_validation_photos_do_not_choose_the_epoch(
    fewest_validating, kept, tmp_path, monkeypatch, uncompiled
):
    falling = iter([0.9, 0.5, 0.1])
    monkeypatch.setattr("segmentation.metrics.scores.mean_iou", lambda _: next(falling, 0.0))
    recipe = replace(config.FCN, fewest_validating=fewest_validating)
    monkeypatch.setitem(config.RECIPES, "fcn", recipe)
    run = train("sample", tmp_path, "fcn", **SMALL)
    (record,), saved = run.records(), load_segmenter(run.model_path)
    val = load_masks(tmp_path / "split.csv").part("val")
    losses = [
        pixel_loss(saved.logits(pair.pixels(32)), resize_labels(pair.labels(), 32)) for pair in val
    ]
    total, pixels = np.sum(losses, axis=0)
    assert record.results["val_loss"] == record.history[kept]["val_loss"]
    assert total / pixels == pytest.approx(record.results["val_loss"], rel=1e-4)
