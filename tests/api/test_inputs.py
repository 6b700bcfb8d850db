"""Photos and data of every kind, and the results that come back."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fridgesnap_ml as fs
import segmentation
from data_tools import read_image
from data_tools.datasets.sample import draw_plate
from data_tools.datasets.sources import read_source


@pytest.fixture(scope="module")
def classifier(trained):
    return fs.load_classifier(trained.model_path)


@pytest.fixture
def path(photos):
    return photos / "NA" / "0.png"


KINDS = {
    "text": str,
    "pillow": Image.open,
    "array": lambda path: np.asarray(Image.open(path)),
    "floats": lambda path: np.asarray(Image.open(path)) / 255,
    "16 bits": lambda path: np.asarray(Image.open(path)).astype(">u2") * np.uint16(257),
    "8 of 16 bits": lambda path: np.asarray(Image.open(path), np.uint16),
    "with alpha": lambda path: np.asarray(Image.open(path).convert("RGBA")),
    "bytes": lambda path: path.read_bytes(),
    "file": lambda path: io.BytesIO(path.read_bytes()),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_photo_gives_the_answer_of_its_file(kind, classifier, path):
    expected = classifier.predict(path).guesses
    assert classifier.predict(KINDS[kind](path)).guesses == expected
    assert [r.guesses for r in fs.predict(classifier, KINDS[kind](path))] == [expected]
    assert [r.label for r in fs.predict(classifier, [KINDS[kind](path), path])] == ["NA", "NA"]


def test_a_pillow_image_is_turned_upright_like_its_file(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.effect_noise((40, 20), 50).save(tmp_path / "a.png", exif=exif)
    assert read_image(Image.open(tmp_path / "a.png")) == read_image(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png").size == (20, 40)


@pytest.mark.parametrize(
    ("photo", "cause"),
    [
        (np.zeros((3, 40, 50)), "channels last"),
        (np.full((9, 9, 3), -1.5), "without normalising"),
        (np.linspace(0.1, 2.6, 243).reshape(9, 9, 3), "from 0.1 to 2.6"),
        (np.linspace(-0.4, 1, 243).reshape(9, 9, 3), "from -0.4 to 1"),
        (np.linspace(0, 4095, 243, dtype="u2").reshape(9, 9, 3), "from 0 to 4095"),
        (np.full((9, 9, 3), np.nan), "nan"),
        (io.StringIO("x"), "binary"),
        (7, "got int"),
        (b"not a photo", "image-0"),
    ],
)
def test_what_is_no_photo_is_a_value_error_that_says_why(photo, cause, classifier):
    with pytest.raises(ValueError, match=cause):
        classifier.predict(photo)


def test_calls_run_at_once_and_a_stream_reads_only_what_is_asked(classifier, path, tmp_path):
    results = fs.predict(classifier, [path, b"broken"], csv=tmp_path / "a.csv")
    assert list(pd.read_csv(tmp_path / "a.csv").problem.notna()) == [False, True]
    assert results[1].label is None
    assert json.loads(json.dumps(results[0].to_dict()))["predictions"][0]["label"] == "NA"
    assert Image.open(io.BytesIO(results[0]._repr_png_())).mode == "RGB"

    frames = iter([path] * 5)
    assert next(fs.predict(classifier, frames, stream=True)).label == "NA"
    assert len(list(frames)) == 4


def test_a_heat_map_has_the_photos_size_and_embeddings_group_the_classes(classifier, photos, path):
    explanation = classifier.explain(Image.open(path).resize((90, 50)), "NA")
    assert explanation.heatmap.shape == (50, 90)
    assert explanation.heatmap.max() > 0.9
    own, other = classifier.embed(photos / "NA"), classifier.embed(photos / "=1+1")
    np.testing.assert_allclose(np.linalg.norm(own, axis=1), 1, atol=1e-3)
    assert (own @ own.T).mean() > (own @ other.T).mean()
    with pytest.raises(fs.InputError, match="can embed texts"):
        classifier.embed_text("a tomato")


def test_data_in_memory_trains_the_model_that_its_files_do(trained, photos, tmp_path, empty_cache):
    split = trained.table("split")
    arrays = [np.asarray(Image.open(photos / name)) for name in split.path]
    table = pd.DataFrame({"image": arrays, "label": split.label, "split": split.split})
    run = fs.train(table, tmp_path / "run", backbones="tiny", size=48)
    shutil.rmtree(empty_cache / "data")
    assert all(path.exists() for path in run.photos("test"))
    scores = [each.table("trials").test_loss[0] for each in (run, trained)]
    assert scores[0] == pytest.approx(scores[1], abs=0.05)

    model = fs.load_classifier(run.model_path)
    result = fs.evaluate(model, (arrays, [model.classes.index(name) for name in split.label]))
    assert result.scores["learnt_photos_left_out"] >= (split.split != "test").sum()


def test_masks_in_memory_are_split_and_read_back_as_they_were():
    rng = np.random.default_rng(0)
    images, masks = zip(*(draw_plate(["tomato"], rng) for _ in range(12)), strict=True)
    masks = [np.minimum(mask, 1) for mask in masks]
    with pytest.raises(fs.InputError, match="need classes="):
        segmentation.load_dataset((images, masks))
    data = segmentation.load_dataset((images, masks), classes=["plate", "tomato"])
    read = [m for split in ("train", "val", "test") for m in data.arrays(split, len(masks[0]))[1]]
    assert sorted(mask.sum() for mask in read) == sorted(mask.sum() for mask in masks)


def test_messages_name_arguments_and_progress_can_be_hidden(photos, tmp_path, capsys, command):
    with pytest.raises(fs.InputError, match="data="):
        fs.train(None, tmp_path / "run")
    assert "--data" in command("fridgesnap_ml.train", "--out", tmp_path / "run")[2]
    fs.set_verbose(False)
    try:
        fs.load_dataset(photos).arrays("test", 16)
    finally:
        fs.set_verbose(True)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("white", [1, 255])
@pytest.mark.parametrize("method", ["area", "bicubic", "lanczos5"])
def test_a_resize_that_overshoots_is_still_the_photo(method, white):
    import tensorflow as tf

    photo = np.ones((90, 90, 3), "float32")
    photo[30:60, 30:60] = (0.9, 0.1, 0)
    resized = tf.image.resize(photo * white, (71, 71), method)
    expected = np.clip(resized / white, 0, 1) * 255
    np.testing.assert_allclose(read_image(resized), expected, atol=0.51)
    one_channel = Image.fromarray(np.asarray(resized)[..., 1])
    np.testing.assert_allclose(
        np.asarray(read_image(one_channel))[..., 0], expected[..., 1], atol=0.51
    )


@pytest.mark.parametrize("kind", ["float32", "bool", "column", "tensor"])
def test_labels_of_any_number_type_are_positions(kind, path):
    import tensorflow as tf

    labels = {"column": np.array([[1], [0]]), "tensor": tf.constant([1.0, 0.0])}
    labels = labels[kind] if kind in labels else np.array([1, 0], kind)
    listing = read_source(([path, path.with_stem("1")], labels), classes=["stale", "fresh"])
    assert [photo.label for photo in listing.photos] == ["fresh", "stale"]
    with pytest.raises(fs.InputError, match=r"0\.5 is no position"):
        read_source(([path, path], [0.5, 1.0]), classes=["stale", "fresh"])
