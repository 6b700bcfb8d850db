import json
import shutil

import numpy as np
import pyarrow
import pytest
from PIL import Image
from pyarrow import parquet

from data_tools.datasets.health import audit
from data_tools.datasets.mask_set import load_masks
from data_tools.datasets.sample import FOODS, draw_plate
from data_tools.formats.class_list import read_class_list
from data_tools.support.errors import InputError

CLASSES = ["background", *FOODS]


@pytest.fixture
def plates(tmp_path):
    """A folder of ten pairs, and the masks by stem."""
    root, rng, masks = tmp_path / "plates", np.random.default_rng(0), {}
    for part in ("images", "masks"):
        (root / part).mkdir(parents=True)
    (root / "classes.txt").write_text("\n".join(CLASSES))
    for stem in "0123456789":
        image, masks[stem] = draw_plate(["tomato", "cucumber"], rng)
        image.save(root / f"images/{stem}.jpg", quality=92)
        Image.fromarray(masks[stem]).save(root / f"masks/{stem}.png")
    return root, masks


def labels_of(data, stem):
    return next(p for p in load_masks(data).pairs if int(p.photo.path.stem) == int(stem)).labels()


def test_palette_and_grey_rgb_masks_are_indices(plates):
    root, masks = plates
    palette = Image.fromarray(masks["0"])
    palette.putpalette(np.random.default_rng(0).integers(0, 255, 768).tolist())
    palette.save(root / "masks/0.png")
    Image.fromarray(masks["1"]).convert("RGB").save(root / "masks/1.png")
    assert all((labels_of(root, stem) == masks[stem]).all() for stem in "01")


def test_255_is_the_food_in_binary_masks(plates):
    root, masks = plates
    (root / "classes.txt").write_text("background\nfood")
    for stem, mask in masks.items():
        Image.fromarray((mask > 0).astype(np.uint8) * 255).save(root / f"masks/{stem}.png")
    assert (labels_of(root, "0") == (masks["0"] > 0)).all()


@pytest.mark.parametrize("drawn_on", ["upright", "stored"])
@pytest.mark.parametrize(("orientation", "turns", "width"), [(6, 1, 140), (8, 3, 160), (3, 2, 140)])
def test_a_mask_lies_on_its_rotated_photo(plates, orientation, turns, width, drawn_on):
    root, masks = plates
    upright, exif = masks["0"][:, :width], Image.Exif()
    exif[0x0112] = orientation
    pixels = np.asarray(Image.open(root / "images/0.jpg"))[:, :width]
    Image.fromarray(np.rot90(pixels, turns)).save(root / "images/0.jpg", exif=exif)
    Image.fromarray(np.rot90(upright, turns * (drawn_on == "stored"))).save(root / "masks/0.png")
    assert (labels_of(root, "0") == upright).all()


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (None, "no mask"),
        (Image.new("L", (80, 160)), "size mismatch"),
        (Image.new("RGB", (160, 160), "red"), "RGB mask"),
    ],
)
def test_one_bad_pair_is_named_and_left_out(plates, mask, message):
    (plates[0] / "masks/3.png").unlink()
    if mask:
        mask.save(plates[0] / "masks/3.png")
    data = load_masks(plates[0])
    assert (len(data.pairs), message in data.left_out["images/3.jpg"]) == (9, True)


def test_a_label_outside_the_list_is_refused(plates):
    Image.new("L", (160, 160), 7).save(plates[0] / "masks/3.png")
    with pytest.raises(InputError, match=r"3\.png: the label 7 is outside"):
        load_masks(plates[0])


def test_a_zip_and_the_parquet_copy_give_the_same_masks(plates, tmp_path):
    root, masks = plates
    assert (
        labels_of(shutil.make_archive(tmp_path / "set", "zip", tmp_path, "plates"), "9")
        == masks["9"]
    ).all()

    (tmp_path / "hub/data").mkdir(parents=True)
    (tmp_path / "hub/id2label.json").write_text(json.dumps(dict(enumerate(CLASSES))))
    for name, stems in {
        "train-00000-of-00001": "0123456",
        "validation-00000-of-00001": "789",
    }.items():
        rows = [
            {
                "id": int(n),
                "image": {"bytes": (root / f"images/{n}.jpg").read_bytes()},
                "label": {"bytes": (root / f"masks/{n}.png").read_bytes()},
            }
            for n in stems
        ]
        parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / f"hub/data/{name}.parquet")
    assert [int(pair.mask.stem) for pair in load_masks(tmp_path / "hub").part("test")] == [7, 8, 9]
    assert (labels_of(tmp_path / "hub", "9") == masks["9"]).all()


@pytest.mark.parametrize(
    "text",
    [
        "background\n7 up\negg tart\n\n",
        "__ignore__\nbackground\n7 up\negg tart",
        "Class name\nbackground\n7 up\negg tart",
        "id,name\n0,background\n1,7 up\n2,egg tart",
        "\ufeff0\tbackground\r\n2\t egg tart\r\n1\t7 up",
        '"0";"background"\n1.0;7 up\n"2";"egg tart"',
    ],
)
def test_class_lists(tmp_path, text):
    (tmp_path / "classes.txt").write_text(text)
    assert read_class_list(tmp_path / "classes.txt").names == ["background", "7 up", "egg tart"]


def test_the_real_foodseg103_layout(shared):
    data = load_masks(shared / "foodseg103-sample")
    assert (len(data.classes), data.classes[103]) == (104, "other ingredients")
    assert [pair.mask.stem for pair in data.part("test")] == ["00000048"]


def test_a_palette_of_greys_packed_by_an_optimiser_gives_the_greys(plates):
    root, masks = plates
    for stem, mask in masks.items():
        greys, positions = np.unique(mask, return_inverse=True)
        packed = Image.fromarray(positions.astype(np.uint8))
        packed.putpalette(np.repeat(greys, 3).tolist())
        packed.save(root / f"masks/{stem}.png")
    assert (labels_of(root, "0") == masks["0"]).all()


def test_a_palette_of_greys_that_only_shows_the_indices_gives_the_indices(plates):
    root, masks = plates
    for stem, mask in masks.items():
        shown = Image.fromarray(mask)
        shown.putpalette(np.repeat(np.arange(7) * 40, 3).tolist())
        shown.save(root / f"masks/{stem}.png")
    assert (labels_of(root, "0") == masks["0"]).all()


def test_binary_masks_may_mix_one_bit_grey_and_alpha(plates):
    root, masks = plates
    (root / "classes.txt").write_text("background\nfood")
    for stem, mask in masks.items():
        grey = Image.fromarray((mask > 0).astype(np.uint8) * 255)
        clear = Image.merge("RGBA", [*Image.new("RGB", grey.size).split(), grey])
        {"0": grey.convert("1"), "1": clear}.get(stem, grey).save(root / f"masks/{stem}.png")
    assert all((labels_of(root, stem) == (masks[stem] > 0)).all() for stem in "012")


def test_a_set_without_any_food_is_refused(plates):
    for path in plates[0].glob("masks/*"):
        Image.new("L", (160, 160)).save(path)
    with pytest.raises(InputError, match="no mask shows any food"):
        load_masks(plates[0])


def test_the_audit_counts_the_photos_that_show_each_class(plates):
    table = audit(plates[0]).composition.set_index("class")
    assert table.total.to_dict() == {"background": 10, "cucumber": 10, "tomato": 10, "(all)": 10}
