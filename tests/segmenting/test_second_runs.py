"""An output folder stays one consistent whole, however often it is written to."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

import segmentation
from data_tools.datasets.sources import read_source
from data_tools.formats.shapes import Shape
from data_tools.formats.writers import draft_writer
from data_tools.images.inputs import one_image
from data_tools.support.outputs import Outputs
from tests.segmenting.colours import CLASSES, COLOURS, colour_segmenter, tray

RED, GREEN, BLUE = COLOURS[1:]


def foods_by_mask(out):
    shares = pd.read_csv(out / "shares.csv").query("pixels > 0")
    assert set(pd.read_csv(out / "to_correct.csv")["mask"]) == set(shares["mask"])
    assert {path.name for path in (out / "masks").iterdir()} == set(shares["mask"])
    for row in shares.itertuples():
        names = (out / "classes.txt").read_text().split()[1::2]
        assert names[np.asarray(Image.open(out / "masks" / row.mask)).max()] == row.food
    return list(zip(shares["mask"], shares.food, strict=True))


def test_two_peoples_lunches_both_keep_their_results(by_colour, tmp_path):
    ann = tray(tmp_path / "ann/lunch.png", (RED, 0, 30))
    bob, out = tray(tmp_path / "bob/lunch.png", (GREEN, 0, 30)), tmp_path / "out"
    for photo in (ann, bob, bob, np.asarray(Image.open(ann)), np.asarray(Image.open(bob))):
        segmentation.predict(by_colour, photo, out, coco=True)
    expected = [("lunch.png", "red"), ("lunch-2.png", "green")]
    expected += [("image-0.png", "red"), ("image-0-2.png", "green")]
    assert foods_by_mask(out) == expected
    assert len(read_source(out / "coco", "outlines").photos) == 4


def test_a_photo_that_was_edited_or_moved_replaces_its_own_results(by_colour, tmp_path):
    out = tmp_path / "out"
    for colour in (RED, BLUE):
        segmentation.predict(by_colour, tray(tmp_path / "a/lunch.png", (colour, 0, 30)), out)
    segmentation.predict(by_colour, (tmp_path / "a").rename(tmp_path / "b"), out)
    assert foods_by_mask(out) == [("lunch.png", "blue")]


def test_other_names_replace_every_mask_or_none(by_colour, tmp_path):
    photos = [tray(tmp_path / f"{at}.png", (RED, 0, 30 + at)) for at in range(2)]
    other, out = colour_segmenter(["background", "tomato", "peas", "plum"]), tmp_path / "out"
    segmentation.predict(by_colour, photos, out)
    with pytest.raises(segmentation.InputError, match="another list of classes"):
        segmentation.predict(other, photos[0], out)
    assert foods_by_mask(out) == [("0.png", "red"), ("1.png", "red")]
    segmentation.predict(other, photos, out)
    assert foods_by_mask(out) == [("0.png", "tomato"), ("1.png", "tomato")]


def test_a_run_that_is_stopped_leaves_tables_of_all_its_masks(by_colour, tmp_path):
    photos = [tray(tmp_path / f"{at}.png", (RED, 0, 10 + at)) for at in range(20)]
    results = segmentation.predict(by_colour, photos, tmp_path / "out", stream=True)
    next(results)
    results.close()
    assert 0 < len(foods_by_mask(tmp_path / "out")) < 20


def test_corrected_yolo_drafts_keep_their_names(tmp_path):
    def draft(stem, classes):
        writer = draft_writer("yolo")
        writer.start(Outputs(tmp_path), classes, [name.format(stem) for name in writer.patterns])
        writer.add(stem, one_image(np.zeros((50, 50, 3), "u1")), [Shape("banana", (5, 5, 30, 30))])

    draft("first", ["banana", "apple"])
    (tmp_path / "yolo/labels/train/first.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    with pytest.raises(segmentation.InputError, match="another list of classes"):
        draft("second", ["apple", "banana"])
    draft("second", ["banana", "apple"])
    listing = read_source(tmp_path / "yolo")
    assert [each.shapes[0].label for each in listing.shapes.values()] == ["banana"] * 2
    assert listing.drafts == {"images/train/second.jpg"}


def test_a_score_on_drafts_says_how_many_are_uncorrected(by_colour, tmp_path):
    for at in range(3):
        tray(tmp_path / f"data/images/test/{at}.png", (COLOURS[at + 1], 8 * at, 40))
    out = tmp_path / "out"
    segmentation.predict(by_colour, tmp_path / "data/images", out, labelme=True, coco=True)
    shutil.copytree(out / "masks", tmp_path / "data/masks/test")
    shutil.copy(out / "classes.txt", tmp_path / "data")
    for format in ("labelme", "coco"):
        shutil.copytree(out / format, tmp_path / format / "test")
    edited = json.loads((file := tmp_path / "labelme/test/0.json").read_text())
    edited["shapes"][0]["points"][0][1] += 5
    file.write_text(json.dumps(edited))
    for data, count in (("data", 3), ("coco", 3), ("labelme", 2)):
        (note,) = segmentation.evaluate(by_colour, tmp_path / data).notes
        assert f"labels of {count} photos" in note


def test_labelme_paints_a_food_that_lies_on_another_last(by_colour, tmp_path):
    photo = np.zeros((64, 64, 3), np.uint8)
    photo[4:60, 4:60], photo[20:40, 20:40] = BLUE, RED
    (result,) = segmentation.predict(by_colour, photo, tmp_path, labelme=True)
    painted = Image.new("L", (64, 64))
    for shape in json.loads((tmp_path / "labelme/image-0.json").read_text())["shapes"]:
        points = list(map(tuple, shape["points"]))
        ImageDraw.Draw(painted).polygon(points, CLASSES.index(shape["label"].strip("_")))
    assert (np.asarray(painted) == result.mask).mean() > 0.97
