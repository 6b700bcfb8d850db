"""Public data sets, laid out as their authors publish them."""

import numpy as np
import pytest
from PIL import Image

from data_tools.datasets.mask_set import load_masks
from data_tools.datasets.sources import read_source
from data_tools.support.errors import InputError

CATEGORIES = "id\tname\n1\trice\n2\tmiso soup\n"


def save_photo(path, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(256, size=(40, 50, 3), dtype="u1")).save(
        path
    )


def test_uecfood_has_its_names_and_each_photo_once_with_all_its_boxes(tmp_path):
    home = tmp_path / "UECFOOD100"
    for folder, rows in {
        "1": ["7 0 0 25 20", "8 5 4 45 36"],
        "2": ["7 25 20 50 40", "9 5 4 45 36"],
    }.items():
        for row in rows:
            save_photo(home / folder / f"{row[0]}.jpg", int(row[0]))
        (home / folder / "bb_info.txt").write_text("\n".join(["img x1 y1 x2 y2", *rows]))
    (home / "category.txt").write_text(CATEGORIES)
    listing = read_source(tmp_path)
    assert (len(listing.photos), listing.left_out) == (3, {})
    boxes = [(shape.label, box) for shape, box in listing.shapes["UECFOOD100/1/7.jpg"].boxes()]
    assert boxes == [("rice", (0, 0, 0.5, 0.5)), ("miso soup", (0.5, 0.5, 1, 1))]


@pytest.fixture
def uecfoodpix(tmp_path):
    home = tmp_path / "UECFOODPIXCOMPLETE/data"
    for number, split in enumerate(["train", "train", "test"]):
        folder, mask = home / "UECFoodPIXCOMPLETE" / split, np.zeros((40, 50, 3), np.uint8)
        save_photo(folder / f"img/{number}.jpg", number)
        mask[:10, :, 0], mask[30:, :, 0] = 1, 2
        (folder / "mask").mkdir(exist_ok=True)
        Image.fromarray(mask).save(folder / f"mask/{number}.png")
    (home / "category.txt").write_text(CATEGORIES)
    return tmp_path


def test_uecfoodpix_is_masks_in_its_own_splits(uecfoodpix):
    masks = load_masks(uecfoodpix)
    assert masks.classes == ["background", "rice", "miso soup"]
    (pair,) = masks.part("test")
    assert (pair.photo.path.name, pair.labels()[::15, 0].tolist()) == ("2.jpg", [1, 0, 2])
    with pytest.raises(InputError, match="photos with masks"):
        read_source(uecfoodpix)


def test_a_tools_folders_are_never_classes(tmp_path):
    for folder in ("img", "gt"):
        save_photo(tmp_path / folder / "0.png")
    with pytest.raises(InputError, match="folders:"):
        read_source(tmp_path)
    assert len(read_source(tmp_path, "either").loose) == 2
    assert {photo.label for photo in read_source(f"folders:{tmp_path}").photos} == {"img", "gt"}


def test_fruits_360_has_its_splits_without_its_demonstrations(tmp_path):
    for version in ("fruits-360_100x100/fruits-360", "fruits-360_original-size/fruits-360"):
        for split in ("Training", "Test"):
            for name in ("Apple Red 1", "Apple Red 2"):
                save_photo(tmp_path / version / split / name / "r_0_100.jpg")
        save_photo(tmp_path / version / "test-multiple_fruits/apples.jpg")
    with pytest.raises(InputError, match="name one as the data"):
        read_source(tmp_path)
    listing = read_source(tmp_path / "fruits-360_100x100")
    assert sorted((photo.split, photo.label[-1]) for photo in listing.photos) == [
        ("test", "1"), ("test", "2"), ("train", "1"), ("train", "2"),
    ]  # fmt: skip
    assert list(listing.left_out) == ["fruits-360/test-multiple_fruits/apples.jpg"]
