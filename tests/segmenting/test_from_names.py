import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import segmentation as api
from data_tools.datasets.mask_set import load_masks
from data_tools.datasets.sample import draw_plate
from data_tools.images.overlay import overlay
from data_tools.support.errors import InputError
from segmentation.zero_shot import learning
from segmentation.zero_shot.boxes import mask_from_boxes
from segmentation.zero_shot.head import Head
from segmentation.zero_shot.scene import SIDE, Scene
from tests.segmenting.colours import CLASSES, COLOURS, tray


def test_leftovers_by_hand(by_colour, tmp_path):
    red, green = COLOURS[1:3]
    tray(tmp_path / "a.png", (red, 0, 32), (green, 40, 56))
    # Alone, the second patch would be blue, which was not served. This photo is also larger.
    tray(tmp_path / "=b.png", (red, 0, 8), ((0, 200, 255), 40, 48), side=128)
    tray(tmp_path / "c.png", (green, 0, 64))
    tray(tmp_path / "empty.png")
    rows = "After;Before\n=b.png;a.png\nc.png;a.png\nlost.png;a.png\na.png;empty.png\n"
    (tmp_path / "pairs.csv").write_text(rows, encoding="utf-16")
    result = api.leftovers(by_colour, tmp_path / "pairs.csv", tmp_path / "out")
    table = pd.read_csv(tmp_path / "out/leftovers.csv")
    assert table.food.tolist() == ["red", "green"] * 2
    assert table.after[0] == "'=b.png"
    np.testing.assert_allclose(table.share_left, [0.25, 0.5, 0, 1], atol=0.03)
    np.testing.assert_allclose(result.waste.share_left, [0.75, 0.125], atol=0.03)
    assert list(result.left_out) == ["lost.png", "a.png"]
    assert "not of weight" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.png,b.png\n", "header row"),
        ("before,after\na.png,\n", "line 2"),
        ("before,after", "no pair"),
    ],
)
def test_a_faulty_list_of_pairs_names_its_cause(text, cause, by_colour, tmp_path):
    (tmp_path / "pairs.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        api.leftovers(by_colour, tmp_path / "pairs.csv")


def test_drafts_are_a_data_set_alone_and_beside_masks(by_colour, tmp_path):
    for at in range(3):
        tray(tmp_path / f"new/{at}.png", (COLOURS[at + 1], 8 * at, 40))
    tray(tmp_path / "new/doubtful.png", ((200, 190, 0), 0, 40))
    out = tmp_path / "out"
    results = api.predict(by_colour, tmp_path / "new", out, labelme=True, coco=True)
    assert pd.read_csv(out / "to_correct.csv")["mask"][0] == "doubtful.png"
    coco = json.loads((out / "coco/annotations/instances_default.json").read_text())
    assert len(coco["annotations"]) == 4
    shutil.rmtree(tmp_path / "new")
    for format, agreement in (("coco", 1), ("labelme", 0.97)):
        pairs = load_masks(out / format, needs=()).with_classes(CLASSES).pairs
        for pair, result in zip(pairs, results, strict=True):
            assert (pair.labels() == result.mask).mean() >= agreement

    data = tmp_path / "data"
    for split in ("train", "test"):
        tray(data / f"images/{split}/a.png", (COLOURS[1], 0, 7 * len(split)))
        (data / "masks" / split).mkdir(parents=True)
        Image.new("L", (64, 64), 1).save(data / f"masks/{split}/a.png")
    (data / "classes.txt").write_text("\n".join(CLASSES))
    shutil.copytree(out / "labelme", data / "labelme")
    joined = load_masks(data, needs=())
    assert (len(joined.pairs), len(joined.part("test")), joined.classes) == (6, 1, CLASSES)


def test_the_legend_is_below_the_photo():
    photo = Image.new("RGB", (600, 500), (10, 20, 30))
    labels = np.zeros((500, 600), np.uint8)
    labels[400:] = 1
    drawn = np.asarray(overlay(photo, labels, CLASSES))
    assert len(drawn) > 500
    assert (drawn[:390] == (10, 20, 30)).all()


def scene_of(labels):
    """A scene in which the backbones see each of four things as one axis."""
    axes = np.eye(4, dtype="f4")[labels.ravel()]
    photo = Image.fromarray(COLOURS[labels]).resize((128, 128), Image.Resampling.NEAREST)
    return Scene(photo, np.stack([axes] * 3, axis=1), axes)


@pytest.fixture
def head(monkeypatch):
    def mean_embeddings(scene, regions):
        return np.array([scene.embeddings[region].mean(axis=0) for region in regions])

    monkeypatch.setattr("segmentation.zero_shot.head.embed_regions", mean_embeddings)
    axes = np.eye(4, dtype="f4") * 0.2
    return Head(axes[1:], axes[1:], axes[:1])


def three_foods():
    labels = np.zeros((SIDE, SIDE), np.uint8)
    labels[2:10, 2:10], labels[2:10, 20:30], labels[20:30, 2:10] = 1, 2, 3
    return labels


def labels_from(head, scene):
    return head.logits(scene).argmax(axis=-1)[2::4, 2::4]


def test_masks_correct_the_names_that_they_show_and_leave_the_others(head):
    labels = three_foods()
    np.testing.assert_array_equal(labels_from(head, scene_of(labels)), labels)
    seen = np.where(labels == 3, 0, labels)
    swapped = np.array([0, 2, 1, 3], np.uint8)
    taught = learning.corrected(head, [learning.sample(head, scene_of(seen), swapped[seen], 1, 0)])
    np.testing.assert_array_equal(labels_from(taught, scene_of(labels)), swapped[labels])


def test_a_food_that_is_not_listed_is_background(head):
    labels, two = three_foods(), head.classes[:2]
    narrow = Head(two, head.foods, head.backgrounds, others=head.classes)
    np.testing.assert_array_equal(labels_from(narrow, scene_of(labels)), labels % 3)


def test_a_box_is_filled_only_where_its_food_is(head):
    labels = three_foods()
    drafted = mask_from_boxes(head, scene_of(labels), [(2, (0, 0, 0.45, 0.45))])
    np.testing.assert_array_equal(drafted[2::4, 2::4], 2 * (labels == 1))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "give photos"),
        ({"classes": ["background"]}, "1 to 254 foods"),
        ({"classes": ["rice"], "epochs": 3}, "does nothing"),
        ({"classes": ["rice"], "recipe": "unet"}, "for the recipe best"),
        ({"classes": ["rice"], "data": "sample", "limit": 4}, "list of classes lacks"),
    ],
)
def test_what_cannot_work_with_names_is_refused(options, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        api.train(out=tmp_path / "run", **options)


def test_names_alone_outline_a_plate_and_teach_a_student(pretrained, tmp_path):
    pretrained("siglip2_base")
    rng, names = np.random.default_rng(0), ["tomato", "banana"]
    for at in range(3):
        (tmp_path / "photos").mkdir(exist_ok=True)
        photo, mask = draw_plate(names, rng)
        photo.save(tmp_path / f"photos/{at}.png")
    run = api.train(
        None, tmp_path / "run", classes=names, unlabelled=tmp_path / "photos", size=56, epochs=1
    )
    teacher = api.load_segmenter(run.trial_path("names", ".keras"))
    assert teacher.classes == api.load_segmenter(run.folder).classes == ["background", *names]
    # It does not take every drawn blob for a food, but what it marks must be one.
    found, true = teacher.segment(photo) > 0, np.asarray(mask) > 0
    assert true[found].mean() > 0.9
    assert found[true].mean() > 0.3
    assert not teacher.segment(Image.new("RGB", (200, 200), "white")).any()
    with pytest.raises(InputError, match="unlabelled"):
        api.export(teacher, tmp_path / "phone")
    assert len(api.load_segmenter(run.folder).training_photos.records) == 3


def test_a_few_masks_teach_what_the_names_do_not_say(pretrained, tmp_path):
    pretrained("siglip2_base")
    rng, data = np.random.default_rng(1), tmp_path / "plates"
    for at, split in enumerate(["train", "train", "test"]):
        photo, mask = draw_plate(["tomato"], rng)
        for part, picture in (("images", photo), ("masks", Image.fromarray(mask.clip(0, 1)))):
            (data / part / split).mkdir(parents=True, exist_ok=True)
            picture.save(data / part / split / f"{at}.png")
    (data / "classes.txt").write_text("background\ntomato\n")
    run = api.train(data, tmp_path / "run", classes=["tomato"])
    true, found = mask > 0, api.load_segmenter(run.folder).segment(photo) > 0
    iou = (found & true).sum() / (found | true).sum()
    assert iou > 0.6
    assert run.table("per_class").iou[1] == pytest.approx(iou, abs=1e-3)
