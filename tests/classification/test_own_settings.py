"""Users' own backbones, settings and callbacks."""

import importlib

import keras
import numpy as np
import pandas as pd
import pytest
from keras import layers

import segmentation as segmenting
from data_tools.images.decode import read_photo, read_square
from data_tools.support.errors import InputError
from fridgesnap_ml import Grid, export, load_classifier, register_backbone, sweep, train
from fridgesnap_ml.core.backbones import builders, registry
from fridgesnap_ml.core.backbones.attach import preprocess
from fridgesnap_ml.core.backbones.spec import Preprocessing
from fridgesnap_ml.core.features.extract import feature_model
from fridgesnap_ml.core.features.store import FeatureSpec, FeatureStore
from fridgesnap_ml.core.runs.folder import Run

PIXELS = np.random.default_rng(0).uniform(0, 255, (1, 32, 32, 3)).astype("float32")
PAPER = {"recipe": "paper-baseline", "backbones": "tiny", "size": 32}


@pytest.fixture(autouse=True)
def nothing_registered(monkeypatch):
    monkeypatch.setattr(registry, "REGISTERED", {})


def encoder(ending=(), seed=0):
    keras.utils.set_random_seed(seed)
    body = [layers.Conv2D(8, 4, 4, activation="relu"), layers.Conv2D(16, 2, 2)]
    return keras.Sequential([keras.Input((32, 32, 3)), *body, *ending])


@pytest.mark.parametrize("module", ["convnext", "densenet", "efficientnet_v2", "nasnet", "vgg19"])
def test_preprocessing_is_read_from_the_function(module):
    function = getattr(keras.applications, module).preprocess_input
    ours = preprocess(PIXELS, Preprocessing.like(function))
    np.testing.assert_allclose(ours, function(PIXELS.copy()), atol=1e-3)


@pytest.mark.parametrize(
    "ending",
    [lambda: [], lambda: [layers.Flatten(), layers.Dense(5)], lambda: [layers.Reshape((16, 16))]],
    ids=["map", "vector", "tokens"],
)
def test_a_registered_model_computes_what_it_does_alone(ending):
    model = encoder(ending())
    register_backbone("mine", model, "unit")
    pooled = feature_model(FeatureSpec(registry.get_backbone("mine"), 32, pooled=True))(PIXELS)
    own = np.reshape(model(PIXELS / 255), (-1, pooled.shape[-1])).mean(axis=0)
    np.testing.assert_allclose(pooled[0], own, atol=1e-5)
    assert all(layer.trainable for layer in model.layers)


@pytest.mark.parametrize("recipe", ["best", "paper-baseline"])
@pytest.mark.parametrize(
    ("ending", "width"),
    [
        (lambda: [layers.GlobalMaxPooling2D(keepdims=True)], 16),
        (lambda: [layers.GlobalAveragePooling2D(), layers.Dense(5)], 5),
    ],
    ids=["keepdims", "dense"],
)
def test_every_head_reads_a_registered_models_own_output(ending, width, recipe, photos, tmp_path):
    register_backbone("mine", encoder(ending()), "unit")
    options = {"epochs": 2, "hidden_units": 16} if recipe != "best" else {}
    run = train(photos, tmp_path, recipe, backbones="mine", size=32, **options)
    model, row = keras.saving.load_model(run.model_path), run.table("predictions").iloc[0]
    assert model.get_layer("logits" if recipe == "best" else "hidden").kernel.shape[0] == width
    answer = model(np.float32([read_square(photos / row.path, 32)]))
    assert np.max(answer) == pytest.approx(row.probability, abs=0.01)


def test_a_callback_may_lower_a_scheduled_learning_rate(tmp_path):
    weights = []
    note = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda n, logs: weights.append(note.model.get_weights()[-1])
    )
    lower = keras.callbacks.ReduceLROnPlateau("val_loss", 1e-6, patience=1, min_delta=99)
    segmenting.train(
        "sample", tmp_path, "fcn", size=32, epochs=4, limit=10, callbacks=[note, lower]
    )
    steps = np.abs(np.diff(weights, axis=0)).max(axis=1)
    assert steps[0] > 1e-4 > 1e-7 > steps[1]


def test_the_cache_and_the_run_follow_a_registered_models_weights(photos, tmp_path):
    def folder(model):
        register_backbone("mine", model)
        return FeatureStore(FeatureSpec(registry.get_backbone("mine"), 32)).folder

    assert folder(encoder(seed=1)) != folder(encoder()) == folder(encoder())
    train(photos, tmp_path, backbones="mine", size=32)
    register_backbone("mine", encoder(seed=1))
    with pytest.raises(InputError, match="weights is"):
        train(photos, tmp_path, backbones="mine", size=32)


@pytest.mark.parametrize("name", ["mine", "keras:MobileNetV3Small"])
def test_own_backbones_sweep_explain_and_export(name, photos, tmp_path, monkeypatch):
    def without_a_download(architecture, size, weights, real=builders.application):
        keras.utils.set_random_seed(0)
        return real(architecture, size, None)

    monkeypatch.setattr(builders, "application", without_a_download)
    register_backbone("mine", encoder(), "signed")
    run = sweep(
        photos,
        tmp_path / "run",
        Grid(name, "adam", 32, 0.5, "relu", 2, single_run=True, hidden_units=16),
    )
    classifier, row = load_classifier(run.model_path), run.table("predictions").iloc[0]
    guess = classifier.explain(read_photo(photos / row.path))
    heat = guess.coarse_map
    assert (list(run.table("table2").backbone), heat.shape) == ([name], (32, 32))
    assert guess.probability == pytest.approx(row.probability, abs=0.01)
    assert export(run.model_path, tmp_path / "phone").scores["probability_moved"] < 1e-4


def test_the_sweep_varies_the_settings_that_the_paper_fixes(tiny, photos, tmp_path, command):
    flags = "--backbones tiny --optimizers adam --sizes 32 --dropouts 0.5 --activations relu"
    flags += " --epochs 2 --learning-rate 0.01 0.1 --batch-size 4 --hidden-units 16,32 --patience 1"
    assert (
        command("fridgesnap_ml.sweep", "--data", photos, "--out", tmp_path, *flags.split())[0] == 0
    )
    trials, table = Run(tmp_path).table("trials"), Run(tmp_path).table("table3")
    assert list(table.factor[4:]) == ["learning_rate"] * 2 + ["hidden_units"] * 2
    assert [set(trials[name]) for name in ("learning_rate", "batch_size", "patience")] == [
        {0.01, 0.1},
        {4},
        {1},
    ]
    assert set(trials.hidden_units) == {16, 32}
    assert trials.train_loss.nunique() == len(trials)


def test_a_setting_that_a_recipe_lacks_is_refused(photos, tmp_path):
    with pytest.raises(InputError, match="no learning rate unless it is distilled"):
        train(photos, tmp_path, learning_rate=0.1)


def test_callbacks_see_each_epoch_and_can_stop_every_trial(tiny, photos, tmp_path):
    seen = []
    note = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda n, logs: seen.append(logs["val_loss"])
    )
    stop = keras.callbacks.EarlyStopping("loss", min_delta=99, patience=2)
    grid = Grid("tiny", "adam", 32, 0.5, "relu", 9, single_run=True)
    run = sweep(photos, tmp_path, grid, callbacks=[note, stop])
    assert list(run.table("trials").epochs) == [3, 3]
    assert seen == [epoch["val_loss"] for record in run.records() for epoch in record.history]


def test_tensorboard_gets_a_segmenters_scores(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    steps = []
    count = keras.callbacks.LambdaCallback(on_train_batch_end=lambda n, logs: steps.append(n))
    settings = {"size": 32, "epochs": 2, "limit": 10, "batch_size": 4, "learning_rate": 0.01}
    run = segmenting.train(
        "sample", tmp_path, "fcn", **settings, callbacks=[count], tensorboard=True
    )
    events = EventAccumulator(str(tmp_path / "tensorboard/fcn")).Reload().Tensors("val_loss")
    logged = [make_ndarray(event.tensor_proto) for event in events]
    np.testing.assert_allclose(logged, [e["val_loss"] for e in run.records()[0].history], rtol=1e-6)
    assert (steps, run.table("trials").learning_rate[0]) == ([0, 1, 0, 1], 0.01)


@pytest.mark.parametrize("options", [PAPER | {"epochs": 2}, {"backbones": "tiny", "size": 32}])
def test_mlflows_own_callback_logs_to_a_local_folder(tiny, photos, tmp_path, monkeypatch, options):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    import mlflow

    mlflow.set_tracking_uri((tmp_path / "mlruns").as_uri())
    with mlflow.start_run() as tracked:
        callbacks = [mlflow.keras.MlflowCallback()]
        run = train(photos, tmp_path / "run", **options, callbacks=callbacks)
    logged = mlflow.MlflowClient().get_metric_history(tracked.info.run_id, "val_accuracy")
    assert max(m.value for m in logged) == pytest.approx(
        run.table("trials").val_accuracy[0], abs=1e-5
    )


def test_predict_writes_a_row_for_each_photo(trained, photos, tmp_path, command):
    (tmp_path / "bad.jpg").touch()
    paths, sheet = [tmp_path / "bad.jpg", photos / "=1+1/0.png"], tmp_path / "labels.csv"
    for _ in range(2):
        assert (
            command("fridgesnap_ml.predict", trained.folder, *paths, "--csv", sheet, "--top", 2)[0]
            == 1
        )
    table = pd.read_csv(sheet, keep_default_na=False)
    expected = load_classifier(trained.folder).probabilities(read_square(paths[1], 48)[None])[0]
    assert (list(table.problem), "label_3" in table) == (["empty file", ""], False)
    assert table.label[1] == "'=1+1"
    assert float(table.probability_2[1]) == pytest.approx(np.sort(expected)[-2], rel=1e-3)


@pytest.mark.parametrize("name", ["fridgesnap_ml.evaluate", "segmentation.evaluate"])
@pytest.mark.parametrize("words", ["m d --json", "m --json d", "m --data d", "--json m d"])
def test_both_evaluate_commands_take_the_same_words(name, words):
    arguments = importlib.import_module(name).parser().parse_args(words.split())
    assert (arguments.model, arguments.data) == ("m", "d")
