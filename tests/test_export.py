"""Each format in the runtime that app builders use."""

import json

import numpy as np
import pytest
from PIL import Image

import fridgesnap_ml as api
import segmentation as segmenting
from data_tools.images.decode import read_square

IN_MEDIAPIPE = """
import json, sys
import mediapipe as mp
from mediapipe.tasks.python import vision
classifier, segmenter, *photos = sys.argv[1:]
*images, plate = map(mp.Image.create_from_file, photos)
with vision.ImageClassifier.create_from_model_path(classifier) as model:
    answers = [{c.category_name: c.score for head in model.classify(image).classifications
                for c in head.categories} for image in images]
options = vision.ImageSegmenterOptions(mp.tasks.BaseOptions(segmenter), output_category_mask=True)
with vision.ImageSegmenter.create_from_options(options) as model:
    mask = model.segment(plate).category_mask.numpy_view().squeeze().tolist()
    print(json.dumps([answers, mask, model.labels]))
"""


@pytest.fixture(scope="module")
def pictures(trained, tmp_path_factory):
    """A known and an unknown one, at the model's size, so that no resizing differs."""
    folder = tmp_path_factory.mktemp("pictures")
    Image.fromarray(read_square(trained.photos("train")[0], 48)).save(folder / "known.png")
    Image.new("RGB", (48, 48), "blue").save(folder / "sky.png")
    return [folder / "known.png", folder / "sky.png"]


@pytest.fixture(scope="module")
def segmenter(tmp_path_factory):
    out = tmp_path_factory.mktemp("segmenter")
    return segmenting.train(
        "sample", out, "fcn", size=32, epochs=6, batch_size=2, learning_rate=0.01
    )


def test_mediapipe_loads_both_kinds_and_agrees(
    trained, segmenter, pictures, in_mediapipe, tmp_path
):
    models = [api.export(trained.folder, tmp_path / "c", input_range="unit").path]
    models.append(segmenting.export(segmenter.folder, tmp_path / "s").path)
    Image.fromarray(read_square(segmenter.photos("test")[0], 32)).save(tmp_path / "plate.png")
    out = in_mediapipe(IN_MEDIAPIPE, *models, *pictures, tmp_path / "plate.png")
    answers, mask, labels = json.loads(out)
    for picture, theirs in zip(pictures, answers, strict=True):
        ours = api.load_classifier(trained.folder).predict(picture).guesses
        assert (theirs.pop("known", 0) >= 0.5) == ours[0].known == (picture == pictures[0])
        assert theirs == pytest.approx({g.label: g.probability for g in ours}, abs=1e-3)
    ours = segmenting.load_segmenter(segmenter.folder).segment(tmp_path / "plate.png")
    assert (labels, len(np.unique(ours)) > 1) == (segmenter.data.classes, True)
    assert (ours == mask).mean() > 0.99


def test_onnx_runs_in_predict_and_on_its_page(trained, pictures, tmp_path, open_export):
    from playwright.sync_api import expect

    result = api.export(trained.folder, tmp_path / "web", format="onnx")
    assert result.scores["probability_moved"] < 1e-4
    best, sky = (each.guesses[0] for each in api.predict(result.path, pictures))
    assert (best.known, sky.known) == (True, False)

    page = open_export(result.path)
    page.get_by_label("Photo").set_input_files(pictures[0])
    first = page.locator("li").first
    expect(first).to_have_text(f"{best.label} {best.probability:.1%}", timeout=60_000)
    page.get_by_label("Photo").set_input_files(pictures[1])
    expect(page.get_by_role("status")).to_have_text("None of these")


@pytest.mark.parametrize("quantize", ["float16", "int8"])
def test_a_segmenter_keeps_its_masks_in_packed_onnx(segmenter, tmp_path, quantize):
    result = segmenting.export(segmenter.folder, tmp_path, format="onnx", quantize=quantize)
    assert result.scores["agreement"] > 0.99
    assert result.size < {"float16": 2.3, "int8": 1.3}[quantize] * 77_000


def test_core_ml_takes_an_image_and_gives_labels(trained, segmenter, tmp_path):
    for quantize in ("none", "int8"):
        path = api.export(trained.folder, tmp_path / "c", format="coreml", quantize=quantize).path
    import coremltools as ct

    spec = ct.utils.load_spec(str(path))
    kinds = {
        x.name: x.type.WhichOneof("Type")
        for x in [*spec.description.input, *spec.description.output]
    }
    assert kinds == {
        "pixels": "imageType",
        "label": "stringType",
        "probabilities": "dictionaryType",
        "known": "multiArrayType",
    }
    assert all(name in str(spec) for name in trained.data.classes)
    path = segmenting.export(segmenter.folder, tmp_path / "s", format="coreml").path
    (output,) = ct.utils.load_spec(str(path)).description.output
    assert list(output.type.multiArrayType.shape) == [1, 32, 32, 7]
