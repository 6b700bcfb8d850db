"""Each labelling tool's export of the same rectangles must give the same masks and boxes."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageFilter
from pycocotools import mask as coco

from data_tools.datasets.manifest import load_manifest
from data_tools.datasets.mask_set import load_masks
from data_tools.datasets.sources import read_source
from data_tools.formats.writers import draft_writer
from data_tools.images.inputs import one_image
from data_tools.support.errors import InputError
from data_tools.support.outputs import Outputs
from segmentation.serving.shapes import as_polygons

# An egg lies on the rice, and is listed first.
SHAPES = {"egg": (30, 20, 50, 40), "rice": (10, 10, 90, 60)}
TRUTH = np.full((80, 120), "background")
TRUTH[10:60, 10:90], TRUTH[20:40, 30:50] = "rice", "egg"
STEMS = [f"é {number}" for number in range(8)]


def corners(box):
    a, b, c, d = box
    return [[a, b], [c, b], [c, d], [a, d]]


def write(root, name, content):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content.astype(np.uint8)).save(root / name)
    else:
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content))


def as_coco(root, kind="polygon"):
    def segmentation(name):
        pixels = np.asfortranarray((name == TRUTH).astype(np.uint8))
        if kind == "compressed":
            return {"size": [80, 120], "counts": coco.encode(pixels)["counts"].decode()}
        edges = np.flatnonzero(np.diff(pixels.ravel("F"), prepend=0, append=9))
        runs = {"size": [80, 120], "counts": np.diff(edges, prepend=0).tolist()}
        return runs if kind == "crowd" else [np.ravel(corners(SHAPES[name])).tolist()]

    ids = {"egg": 7, "rice": 90}
    images = [
        {"id": 5 * at, "file_name": f"C:\\mine\\{stem}.png", "width": 120, "height": 80}
        for at, stem in enumerate(STEMS)
    ]
    shapes = [
        {"image_id": image["id"], "category_id": ids[name], "bbox": [a, b, c - a, d - b]}
        | {"segmentation": segmentation(name), "iscrowd": int(kind == "crowd")}
        for image in images
        for name, (a, b, c, d) in SHAPES.items()
    ]
    categories = [{"id": number, "name": name} for name, number in ids.items()]
    write(root, "all.json", {"images": images, "annotations": shapes, "categories": categories})


def as_labelme(root):
    shapes = [{"label": name, "points": corners(box)} for name, box in SHAPES.items()]
    for stem in STEMS:
        write(root, f"ann/{stem}.json", {"shapes": shapes, "imagePath": f"..\\images\\{stem}.png"})


def as_yolo(root, polygons=True):
    write(root, "data.yaml", "train: /content/drive/images\nnames: {0: egg, 1: rice}")
    rows = [
        corners((a, b, c, d)) if polygons else [[(a + c) / 2, (b + d) / 2], [c - a, d - b]]
        for a, b, c, d in SHAPES.values()
    ]
    lines = [
        " ".join(map(str, [at, *np.divide(row, [120, 80]).ravel()])) for at, row in enumerate(rows)
    ]
    for stem in STEMS:
        write(root, f"labels/{stem}.txt", "\n".join(lines))


def as_via(root):
    regions = [
        {
            "region_attributes": {"name": name},
            "shape_attributes": {
                "name": "rect",
                "x": str(a),
                "y": b,
                "width": c - a,
                "height": d - b,
            },
        }
        for name, (a, b, c, d) in SHAPES.items()
    ]
    write(
        root, "via.json", {stem: {"filename": f"{stem}.png", "regions": regions} for stem in STEMS}
    )


def as_voc(root):
    sides = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    objects = "".join(
        f"<object><name>{n}</name><bndbox>{sides.format(*b)}</bndbox></object>"
        for n, b in SHAPES.items()
    )
    for stem in STEMS:
        write(
            root,
            f"Annotations/{stem}.xml",
            f"<annotation><filename>{stem}.png</filename>{objects}</annotation>",
        )


def as_pictures(root, list_name, text, file, values):
    write(root, list_name, text)
    for stem in STEMS:
        write(root, file.format(stem), np.array(values)[(TRUTH == "egg") + 2 * (TRUTH == "rice")])


WRITERS = {
    "coco": as_coco,
    "coco-compressed": lambda root: as_coco(root, "compressed"),
    "coco-crowd": lambda root: as_coco(root, "crowd"),
    "labelme": as_labelme,
    "yolo": as_yolo,
    "via": as_via,
    "cvat": lambda root: as_pictures(
        root,
        "labelmap.txt",
        "# label:color_rgb:parts:actions\negg:9,8,7::\nbackground:0,0,0::\nrice:0,99,0::",
        "SegmentationClass/{}.png",
        [[0, 0, 0], [9, 8, 7], [0, 99, 0]],
    ),
    "roboflow": lambda root: as_pictures(
        root,
        "images/_classes.csv",
        "Pixel Value, Class\n0, background\n1, egg\n2, rice",
        "images/{}_mask.png",
        [0, 1, 2],
    ),
    "greys": lambda root: as_pictures(
        root, "classes.txt", "0 background\n60 egg\n255 rice", "masks/{}_mask.png", [0, 60, 255]
    ),
}


@pytest.fixture
def root(tmp_path):
    rng = np.random.default_rng(0)
    for stem in STEMS:
        write(
            tmp_path / "set",
            f"images/{stem}.png",
            np.kron(rng.integers(256, size=(8, 12, 3)), np.ones((10, 10, 1))),
        )
    return tmp_path / "set"


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("tool", WRITERS)
def test_every_format_gives_the_same_masks(root, tool, zipped):
    WRITERS[tool](root)
    data = load_masks(shutil.make_archive(root, "zip", root.parent, "set") if zipped else root)
    assert (len(data.pairs), data.classes) == (8, ["background", "egg", "rice"])
    assert (np.take(data.classes, data.pairs[0].labels()) == TRUTH).mean() > 0.975


@pytest.mark.parametrize("writer", [as_coco, as_voc, lambda root: as_yolo(root, polygons=False)])
def test_boxes_become_crops_that_stay_with_their_photo(root, writer):
    writer(root)
    for annotated in read_source(root).shapes.values():
        found = [np.multiply(box, [120, 80] * 2) for _, box in annotated.boxes()]
        np.testing.assert_allclose(found, list(SHAPES.values()), atol=1)
    crops = load_manifest(root).photos
    assert (len(crops), len({(crop.scene, crop.split) for crop in crops})) == (16, 8)


def test_two_kinds_of_annotation_need_a_choice(root):
    as_coco(root)
    as_labelme(root)
    with pytest.raises(InputError, match=r"2 kinds of annotation.*coco:"):
        load_masks(root)
    assert len(load_masks(f"labelme:{root}").pairs) == len(load_masks(root / "all.json").pairs) == 8


def test_a_path_never_leads_outside_the_data_set(root):
    as_labelme(root)
    (root / f"images/{STEMS[0]}.png").rename(root.parent / "outside.png")
    write(root, f"ann/{STEMS[0]}.json", {"shapes": [], "imagePath": "../../outside.png"})
    data = load_masks(root)
    assert (len(data.pairs), list(data.left_out)) == (7, [f"ann/{STEMS[0]}.json"])


def test_drafted_polygons_read_back_as_the_mask_with_its_hole(root):
    mask = np.uint8((TRUTH == "rice") * 1)
    outputs, writer = Outputs(root.parent / "drafts", []), draft_writer("labelme")
    photo = one_image(root / f"images/{STEMS[0]}.png")
    writer.start(outputs, ["rice"], [])
    writer.add("a", photo, as_polygons(mask, ["background", "rice"]))
    drafted = load_masks(root.parent / "drafts/labelme", needs=())
    assert (drafted.pairs[0].labels() == mask).mean() > 0.99


def test_the_audit_shows_masks_pixels_and_poor_photos(root, command, tmp_path):
    WRITERS["greys"](root)
    dark, blurred = (root / f"images/{stem}.png" for stem in STEMS[:2])
    Image.open(dark).point(lambda level: level // 6).save(dark)
    Image.open(blurred).filter(ImageFilter.GaussianBlur(6)).save(blurred)
    assert command("data_tools.audit", root, "--out", tmp_path / "o")[0] == 0
    assert pd.read_csv(tmp_path / "o/table1.csv").set_index("class").pixels["egg"] == 8 * 400
    assert pd.read_csv(tmp_path / "o/problems.csv").problem.tolist() == ["dark", "blurred"]
    assert (tmp_path / "o/audit.html").read_text().count("<img") == 10


@pytest.mark.parametrize("name", ["coco", "yolo", "via", "cvat", "roboflow-png"])
def test_the_real_exports(shared, name):
    data = load_masks(shared / "annotation-exports" / name, needs=())
    assert all(any(pair.present) for pair in data.pairs[:2])
    assert len(data.left_out) < len(data.pairs)
