from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from data_tools.datasets.sample import draw_plate
from data_tools.datasets.sources import read_source
from data_tools.formats.listing import Photo
from data_tools.formats.shapes import Shape
from data_tools.formats.writers import draft_writer
from data_tools.images.drawing import free_place
from data_tools.images.inputs import one_image
from data_tools.support.outputs import Outputs
from fridgesnap_ml import load_classifier
from fridgesnap_ml.classification.serving.classifier import Guess
from fridgesnap_ml.classification.serving.examples import Example, without_superseded
from fridgesnap_ml.detection.boxes import intersection
from fridgesnap_ml.detection.data import BoxSet
from fridgesnap_ml.detection.evaluation import BoxTally
from fridgesnap_ml.detection.findings import Detection, Found
from fridgesnap_ml.detection.two_stage.selection import WHOLE, select

LEFT, RIGHT = (0, 0, 0.4, 0.4), (0.5, 0, 0.9, 0.4)


def named(label, box, objectness, probability=1.0, known=1.0):
    return Found((Guess(label, probability),), box, objectness, known)


UNKNOWN = named("milk", WHOLE, 0.03, 0.9, known=0.1)


def labels(*candidates, whole=UNKNOWN, **options):
    return [[each.label for each in part] for part in select(candidates, whole, **options)]


def test_an_object_is_found_once_and_a_weak_box_is_dropped():
    boxes = [(LEFT, 0.5), ((0.1, 0.1, 0.3, 0.3), 0.4), (RIGHT, 0.3), ((0, 0.6, 0.2, 0.9), 0.001)]
    foods, unsure = select([named("egg", *each) for each in boxes], UNKNOWN)
    assert ([each.box for each in foods], unsure) == ([LEFT, RIGHT], [])


def test_an_unlikely_name_is_unsure_and_never_hides_a_sure_one():
    objects = (
        named("crisps", LEFT, 0.9, 0.4),
        named("egg", LEFT, 0.2),
        named("ham", RIGHT, 0.5, 0.3),
    )
    assert labels(*objects) == [["egg"], ["ham"]]
    assert labels(*objects, threshold=0.25) == [["egg", "ham"], []]


def test_one_doubtful_object_does_not_make_a_photo_one_of_food():
    frisbee = named("mushrooms", LEFT, 0.2, 0.8, known=0.6)
    assert labels(frisbee) == [[], ["mushrooms"]]
    assert labels(frisbee, named("egg", RIGHT, 0.5)) == [["egg", "mushrooms"], []]


def test_a_plate_gives_its_foods_and_a_pizza_stays_whole():
    parts = named("peas", LEFT, 0.2, 0.9), named("rice", RIGHT, 0.1, 0.9)
    steak = named("steak", WHOLE, 0.6, 0.8)
    assert labels(steak, *parts, whole=steak) == [["peas", "rice"], []]
    assert labels(named("pizza", WHOLE, 0.6, 0.99), *parts) == [["pizza"], []]


def test_a_close_up_gives_its_food_once():
    pieces = [named("egg", LEFT, 0.5), named("egg", RIGHT, 0.4), named("lime", LEFT, 0.1)]
    whole = named("egg", WHOLE, 0.03, 0.9)
    assert select(pieces, whole) == ([named("egg", (0, 0, 0.9, 0.4), 0.5)], [])
    assert labels(whole=whole) == [["egg"], []]
    assert labels() == [[], []]


def test_captions_of_crowded_boxes_do_not_cover_each_other():
    taken = []
    for _ in range(20):
        place = free_place((5, 5, 50, 50), (90, 16), (400, 300), taken)
        assert not intersection(np.array(place), np.reshape(taken, (-1, 4))).any()
        assert min(place) >= 0
        taken.append(place)


@pytest.mark.parametrize("format", ["yolo", "coco", "labelme"])
def test_written_boxes_read_back_as_a_data_set(format, tmp_path):
    writer, outputs, classes = draft_writer(format), Outputs(tmp_path), ["no", "crème: fraîche"]
    image = one_image(np.random.default_rng(0).integers(256, size=(100, 200, 3), dtype="u1"))
    writer.start(outputs, classes, [])
    writer.add("a", image, [Shape(classes[1], (20, 10, 100, 60))])
    writer.finish()
    assert len(read_source(tmp_path).drafts) == 1
    (annotated,) = read_source(tmp_path).shapes.values()
    ((shape, box),) = annotated.boxes()
    assert (shape.label, box) == (classes[1], pytest.approx((0.1, 0.1, 0.5, 0.6)))


def test_the_newest_name_of_a_pack_wins_and_others_keep_theirs():
    pack, other = np.eye(2)
    taught = [("ham", pack, "1"), ("egg", other, "1"), ("tofu", pack, "2"), ("feta", pack, "2")]
    kept = without_superseded([Example(*each) for each in taught])
    assert [each.label for each in kept] == ["egg", "tofu", "feta"]


def score(truths, found):
    photos = [Photo(Path(str(at)), str(at), "", "test") for at in range(len(truths))]
    boxes = {photo.path: own for photo, own in zip(photos, truths, strict=True)}
    tally = BoxTally(
        BoxSet("", None, photos, {}, False, boxes=boxes), ["egg", "ham", "lime", "milk"]
    )
    for photo, foods in zip(photos, found, strict=True):
        tally.add(photo, Detection(None, foods, (1, 1)))
    return tally.summary(), tally.per_class()


def test_scores_by_hand():
    truths = [
        [Shape("egg", LEFT), Shape("egg", RIGHT), Shape("milk", LEFT)],
        [Shape("egg", LEFT)],
    ]
    found = [
        [named("egg", LEFT, 0.9), named("egg", LEFT, 0.8), named("lime", LEFT, 0.1)],
        [named("egg", (0, 0, 0.4, 0.3), 0.7)],
    ]
    scores, table = score(truths, found)
    # Two of three pairs are found. The egg's ranks are hit, repeat, hit, of three true boxes.
    assert (scores["precision"], scores["recall"]) == pytest.approx((2 / 3, 2 / 3))
    np.testing.assert_allclose(table.box_ap50, [(1 + 2 / 3) / 3, np.nan, 0])


def test_a_class_that_the_model_lacks_is_not_scored():
    scores = score([[Shape("Egg", LEFT), Shape("tofu", RIGHT)]], [[named("egg", LEFT, 0.9)]])[0]
    assert (scores["recall"], scores["coco_ap"]) == (1, 1)


def test_difficult_and_crowd_boxes_are_neither_missed_nor_false():
    crowd, piece = (0, 0.5, 1, 1), (0.1, 0.6, 0.2, 0.7)
    truths = [
        [Shape("egg", LEFT), Shape("egg", RIGHT, difficult=True), Shape("egg", crowd, crowd=True)],
        [Shape("egg", LEFT, difficult=True)],
    ]
    found = [[named("egg", box, s) for box, s in ((RIGHT, 0.9), (piece, 0.8), (LEFT, 0.7))], []]
    scores = score(truths, found)[0]
    assert (scores["box_ap50"], scores["recall"], scores["precision"]) == (1, 1, 1)


@pytest.mark.parametrize("seed", range(5))
def test_cocos_ap_is_that_of_pycocotools(seed):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    rng, names = np.random.default_rng(seed), ["egg", "ham", "milk"]
    truths, found, boxes, results = [], [], [], []
    for photo in range(12):
        truths.append([])
        found.append([])
        for _ in range(rng.integers(6)):
            box, kind = np.r_[rng.random(2), rng.uniform(0.1, 0.5, 2)], int(rng.integers(3))
            is_crowd = bool(rng.random() < 0.1)
            entry = {"image_id": photo, "category_id": kind, "bbox": list(box), "area": 1}
            boxes.append(entry | {"id": len(boxes) + 1, "iscrowd": is_crowd})
            truths[-1].append(Shape(names[kind], (*box[:2], *box[:2] + box[2:]), crowd=is_crowd))
            for _ in range(rng.integers(3)):
                near, chance = np.abs(box + rng.normal(0, 0.02, 4)), rng.random()
                said = kind if rng.random() < 0.8 else int(rng.integers(3))
                results.append(entry | {"category_id": said, "bbox": list(near), "score": chance})
                found[-1].append(named(names[said], (*near[:2], *near[:2] + near[2:]), chance))
    truth = COCO()
    truth.dataset = {"info": {}, "images": [{"id": at} for at in range(12)], "annotations": boxes}
    truth.dataset["categories"] = [{"id": at} for at in range(3)]
    truth.createIndex()
    theirs = COCOeval(truth, truth.loadRes(results), "bbox")
    theirs.evaluate()
    theirs.accumulate()
    theirs.summarize()
    ours = score(truths, found)[0]
    assert (ours["coco_ap"], ours["coco_ap50"]) == pytest.approx(theirs.stats[:2], abs=1e-6)
    assert 0.05 < ours["coco_ap"] < ours["coco_ap50"] < 1


def test_patch_evidence_is_hottest_on_the_food_that_is_asked_about(named):
    rng, photo = np.random.default_rng(3), Image.new("RGB", (400, 400), "white")
    corners = {"tomato": (20, 200), "banana": (210, 30)}
    for name, corner in corners.items():
        picture, mask = draw_plate([name], rng)
        photo.paste(picture.resize((160, 160), box=Image.fromarray(mask).getbbox()), corner)
    classifier = load_classifier(named.folder)
    for name, (left, top) in corners.items():
        explained = classifier.explain(photo, name)
        y, x = np.unravel_index(explained.heatmap.argmax(), (400, 400))
        assert explained.method == "patches"
        assert left <= x <= left + 160 and top <= y <= top + 160
