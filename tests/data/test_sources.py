import errno

import kagglehub
import numpy as np
import pytest
import requests

from data_tools.datasets.sources import read_source
from data_tools.images.decode import read_photo
from data_tools.support.errors import InputError


@pytest.fixture
def sheet(tmp_path, draw_classes):
    draw_classes(tmp_path, {"p": 2})

    def read(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return [(p.name, p.label, p.split) for p in read_source(tmp_path / "labels.csv").photos]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "path,label,split\np/0.png,crème,train\np/1.png,007,val\n",
        "\ufeffMy photos;;\r\n;;\r\nClass;File name;Split;\r\n"
        "crème ;p\\0.png;Training;\r\n;;\r\n007;./p/1.png;valid",
        'path\tlabel\tsplit\tnotes\n"p/0.png"\tcre\u0300me\ttrain\t"a\nb"\np/1.png\t007\tvalidation\n',
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(sheet, text):
    assert sheet(text) == [("p/0.png", "crème", "train"), ("p/1.png", "007", "val")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2", "needs a header row"),
        ("path,label\np/0.png,", "line 2: the label is empty"),
        ("path,label,split\np/0.png,a,train\np/1.png,a,", "line 3: every split must be"),
        ("path,label\np/0.png,salt, pepper", "line 2: more cells than headings"),
        ('path,label,notes\np/0.png,a,"5 inch\np/1.png,b,\n', "line 2: a quote"),
        ('path,label,notes\np/0.png,a,"x\np/1.png,b,y"\n', "line 2: a quote"),
        ("path,label,partition\np/0.png,a,0", "the column 'partition'"),
        ("path,label,is_valid\np/0.png,a,True", "the column 'is_valid'"),
    ],
)
def test_an_ambiguous_sheet_is_refused(sheet, text, message):
    with pytest.raises(InputError, match=message):
        sheet(text, "cp1252")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_excels_encodings_and_a_split_under_any_heading(sheet, encoding):
    text = "path\tlabel\tusage\r\np/0.png\tcrème\ttrain\r\np/1.png\tCrème\ttest\r\n"
    assert sheet(text, encoding) == [("p/0.png", "crème", "train"), ("p/1.png", "crème", "test")]


def test_kaggle_is_asked_once_and_its_failures_are_told_apart(
    tmp_path, draw_classes, monkeypatch, empty_cache
):
    draw_classes(tmp_path / "set", {"train/a": 1, "val/a": 1, "test/a": 1})
    answers = [requests.ConnectionError(), OSError(errno.ENOSPC, "No space"), tmp_path / "set"]

    def download(handle):
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return str(answer)

    monkeypatch.setattr(kagglehub, "dataset_download", download)
    for message in (r"kaggle\.com/datasets/liamboyd1.* by hand", "could not be saved: No space"):
        with pytest.raises(InputError, match=message):
            read_source("fridgesnap")
    for _ in range(2):
        assert [p.split for p in read_source("fridgesnap").photos] == ["test", "train", "val"]


def test_food101s_own_layout(tmp_path):
    (tmp_path / "food-101/meta").mkdir(parents=True)
    (tmp_path / "food-101/images").mkdir()
    (tmp_path / "food-101/meta/train.txt").write_text("pho/1\napple_pie/2\n")
    (tmp_path / "food-101/meta/test.txt").write_text("pho/3\n")
    assert [(p.name, p.label, p.split) for p in read_source(tmp_path).photos] == [
        ("food-101/images/pho/1.jpg", "pho", "train"),
        ("food-101/images/apple_pie/2.jpg", "apple_pie", "train"),
        ("food-101/images/pho/3.jpg", "pho", "test"),
    ]


def test_spellings_of_a_class_are_one_and_photos_need_no_suffix(tmp_path, draw_classes):
    draw_classes(tmp_path, {"train/sweet potato": 3, "test/Sweet_potato": 1})
    folder = tmp_path / "train/sweet potato"
    (folder / "0.png").rename(folder / "0")
    (folder / "1.png").rename(folder / "1.jpg_large")
    (folder / "README").write_text("notes")
    assert [photo.label for photo in read_source(tmp_path).photos] == ["sweet potato"] * 4


def test_links_never_relabel_photos_and_dead_ones_are_named(tmp_path, draw_classes):
    root = draw_classes(tmp_path / "data", {"a": 2, "b": 2})
    draw_classes(tmp_path / "disk", {"c": 2})
    links = {"a/up": root, "a/top": tmp_path, "a/next": root / "b", "all": root}
    for name, target in (links | {"c": tmp_path / "disk/c"}).items():
        (root / name).symlink_to(target)
    listing = read_source(root)
    assert [photo.label for photo in listing.photos] == list("aabbcc")
    assert (set(listing.left_out), listing.empty_classes) == (set(links), ())
    (root / "d").symlink_to(tmp_path / "unplugged")
    with pytest.raises(InputError, match=r"d is a link to .*unplugged"):
        read_source(root)


def test_a_real_tfds_set_becomes_labelled_photos(tmp_path, monkeypatch):
    import tensorflow_datasets as tfds

    class TinyFoods(tfds.core.GeneratorBasedBuilder):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            features = {
                "image": tfds.features.Image(),
                "label": tfds.features.ClassLabel(names=["dark", "../light"]),
            }
            return tfds.core.DatasetInfo(
                builder=self, features=tfds.features.FeaturesDict(features)
            )

        def _split_generators(self, manager):
            return {"train": self._generate_examples(), "validation": self._generate_examples()}

        def _generate_examples(self):
            for label in (0, 1):
                yield label, {"image": np.full((8, 8, 3), 200 * label, np.uint8), "label": label}

    monkeypatch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    found = {
        (p.split, p.label, read_photo(p.path).getpixel((0, 0))[0])
        for p in read_source("tfds:tiny_foods").photos
    }
    assert found == {
        (split, *rest) for split in ("train", "test") for rest in [("dark", 0), ("../light", 200)]
    }
