"""What a thesis needs: any optimiser or activation, one-hot labels, seeds, and tables to print."""

import ast
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
from keras import layers
from sklearn.metrics import confusion_matrix

import data_tools
import fridgesnap_ml as fs
import segmentation
from fridgesnap_ml.core.runs.intervals import paired_gain
from fridgesnap_ml.core.training.losses import on_logits

HEAD = {"backbones": "tiny", "size": 32, "epochs": 3, "hidden_units": 16}


def linear(classes, size):
    steps = [layers.Rescaling(1 / 255), layers.Conv2D(4, 4, 4), layers.Flatten()]
    return keras.Sequential([keras.Input((size, size, 3)), *steps, layers.Dense(classes)])


def optimizers_of(train):
    """The class and the rate of the optimiser in each epoch."""
    seen = []
    note = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: seen.append(
            (
                type(note.model.optimizer).__name__,
                round(float(note.model.optimizer.learning_rate), 6),
            )
        )
    )
    return train([note]), set(seen)


def test_a_sweep_shows_the_rate_that_an_optimiser_object_has(tiny, photos, tmp_path):
    optimizers = ["sgd", keras.optimizers.Lion(0.02)]
    grid = fs.Grid("tiny", optimizers, 32, 0.5, "relu", 1, single_run=True, hidden_units=8)
    trials = fs.sweep(photos, tmp_path, grid).table("trials")
    assert set(zip(trials.optimizer == "sgd", trials.learning_rate, strict=True)) >= {
        (True, 0.001),
        (False, 0.02),
    }


@pytest.mark.parametrize(
    ("optimizer", "expected"),
    [("AdamW", ("AdamW", 0.001)), (keras.optimizers.Lion(0.02), ("Lion", 0.02))],
    ids=["name", "object"],
)
def test_the_head_takes_any_optimiser(optimizer, expected, tiny, photos, tmp_path):
    def train(callbacks, **more):
        settings = HEAD | {"optimizer": optimizer, "callbacks": callbacks} | more
        return fs.train(photos, tmp_path, "paper-baseline", **settings)

    run, seen = optimizers_of(train)
    assert seen == {expected}
    assert run.table("trials").learning_rate[0] == expected[1]
    with pytest.raises(fs.InputError, match="other settings"):
        train([], optimizer=keras.optimizers.Lion(0.02, beta_1=0.5))


@pytest.mark.parametrize(
    "activation", ["elu", layers.PReLU(), keras.activations.mish], ids=["name", "layer", "function"]
)
def test_the_saved_head_has_the_activation_that_was_trained(
    activation, tiny, photos, tmp_path, uncompiled
):
    settings = HEAD | {"activation": activation, "learning_rate": 0.01}
    run = fs.train(photos, tmp_path, "paper-baseline", **settings)
    model, row = fs.load_classifier(run.folder), run.table("predictions").iloc[0]
    assert model.predict(photos / row.path).probability == pytest.approx(row.probability, abs=0.01)
    assert np.any(model.keras_model.get_layer("hidden_activation")(-np.ones((1, 16), "f4")))


def test_unknown_names_are_refused_in_one_line(photos, tmp_path):
    for name in ("optimizer", "activation"):
        with pytest.raises(fs.InputError, match=f"unknown {name} 'nonsense'"):
            fs.train(photos, tmp_path, "paper-baseline", **{name: "nonsense"})


@pytest.mark.parametrize("package", [fs, segmentation], ids=["classifier", "segmenter"])
def test_a_compiled_in_optimiser_is_the_one_that_trains(package, photos, tmp_path, uncompiled):
    def build(classes, size):
        model = linear(classes, size)
        if package is segmentation:
            model = keras.Sequential([keras.Input((size, size, 3)), layers.Conv2D(classes, 1)])
        model.compile(keras.optimizers.SGD(0.003), keras.losses.CategoricalHinge())
        return model

    data, limit = (photos, {}) if package is fs else ("sample", {"limit": 10})
    run, seen = optimizers_of(
        lambda x: package.train(data, tmp_path, build, size=32, epochs=2, callbacks=x, **limit)
    )
    assert seen == {("SGD", 0.003)}
    assert run.settings["loss"].startswith("CategoricalHinge")


def test_one_hot_labels_go_in_and_come_out(photos):
    dataset = fs.load_dataset(photos)
    images, labels = dataset.arrays("train", 32)
    hot = dataset.arrays("train", 32, one_hot=True)[1]
    np.testing.assert_array_equal(hot, keras.utils.to_categorical(labels))
    assert next(iter(dataset.tf_dataset("val", 32, 4, one_hot=True)))[1].shape == (4, 3)
    again = fs.load_dataset((images, hot), classes=dataset.classes)
    assert list(again.table.label) == [dataset.classes[at] for at in labels]

    masks = segmentation.load_dataset("sample", limit=12)
    (images, hot), plain = masks.arrays("train", 64, one_hot=True), masks.arrays("train", 64)[1]
    back = segmentation.load_dataset((images, hot), classes=masks.classes).checked
    np.testing.assert_array_equal([pair.labels() for pair in back.pairs], plain)


def test_a_loss_that_is_written_for_one_hot_labels_gets_them():
    def by_hand(truth, probabilities):
        return -keras.ops.sum(truth * keras.ops.log(probabilities), axis=-1)

    value = on_logits(by_hand, (3,), True)(np.array([1.0]), np.log(np.float32([[0.2, 0.5, 0.3]])))
    assert float(value[0]) == pytest.approx(np.log(2))


def test_the_history_and_the_confusion_matrix_are_tables(photos, tmp_path, uncompiled):
    run = fs.train(photos, tmp_path / "a", linear, size=32, epochs=2)
    predictions, table = run.table("predictions"), run.table("confusion").set_index("class")
    assert list(table) == list(table.index) == run.data.classes
    expected = confusion_matrix(predictions.label, predictions.predicted, labels=list(table))
    np.testing.assert_array_equal(table, expected)
    losses = [epoch["val_loss"] for epoch in run.records()[0].history]
    assert list(run.table("history").val_loss) == pytest.approx(losses, rel=1e-5)

    run = segmentation.train("sample", tmp_path / "b", "fcn", size=32, epochs=2, limit=10)
    pixels = run.table("confusion").set_index("class").sum(axis=1)
    assert list(pixels) == list(run.table("per_class").pixels)
    assert list(run.table("history").epoch) == [1, 2]


def test_the_ablation_averages_over_seeds(tmp_path, monkeypatch, tiny, uncompiled):
    from dataclasses import replace

    from segmentation import config

    monkeypatch.setattr(config, "TABLE_4", (config.FCN,))
    monkeypatch.setattr(config, "TABLE_5", (replace(config.MULTILABEL, backbone="tiny"),))
    monkeypatch.setattr("segmentation.reports.page._FIGURES", {})

    def mine(classes, size):
        return keras.Sequential([keras.Input((size, size, 3)), layers.Conv2D(classes, 1)])

    settings = {"size": 32, "epochs": 1, "limit": 12, "own": {"mine": mine}}
    run = segmentation.ablation("sample", tmp_path, seeds=[3, 4], **settings)
    first, second = (fs.Run(*x.glob("own/mine-*")) for x in (tmp_path, tmp_path / "seeds/4"))
    scores = [each.table("trials").test_miou[0] for each in (first, second)]
    row = run.table("table4").set_index("model").loc["mine"]
    assert scores[0] != scores[1] and first.photos("test") == second.photos("test")
    expected = np.mean(scores), np.std(scores, ddof=1), 2
    assert (row.miou, row.miou_sd, row.seeds) == pytest.approx(expected, rel=1e-3)
    paired = fs.compare(*(each.trial_path("mine", ".keras") for each in (first, second))).scores
    assert paired["gain"] == pytest.approx(scores[1] - scores[0], abs=1e-4)


def test_the_paired_interval_is_students_for_a_mean():
    from scipy.stats import ttest_1samp

    gaps = np.random.default_rng(0).normal(0.1, 0.3, 25)
    gain, _, high = paired_gain(lambda at: gaps[at].mean(), 25)
    students = ttest_1samp(gaps, 0).confidence_interval().high - gain
    assert high - gain == pytest.approx(np.hypot(students, 3 / 26))


def test_a_wide_or_long_table_is_split_and_loses_nothing():
    table = pd.DataFrame(np.arange(50 * 17).reshape(50, 17) + 0.5).add_prefix("some_score_")
    table.insert(0, "model", [f"m{at}" for at in range(50)])
    parts = fs.to_latex(table).split("\\medskip")
    rows = [line for part in parts for line in part.splitlines() if line.startswith("m7 ")]
    assert len(parts) == 2 * len(rows) > 2
    assert sum(row.count("&") for row in rows) == 17
    assert max(part.count("\n") for part in parts) < 50


def test_the_installed_command_runs_the_same_commands(photos):
    def fridgesnap(*words):
        program = Path(sys.executable).with_name("fridgesnap")
        return subprocess.run([program, *words], capture_output=True, text=True)

    assert "fridgesnap segmentation train" in fridgesnap("--help").stdout
    assert (
        "usage: fridgesnap segmentation train" in fridgesnap("segmentation", "train", "-h").stdout
    )
    assert "(all)" in fridgesnap("audit", photos, "--quick").stdout
    assert (fridgesnap("trian").returncode, fridgesnap("--version").stdout) == (
        2,
        f"{fs.__version__}\n",
    )


@pytest.mark.parametrize("package", [data_tools, fs, segmentation], ids=lambda x: x.__name__)
def test_editors_see_the_names_that_a_package_has(package):
    stub = ast.parse(Path(package.__file__).with_suffix(".pyi").read_text())
    imports = [node for node in stub.body if isinstance(node, ast.ImportFrom)]
    homes = {alias.name: node.module for node in imports for alias in node.names}
    assert sorted(homes) == package.__all__
    for name, module in homes.items():
        assert getattr(package, name) is getattr(sys.modules[module], name)
