"""Nothing that a model learns from gives its test photos away, and intervals hold the truth."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from data_tools.datasets.corrections import Corrections, Decision
from data_tools.datasets.inspection import inspect_unlabelled
from data_tools.datasets.manifest import load_manifest
from data_tools.datasets.shared_test import shared_test_photos
from data_tools.datasets.unlabelled import unlabelled_photos
from data_tools.support.errors import InputError
from results.benchmarks import intervals


def scene(seed, shift=0):
    """A view of a wide picture. Two views of one picture are a series, and not copies."""
    blobs = np.random.default_rng(seed).integers(256, size=(16, 32, 3), dtype="uint8")
    wide = Image.fromarray(blobs).resize((400, 200), Image.Resampling.BICUBIC)
    return wide.crop((shift, 0, shift + 200, 200))


@pytest.mark.parametrize(("cell", "label"), [("no", "a"), ("FALSE", "a"), ("0", "a"), ("Yes", "b")])
def test_only_yes_is_blind(cell, label, draw_classes, tmp_path):
    photo = replace(inspect_unlabelled(draw_classes(tmp_path / "d", {"a": 1})).photos[0], label="a")
    header = "action,label,new_label,path,split,sha256,blind"
    (tmp_path / "c.csv").write_text(f"{header}\nrelabel,a,b,,test,{photo.digest},{cell}")
    assert Corrections.read(tmp_path / "c.csv").label_of(photo, blind_only=True) == label
    with pytest.raises(InputError, match="yes or no"):
        Decision("drop", "a", sha256=photo.digest, blind="maybe")


def test_merging_classes_moves_no_photo(draw_classes, tmp_path):
    data = draw_classes(tmp_path, {"a": 7, "b": 8, "c": 9, "d": 7})
    merges = Corrections((Decision("merge", "a", "b"), Decision("merge", "c", "b")))
    for seed in range(5):
        before, after = (load_manifest(data, seed=seed, corrections=x) for x in (None, merges))
        assert [photo.split for photo in after.photos] == [photo.split for photo in before.photos]
    assert after.classes == ["b", "d"]


def test_unlabelled_photos_never_show_a_test_photos_scene(tmp_path):
    data, more = tmp_path / "data", tmp_path / "more"
    for number, split in enumerate(["train", "train", "val", "test"]):
        for part in ("images", "labels"):
            (data / part / split).mkdir(parents=True, exist_ok=True)
        scene(number).save(data / f"images/{split}/{number}.png")
        (data / f"labels/{split}/{number}.txt").write_text("0 0.2 0.2 0.2 0.2\n1 0.8 0.8 0.2 0.2")
    (data / "classes.txt").write_text("milk\neggs")
    more.mkdir()
    for path in data.glob("images/*/*.png"):
        shutil.copy(path, more)
    scene(3, shift=80).save(more / "next frame.png")
    scene(9).save(more / "new.png")
    manifest = load_manifest(data)
    kept = unlabelled_photos(more, manifest.photos, manifest.root)
    assert [photo.name for photo in kept] == ["0.png", "1.png", "new.png"]


def test_runs_share_no_test_photo_whose_group_or_series_one_was_trained_on(tmp_path):
    pictures = [scene(0), scene(1), scene(2), scene(3), scene(1, shift=80)]
    for number, picture in enumerate(pictures):
        picture.save(tmp_path / f"{number}.png")
    photos = [replace(p, group=at) for at, p in enumerate(inspect_unlabelled(tmp_path).photos)]
    for at in (0, 3):
        photos[at] = replace(photos[at], given_group="monday")
    first = [replace(photo, split="test") for photo in photos[:3]]
    second = [replace(photo, split="train") for photo in photos[3:]]
    assert shared_test_photos([first, second]) == {photos[2].digest}
    assert len(shared_test_photos([first, first])) == 3


def test_every_kind_of_interval_covers_nine_times_in_ten():
    """On few photos at high accuracy, where they are weakest. The benchmark has every setting."""
    kinds = set()
    for kind, setting, experiment in intervals.experiments():
        if setting.startswith(("17 photos, 9", "60 photos, 95", "2 folds of 30 photos, 9")):
            assert intervals.coverage(experiment, 300) >= 0.9, (kind, setting)
            kinds.add(kind)
    assert len(kinds) == 6
