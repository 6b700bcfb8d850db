"""No command loses a user's file, and no score counts a photo that the model was trained on."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from data_tools.datasets.inspection import inspect_unlabelled
from data_tools.datasets.training_photos import TrainingPhotos
from data_tools.support import host
from data_tools.support.errors import InputError
from data_tools.support.outputs import Outputs
from fridgesnap_ml import evaluate, export, load_classifier, train
from fridgesnap_ml.core.export.source import ExportSource


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("fridgesnap_ml.export", "labels.txt"),
        ("fridgesnap_ml.explain", "0-gradcam.png"),
        ("data_tools.audit", "problems.csv"),
        ("data_tools.dedup", "duplicates.html"),
    ],
)
def test_a_command_replaces_its_own_output_and_nothing_else(
    trained, photos, tmp_path, command, name, file
):
    inputs = {"export": [trained.model_path], "explain": [trained.model_path, photos / "NA/0.png"]}
    arguments = (
        *inputs.get(name.split(".")[1], [photos]),
        *(["--quick"] if "audit" in name else []),
        "--out",
        tmp_path,
    )
    (tmp_path / file).write_text("mine")
    status, _, err = command(name, *arguments)
    assert (status, file in err, [path.name for path in tmp_path.iterdir()]) == (1, True, [file])
    (tmp_path / file).unlink()
    assert [command(name, *arguments)[0] for _ in range(2)] == [0, 0]
    (tmp_path / file).write_text("edited")
    assert (command(name, *arguments)[0], (tmp_path / file).read_text()) == (1, "edited")


def test_what_a_killed_command_left_is_removed_by_the_next(tmp_path):
    script = (
        "import os, sys; from data_tools.support.outputs import Outputs\n"
        "with Outputs(sys.argv[1]).write('masks/a') as draft: draft.touch(); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path])
    (tmp_path / ".partial-notes").mkdir()
    assert len(list(tmp_path.rglob(".partial-*"))) == 2
    Outputs(tmp_path)
    assert [path.name for path in tmp_path.rglob(".partial-*")] == [".partial-notes"]


@pytest.mark.parametrize("kind", ["keras", "tflite"])
def test_a_model_knows_its_photos_away_from_its_run(trained, exported, photos, tmp_path, kind):
    model = shutil.copy(trained.model_path if kind == "keras" else exported, tmp_path)
    test = len(trained.photos("test"))
    scores = evaluate(model, photos).scores
    assert (scores["photos"], scores["learnt_photos_left_out"]) == (test, 45 - test)
    assert evaluate(model, trained.folder / "split.csv").scores["loss"] == scores["loss"]


def test_copies_of_learnt_photos_are_not_scored_either(trained, tmp_path):
    (tmp_path / "data/NA").mkdir(parents=True)
    for number, path in enumerate(trained.photos("train")[:4]):
        copy = ImageOps.mirror(Image.open(path)).resize((200, 200))
        copy.save(tmp_path / f"data/NA/{number}.jpg", quality=92)
    with pytest.raises(InputError, match="was trained on all 4"):
        evaluate(trained.model_path, tmp_path / "data")
    with pytest.raises(InputError, match="was trained on all 4"):
        export(trained.model_path, tmp_path / "out", data=tmp_path / "data")


EDITS = {
    "trimmed": lambda photo: ImageOps.crop(photo, 5),
    "cropped": lambda photo: photo.crop((0, 20, 140, 160)),
    "padded": lambda photo: ImageOps.expand(photo, 14, "black"),
    "darker": lambda photo: ImageEnhance.Brightness(photo).enhance(0.7),
    "burnt out": lambda photo: ImageEnhance.Brightness(photo).enhance(1.2),
    "tilted": lambda photo: photo.rotate(12, Image.Resampling.BICUBIC),
}


@pytest.mark.parametrize("edit", EDITS)
def test_edited_copies_are_known_without_their_originals(edit, tmp_path):
    rng = np.random.default_rng(0)
    for folder in ("train", "scored"):
        (tmp_path / folder).mkdir()
    for number in range(20):
        blobs = rng.integers(256, size=(14, 14, 3), dtype="uint8")
        if edit == "burnt out":  # a pale table around the food
            blobs[:3], blobs[-3:] = rng.integers(215, 250, size=(2, 3, 14, 1))
        picture = Image.fromarray(blobs).resize((160, 160), Image.Resampling.BICUBIC)
        if number < 10:
            picture.save(tmp_path / f"train/{number}.png")
        EDITS[edit](picture).save(tmp_path / f"scored/{number}.jpg", quality=85)
    known = TrainingPhotos.of(inspect_unlabelled(tmp_path / "train").photos)
    unseen = known.unseen(inspect_unlabelled(tmp_path / "scored").photos)
    assert sorted(int(photo.path.stem) for photo in unseen) == list(range(10, 20))


def test_a_large_record_of_training_photos_goes_beside_an_export(trained, exported):
    phone = load_classifier(exported)
    assert phone.card.training_photos.fingerprints == b""
    assert (
        phone.training_photos.fingerprints
        == load_classifier(trained.folder).training_photos.fingerprints
        != b""
    )


def test_another_models_export_is_never_left_beside_new_labels(trained, exported, photos, tmp_path):
    folder = shutil.copytree(exported.parent, tmp_path / "phone")
    other = train(photos, tmp_path / "other", backbones="tiny", size=32)
    with pytest.raises(InputError, match="another model's export"):
        export(other.folder, folder, format="onnx")
    export(trained.folder, folder, format="onnx")
    assert "ONNX Runtime 1.13" in (folder / "model-card.md").read_text()
    assert "at least TensorFlow Lite " in (exported.parent / "model-card.md").read_text()


def test_an_export_whose_known_output_is_wrong_is_not_kept(trained, tmp_path, monkeypatch):
    def model(source, real=ExportSource.model):
        graph = real(source)
        return type(graph)(graph.input, [graph.outputs[0], 1 - graph.outputs[1]])

    monkeypatch.setattr(ExportSource, "model", model)
    with pytest.raises(InputError, match="of `known` moved"):
        export(trained.model_path, tmp_path)


def test_threads_that_hide_native_logs_give_standard_error_back(capfd):
    # The first to enter leaves first, as threads may.
    host._hidden_stream.__enter__()
    with host._hidden_stream:
        host._hidden_stream.__exit__()
        os.write(2, b"hidden")
    os.write(2, b"shown")
    assert capfd.readouterr().err == "shown"


def test_a_run_is_not_returned_for_other_groups(tiny, draw_classes, tmp_path):
    data = draw_classes(tmp_path / "data", {"a": 12, "b": 12})
    rows = [f"{label}/{n}.png,{label},day {n // 2}" for label in "ab" for n in range(12)]
    (data / "list.csv").write_text("\n".join(["path,label,note", *rows]))
    train(data / "list.csv", tmp_path / "run", backbones="tiny", size=32)
    (data / "list.csv").write_text("\n".join(["path,label,group", *rows]))
    with pytest.raises(InputError, match="holds a run on other data"):
        train(data / "list.csv", tmp_path / "run", backbones="tiny", size=32)


def test_a_run_without_a_result_does_not_block_its_folder(tiny, photos, tmp_path, monkeypatch):
    def offline(*_, **__):
        raise OSError("offline")

    monkeypatch.setattr("keras.src.utils.file_utils.get_file", offline)
    failed = train(photos, tmp_path, "paper-baseline", size=32)
    assert len(failed.failures) == 1
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="other settings"):
        train(photos, tmp_path, backbones="tiny", size=32)
    (tmp_path / "notes.txt").unlink()
    assert train(photos, tmp_path, backbones="tiny", size=32).is_finished
