import json
import subprocess
import sys
import zipfile

import keras
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from data_tools.datasets.sample import draw_plate
from data_tools.images.decode import read_square
from data_tools.support.errors import InputError
from fridgesnap_ml import export, load_classifier, train, write_explanations
from fridgesnap_ml.core.runtime import hardware, litert
from fridgesnap_ml.core.serving import card
from fridgesnap_ml.core.serving.gradcam import GradCam


def test_gradcam_by_hand_under_a_saturated_softmax():
    pixels = keras.Input((2, 2, 2))
    features = keras.layers.Identity(name="map")(pixels)
    top = keras.layers.Dense(2, name="logits")
    model = keras.Model(
        pixels, keras.layers.Softmax()(top(keras.layers.GlobalAveragePooling2D()(features)))
    )
    top.set_weights([np.array([[2.0, 0], [-1, 0]]), np.array([500.0, 0])])
    image = np.array([[[4, 0], [1, 0]], [[3, 2], [0, 5]]], "float32")
    # The gradient is (2, -1) / 4 everywhere, so the map is ReLU(2a - b) = 8, 2, 4, 0.
    np.testing.assert_allclose(
        GradCam(model, ["map"])(image, lambda x: x[:, 0]), [[1, 0.25], [0.5, 0]]
    )
    # Grad-CAM++ keeps positive gradients only, which leaves the first channel.
    np.testing.assert_allclose(
        GradCam(model, ["map"])(image, lambda x: x[:, 0], "gradcam++"), image[..., 0] / 4
    )


def test_gradcam_of_joined_backbones_finds_the_food(shallow, draw_classes, tmp_path, uncompiled):
    names = ["dinov2_small", "mobilenetv3_ra"]
    data = draw_classes(tmp_path / "data", {"tomato": 14, "cucumber": 14, "banana": 14})
    classifier = load_classifier(train(data, tmp_path / "run", backbones=names, size=112).folder)
    rng, ratios = np.random.default_rng(5), []
    for food in classifier.card.classes:
        picture, mask = draw_plate([food], rng)
        heat = classifier.explain(picture.resize((112, 112)), food).heatmap
        on_food = np.asarray(Image.fromarray(mask).resize((112, 112), Image.Resampling.NEAREST)) > 0
        ratios.append(heat[on_food].mean() / heat[~on_food].mean())
    assert np.median(ratios) > 2


def test_explain_keeps_the_aspect_ratio_and_never_overwrites(trained, tmp_path, command):
    for name in ("a.png", "a.jpg"):
        Image.new("RGB", (900, 300), "red").save(tmp_path / name)
    paths = [tmp_path / "a.png", tmp_path / "a.jpg"]
    status, out, _ = command(
        "fridgesnap_ml.explain",
        trained.model_path,
        *paths,
        "--out",
        tmp_path / "o",
        "--label",
        "NA",
    )
    assert (status, out.count(": NA ")) == (0, 2)
    assert [Image.open(path).size for path in tmp_path.glob("o/*.png")] == [(900, 300)] * 2
    assert (
        "no class 'x'"
        in command(
            "fridgesnap_ml.explain",
            trained.model_path,
            *paths,
            "--out",
            tmp_path / "o",
            "--label",
            "x",
        )[2]
    )


def test_explain_and_predict_see_the_same_pixels_of_a_large_jpeg(trained, tmp_path, monkeypatch):
    photo = tmp_path / "noise.jpg"
    Image.fromarray(np.random.default_rng(0).integers(256, size=(700, 900, 3), dtype="uint8")).save(
        photo
    )
    classifier, seen = load_classifier(trained.model_path), []
    answer = classifier.answers
    monkeypatch.setattr(classifier, "answers", lambda x: seen.append(x) or answer(x))
    classifier.predict(photo)
    write_explanations(classifier, [photo], tmp_path / "maps")
    np.testing.assert_array_equal(*seen)


def test_the_saved_probe_reproduces_its_recorded_predictions(trained, photos):
    classifier = load_classifier(trained.model_path)
    for row in trained.table("predictions").itertuples():
        best = classifier.predict(photos / row.path)
        assert (best.label, best.probability) == (
            row.predicted,
            pytest.approx(row.probability, abs=0.02),
        )


@pytest.mark.parametrize(
    ("quantize", "input_range"), [("none", "unit"), ("float16", "255"), ("int8", "255")]
)
def test_an_export_takes_the_stated_range_in_plain_litert(
    trained, photos, tmp_path, quantize, input_range
):
    from ai_edge_litert.interpreter import Interpreter

    result = export(trained.model_path, tmp_path, quantize=quantize, input_range=input_range)
    pixels = read_square(photos / "NA/0.png", 48)[None].astype("float32")
    runner = Interpreter(str(result.path))
    runner.allocate_tensors()
    runner.set_tensor(
        runner.get_input_details()[0]["index"], pixels / 255 if input_range == "unit" else pixels
    )
    runner.invoke()
    expected = keras.saving.load_model(trained.model_path)(pixels)
    np.testing.assert_allclose(
        runner.get_tensor(runner.get_output_details()[0]["index"]), expected, atol=0.02
    )
    assert (tmp_path / "labels.txt").read_text().splitlines() == trained.data.classes


def test_mixed_precision_is_exported_in_float32_and_runs_without_tensorflow(
    trained, photos, tmp_path
):
    original = load_classifier(trained.model_path)
    hardware.set_precision(original.engine.graph, "mixed_float16")
    card.save_model(tmp_path / "mixed.keras", original.engine.graph, original.card)
    assert (
        keras.saving.load_model(tmp_path / "mixed.keras").get_layer("logits").compute_dtype
        == "float16"
    )
    result = export(tmp_path / "mixed.keras", tmp_path, data=trained.folder / "split.csv")
    assert result.scores["probability_moved"] < 1e-4
    script = (
        "import sys, runpy; sys.modules['tensorflow'] = None;"
        "runpy.run_module('fridgesnap_ml.predict', run_name='__main__')"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, result.path, photos / "NA/0.png"],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert (
        load_classifier(trained.model_path).predict(photos / "NA/0.png").label
        in done.stdout.split(",")[0]
    )


def test_a_broken_export_leaves_nothing(trained, tmp_path, monkeypatch):
    convert = litert.convert
    monkeypatch.setattr(litert, "convert", lambda *given: convert(*given[:3], 0.0))
    with pytest.raises(InputError, match="broken"):
        export(trained.model_path, tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_second_prediction_loads_no_tensorflow(trained, photos):
    first = load_classifier(trained.model_path).predict(photos / "NA/0.png")
    script = (
        "import sys, runpy; sys.modules['tensorflow'] = sys.modules['keras'] = None;"
        "runpy.run_module('fridgesnap_ml.predict', run_name='__main__')"
    )
    out = subprocess.check_output(
        [sys.executable, "-c", script, trained.folder, photos / "NA/0.png"]
    )
    assert f"{first.label} {first.probability:.1%}" in out.decode()


@pytest.mark.parametrize("kind", ["keras", "tflite"])
def test_every_output_says_none_of_these(trained, exported, tmp_path, command, kind):
    Image.new("RGB", (60, 60), "blue").save(tmp_path / "sky.png")
    model, photos = (
        trained.model_path if kind == "keras" else exported,
        [tmp_path / "sky.png", trained.photos("train")[0]],
    )
    out = command("fridgesnap_ml.predict", model, *photos, "--json", "--csv", tmp_path / "o.csv")[1]
    assert [json.loads(line)["known"] for line in out.splitlines()] == [False, True]
    assert pd.read_csv(tmp_path / "o.csv").known.tolist() == [False, True]
    assert command("fridgesnap_ml.predict", model, *photos)[1].count("none of these") == 1


def test_few_photos_are_all_learnt_from_and_give_no_score(tiny, draw_classes, tmp_path, command):
    data = draw_classes(tmp_path / "data", {"0": 1, "1": 3}, close_up=True)
    status, out, _ = command(
        "fridgesnap_ml.train", "--data", data, "--out", tmp_path / "r", "--backbone", "tiny"
    )
    assert (status, "no score" in out, "acc" in out) == (0, True, False)
    assert [load_classifier(tmp_path / "r").predict(data / n / "0.png").label for n in "01"] == [
        "0",
        "1",
    ]


@pytest.mark.parametrize("name", ["model.keras", "model.tflite"])
@pytest.mark.parametrize("place", [0.3, 0.6, 0.999])
def test_a_model_with_damaged_bytes_is_refused(trained, exported, tmp_path, name, place):
    source = trained.model_path if name == "model.keras" else exported
    content = bytearray(source.read_bytes())
    at = int(place * len(content))
    content[at : at + 40] = b"\x7f" * 40
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        load_classifier(tmp_path / name)


@pytest.mark.parametrize("change", [{"classes": ["a"]}, {"size": "48"}, {"size": 20}, {"what": 1}])
def test_a_card_that_does_not_fit_is_refused(trained, tmp_path, change):
    with (
        zipfile.ZipFile(trained.model_path) as old,
        zipfile.ZipFile(tmp_path / "m.keras", "w") as new,
    ):
        members = {name: old.read(name) for name in old.namelist()}
        members["fridgesnap.json"] = json.dumps(json.loads(members["fridgesnap.json"]) | change)
        for name, content in members.items():
            new.writestr(name, content)
    with pytest.raises(InputError, match="damaged"):
        load_classifier(tmp_path / "m.keras")


@pytest.mark.parametrize("content", ["[1]", '{"format": 1}', '{"name": "mine"}', "{"])
def test_a_foreign_run_json_is_refused_and_kept(photos, tmp_path, content):
    (tmp_path / "run.json").write_text(content)
    with pytest.raises(InputError, match=r"run\.json"):
        train(photos, tmp_path)
    assert (tmp_path / "run.json").read_text() == content


def test_the_backend_is_keras_own_choice(monkeypatch):
    monkeypatch.setattr(keras.config, "backend", lambda: "jax")
    assert (hardware.use_cpu_kernels(), hardware.gpu_count()) == (False, 0)
