import kagglehub
import numpy as np
import pytest
import requests

from data_tools.datasets.sources import list_source
from data_tools.images.decode import read_photo
from data_tools.support.errors import InputError


@pytest.fixture
def sheet(tmp_path, draw_classes):
    draw_classes(tmp_path, {"p": 2})

    def read(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return [(p.name, p.label, p.split) for p in list_source(tmp_path / "labels.csv").photos]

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
        ("path,label\np/0.png,Egg\np/1.png,egg", "line 3: the label 'egg' is also written 'Egg'"),
        ("path,label,split\np/0.png,a,train\np/1.png,a,", "line 3: every split must be"),
        ("path,label\np/0.png,salt, pepper", "line 2: more cells than headings"),
        ("path,label\np/0.png,crème", "not UTF-8"),
    ],
)
def test_an_ambiguous_sheet_is_refused(sheet, text, message):
    with pytest.raises(InputError, match=message):
        sheet(text, "cp1252")


def test_kaggle_keeps_its_splits_and_says_what_to_do_offline(tmp_path, draw_classes, monkeypatch):
    draw_classes(tmp_path / "set", {"train/a": 1, "val/a": 1, "test/a": 1})
    monkeypatch.setattr(kagglehub, "dataset_download", lambda handle: str(tmp_path))
    assert [photo.split for photo in list_source("fridgesnap").photos] == ["test", "train", "val"]

    def offline(handle):
        raise requests.ConnectionError

    monkeypatch.setattr(kagglehub, "dataset_download", offline)
    with pytest.raises(InputError, match=r"kaggle\.com/datasets/liamboyd1.* by hand"):
        list_source("fridgesnap")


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
        for p in list_source("tfds:tiny_foods").photos
    }
    assert found == {
        (split, *rest) for split in ("train", "test") for rest in [("dark", 0), ("../light", 200)]
    }
