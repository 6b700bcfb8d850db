"""What a folder is read as, where its shapes land, and when it is refused."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from data_tools.datasets.manifest import load_manifest
from data_tools.datasets.mask_set import load_masks
from data_tools.datasets.sources import read_source
from data_tools.datasets.stored import read_split
from data_tools.formats import lookup
from data_tools.support.errors import InputError

WIDTH, HEIGHT = 120, 80
BOX = (10, 10, 40, 30)
SHARES = np.divide(BOX, [WIDTH, HEIGHT] * 2)
ROW = f"{25 / WIDTH} {20 / HEIGHT} {30 / WIDTH} {20 / HEIGHT}"
# What turns an upright picture into the pixels that are stored under each EXIF orientation.
STORED = {
    1: lambda x: x,
    2: np.fliplr,
    3: lambda x: np.rot90(x, 2),
    4: np.flipud,
    5: lambda x: x.swapaxes(0, 1),
    6: np.rot90,
    7: lambda x: np.rot90(x, 2).swapaxes(0, 1),
    8: lambda x: np.rot90(x, 3),
}


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def photo(path, orientation=1, with_food=True):
    """A grey pattern of its own, with a red block at `BOX` when it is shown upright."""
    rng = np.random.default_rng(list("/".join(path.parts[-3:]).encode()))
    pixels = np.kron(rng.integers(90, 170, (8, 12, 1)), np.ones((10, 10, 3)))
    if with_food:
        pixels[10:30, 10:40] = (220, 20, 20)
    exif = Image.Exif()
    exif[0x0112] = orientation
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.uint8(STORED[orientation](pixels))).save(path, exif=exif, quality=95)


def stored_box(orientation):
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[10:30, 10:40] = 1
    stored = Image.fromarray(STORED[orientation](mask))
    return stored.getbbox(), stored.size


def voc(label, box=BOX, size=(WIDTH, HEIGHT), more=""):
    sides = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>".format(*box)
    size = "<size><width>{}</width><height>{}</height></size>".format(*size)
    entry = f"<object><name>{label}</name>{more}<bndbox>{sides}</bndbox></object>"
    return f"<annotation>{size}{entry}</annotation>"


def coco(names, box=BOX, size=(WIDTH, HEIGHT), **more):
    left, top, right, bottom = box
    images = [{"id": n, "file_name": n, "width": size[0], "height": size[1]} for n in names]
    bbox = [left, top, right - left, bottom - top]
    entries = [{"image_id": name, "category_id": 1, "bbox": bbox} for name in names]
    return {
        "images": images,
        "annotations": entries,
        "categories": [{"id": 1, "name": "egg"}],
    } | more


def boxes(listing):
    return {name: [(s.label, box) for s, box in a.boxes()] for name, a in listing.shapes.items()}


def assert_on_the_food(listing, count):
    found = [box for own in boxes(listing).values() for _, box in own]
    np.testing.assert_allclose(found, [SHARES] * count, atol=0.01)


@pytest.fixture
def days(tmp_path):
    """Sixteen photos in `monday/` and `tuesday/`."""
    paths = [tmp_path / day / f"{n}.jpg" for day in ("monday", "tuesday") for n in range(8)]
    for path in paths:
        photo(path)
    return paths


def label_as_voc(paths, labels=("egg", "ham")):
    for number, path in enumerate(paths):
        put(path.with_suffix(".xml"), voc(labels[number % len(labels)]))


def test_annotations_that_cover_the_photos_win_over_folder_names(days, tmp_path):
    label_as_voc(days)
    assert read_source(tmp_path).classes == ["egg", "ham"]
    assert {p.label for p in read_source(f"folders:{tmp_path}").photos} == {"monday", "tuesday"}


@pytest.mark.parametrize(("count", "labels"), [(8, ("egg", "ham")), (16, ("object",))])
def test_two_plausible_readings_are_both_named(days, tmp_path, count, labels):
    label_as_voc(days[:count], labels)
    with pytest.raises(InputError, match=r"folders:.* or voc:"):
        read_source(tmp_path)


def test_a_stray_annotation_is_named_and_the_folders_stand(days, tmp_path):
    label_as_voc(days[:1])
    listing = read_source(tmp_path)
    assert (listing.format, "Pascal VOC, on 1 photo" in listing.notes[0]) == ("class folders", True)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("createml.json", '{{"image": "{}", "label": "egg", "coordinates": {{"x": 1}}}}'),
        ("boxes.csv", "filename,class,xmin,ymin,xmax,ymax\n{},egg,1,2,3,4"),
        ("sheet.csv", "img,class\n{},egg"),
    ],
)
def test_annotations_that_we_cannot_read_are_refused(days, tmp_path, name, line):
    put(tmp_path / name, "\n".join(line.format(f"{p.parent.name}/{p.name}") for p in days * 2))
    with pytest.raises(InputError, match=f"do not read: {name}.*folders:"):
        read_source(tmp_path)


def test_captions_beside_class_folders_are_only_mentioned(days, tmp_path):
    for path in days:
        put(path.with_suffix(".txt"), "a nice lunch")
    assert "monday/0.txt and 15 other files" in read_source(tmp_path).notes[0]


def test_a_list_in_the_folder_wins_unless_it_half_agrees(days, tmp_path):
    def write_list(labels):
        rows = [f"{p.parent.name}/{p.name},{label}" for p, label in zip(days, labels, strict=True)]
        put(tmp_path / "labels.csv", "\n".join(["path,label", *rows]))

    write_list(["egg", "ham"] * 8)
    assert [p.label for p in read_source(tmp_path).photos] == ["egg", "ham"] * 8
    write_list(["monday", "tuesday"] * 8)
    with pytest.raises(InputError, match=r"folders:.* or list:"):
        read_source(tmp_path)


def test_roboflows_one_hot_lists(tmp_path):
    for split in ("train", "valid"):
        for name in "abc":
            photo(tmp_path / split / f"{name}.jpg")
        put(
            tmp_path / split / "_classes.csv",
            "filename, egg, ham\na.jpg, 1, 0\nb.jpg, 0, 1\nc.jpg, 1, 1",
        )
    listing = read_source(tmp_path)
    assert [(p.label, p.split) for p in listing.photos] == [
        (label, split) for split in ("train", "val") for label in ("egg", "ham")
    ]
    assert "several labels" in listing.left_out["train/c.jpg"]


def yolo(root, folders, row=f"0 {ROW}"):
    for folder, count in folders.items():
        for number in range(count):
            photo(root / "images" / folder / f"{number}.jpg")
            put(root / "labels" / folder / f"{number}.txt", row)


@pytest.mark.parametrize("given", ["", "data.yaml"])
@pytest.mark.parametrize(
    "splits",
    [
        "train: [images/a, images/b/x]\nval: images/c\ntest: ./images/d/",
        "path: /content/set\ntrain: [images/a, images/b]\nval: val.txt\ntest: ../images/d",
    ],
)
def test_a_yamls_folders_and_lists_are_the_splits(tmp_path, splits, given):
    yolo(tmp_path, {"a": 2, "b/x": 2, "c": 2, "d": 2, "e": 1})
    put(tmp_path / "val.txt", "./images/c/0.jpg\nC:\\set\\images\\c\\1.jpg")
    put(tmp_path / "data.yaml", f"{splits}\nnames: [egg]")
    listing = read_source(tmp_path / given)
    assert [p.split for p in listing.photos] == ["train"] * 4 + ["val"] * 2 + ["test"] * 2
    assert listing.left_out == {"images/e/0.jpg": "it is in no split of data.yaml"}


def test_a_validation_split_that_repeats_train_is_not_given(tmp_path):
    yolo(tmp_path, {"all": 3})
    put(tmp_path / "data.yaml", "train: images/all\nval: images/all\nnames: [egg]")
    assert {photo.split for photo in read_source(tmp_path).photos} == {"train"}


def test_each_yolo_folder_goes_by_its_own_list_unless_lists_disagree(tmp_path):
    yolo(tmp_path, {"train/batch": 1, "val": 1})
    put(tmp_path / "labels/train/classes.txt", "label\nham")
    put(tmp_path / "labels/val/classes.txt", "ham\nlabel")
    assert [own[0][0] for own in boxes(read_source(tmp_path)).values()] == ["label", "ham"]
    put(tmp_path / "data.yaml", "names: [label, ham]")
    with pytest.raises(InputError, match=r"data\.yaml and .*val.classes\.txt disagree"):
        read_source(tmp_path)


def test_a_yolo_photo_without_labels_is_background_but_an_unlabelled_split_is_not(tmp_path):
    yolo(tmp_path, {"train": 2})
    for name in ("images/train/bare.jpg", "images/test/bare.jpg", "runs/plot.jpg"):
        photo(tmp_path / name)
    put(tmp_path / "classes.txt", "egg")
    put(tmp_path / "notes.json", {"categories": [{"id": 0, "name": "egg"}]})  # Label Studio's
    listing = read_source(tmp_path)
    assert boxes(listing)["images/train/bare.jpg"] == []
    assert listing.notes == ("Background, with no label file: 1 photo.",)
    assert list(listing.left_out) == ["images/test/bare.jpg", "runs/plot.jpg"]


@pytest.mark.parametrize(
    ("keypoints", "setting"),
    [("0.9 0.9 2 0.8 0.7 0", ""), ("0.9 0.9 0.8 0.7", "kpt_shape: [2, 2]")],
)
def test_a_pose_gives_its_box(tmp_path, keypoints, setting):
    yolo(tmp_path, {"a": 2}, f"0 {ROW} {keypoints}")
    put(tmp_path / "data.yaml", f"names: [egg]\n{setting}")
    assert_on_the_food(read_source(tmp_path), 2)


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("on_stored_pixels", [False, True])
@pytest.mark.parametrize("tool", ["voc", "yolo"])
def test_a_box_lands_on_the_food_under_every_orientation(
    tmp_path, tool, on_stored_pixels, orientation
):
    photo(tmp_path / "a.jpg", orientation)
    box, size = stored_box(orientation if on_stored_pixels else 1)
    if tool == "voc":
        put(tmp_path / "a.xml", voc("egg", box, size))
    else:
        low, high = np.reshape(box, (2, 2)) / size
        put(tmp_path / "a.txt", "0 {} {} {} {}".format(*(low + high) / 2, *(high - low)))
        put(tmp_path / "classes.txt", "egg")
    assert_on_the_food(read_source(tmp_path), 1)


def test_where_the_picture_cannot_tell_the_other_photos_do_or_it_is_refused(tmp_path):
    Image.new("RGB", (WIDTH, HEIGHT)).save(tmp_path / "a.jpg", exif=exif_of(3))
    put(tmp_path / "a.xml", voc("egg", *stored_box(3)))
    with pytest.raises(InputError, match="EXIF orientation"):
        read_source(tmp_path)
    photo(tmp_path / "b.jpg", 6)
    put(tmp_path / "b.xml", voc("egg", *stored_box(6)))
    assert_on_the_food(read_source(tmp_path), 2)


def exif_of(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def test_label_studio_stretches_a_portrait_photos_shapes_to_its_stored_size(tmp_path):
    tmp_path /= "label/studio"  # these names seed the photo's pattern
    photo(tmp_path / "a.jpg", 6, with_food=False)
    stretched = SHARES * ([HEIGHT, WIDTH] * 2)
    info = {"contributor": "Label Studio"}
    put(tmp_path / "result.json", coco(["a.jpg"], stretched, (HEIGHT, WIDTH), info=info))
    assert_on_the_food(read_source(tmp_path), 1)


@pytest.mark.parametrize(
    ("box", "size"),
    [(SHARES, (WIDTH, HEIGHT)), (SHARES, (0, 0)), (np.multiply(BOX, 3.0), (360, 240))],
)
def test_shares_and_the_pixels_of_a_larger_original_are_scaled(tmp_path, box, size):
    photo(tmp_path / "a.jpg")
    put(tmp_path / "a.json", coco(["a.jpg"], box, size))
    assert_on_the_food(read_source(tmp_path), 1)


@pytest.mark.parametrize("scale", [2, 5])
def test_photos_shrunk_after_labelling_are_refused_where_no_size_is_stated(tmp_path, scale):
    shape = {"x": 10 * scale, "y": 10 * scale, "width": 30 * scale, "height": 20 * scale}
    regions = [{"shape_attributes": shape, "region_attributes": {"label": "egg"}}]
    for name in "ab":
        photo(tmp_path / f"{name}.jpg")
    put(
        tmp_path / "via.json",
        {name: {"filename": f"{name}.jpg", "size": 99999, "regions": regions} for name in "ab"},
    )
    with pytest.raises(InputError, match="resized after labelling"):
        read_source(tmp_path)


def test_vias_dropdown_gives_its_names_and_not_their_ids(tmp_path):
    photo(tmp_path / "a.jpg")
    shape = {"x": 10, "y": 10, "width": 30, "height": 20}
    regions = [{"shape_attributes": shape, "region_attributes": {"food": "2"}}]
    dropdown = {"type": "dropdown", "options": {"1": "ham", "2": "egg"}}
    project = {"_via_img_metadata": {"a": {"filename": "a.jpg", "regions": regions}}}
    put(tmp_path / "via.json", project | {"_via_attributes": {"region": {"food": dropdown}}})
    assert read_source(tmp_path).classes == ["egg"]


def test_cvats_rotation_in_each_of_its_exports(tmp_path):
    upright_before = (15, 5, 35, 35)  # a quarter turn about its centre gives BOX
    photo(tmp_path / "a.jpg")
    drawn = '<box label="egg" xtl="15" ytl="5" xbr="35" ybr="35" rotation="90"/>'
    image = f'<image name="a.jpg" width="120" height="80">{drawn}</image>'
    put(tmp_path / "annotations.xml", f"<annotations><version>1.1</version>{image}</annotations>")
    turn = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
    put(tmp_path / "a.xml", voc("egg", upright_before, more=turn))
    content = coco(["a.jpg"], upright_before)
    content["annotations"][0]["attributes"] = {"rotation": 90.0}
    put(tmp_path / "a.json", content)
    for format in ("cvat", "voc", "coco"):
        assert_on_the_food(read_source(f"{format}:{tmp_path}"), 1)


def test_cvats_painted_masks(tmp_path):
    photo(tmp_path / "a.jpg")
    drawn = '<mask label="egg" rle="1, 3, 2" left="7" top="4" width="3" height="2"/>'
    image = f'<image name="a.jpg" width="120" height="80">{drawn}</image>'
    put(tmp_path / "annotations.xml", f"<annotations><version>1.1</version>{image}</annotations>")
    labels = load_masks(tmp_path, needs=()).pairs[0].labels()
    assert np.argwhere(labels).tolist() == [[4, 8], [4, 9], [5, 7]]


def test_previews_of_annotations_are_not_photos(tmp_path):
    for folder in ("JPEGImages", "AnnotationsVisualization"):
        photo(tmp_path / folder / "a.jpg")
    put(tmp_path / "Annotations/a.xml", voc("egg", more="<difficult>1</difficult>"))
    listing = read_source(tmp_path)
    assert (list(listing.shapes), listing.left_out) == (["JPEGImages/a.jpg"], {})
    assert listing.shapes["JPEGImages/a.jpg"].shapes[0].difficult


def labelme(label):
    return {"shapes": [{"label": label, "points": [[10, 10], [40, 30]], "shape_type": "rectangle"}]}


def test_masks_and_polygons_are_one_data_set_and_a_mask_wins(tmp_path):
    put(tmp_path / "classes.txt", "background\nham\negg")
    for name in "ab":
        photo(tmp_path / f"images/{name}.jpg")
        put(tmp_path / f"images/{name}.json", labelme("Egg"))
    (tmp_path / "masks").mkdir()
    Image.new("L", (WIDTH, HEIGHT), 1).save(tmp_path / "masks/a.png")
    data = load_masks(tmp_path, needs=())
    assert (data.classes, data.left_out) == (["background", "ham", "egg"], {})
    assert [pair.labels()[20, 20] for pair in data.pairs] == [1, 2]
    assert "the masks are read" in data.notes[0]


def test_text_in_another_encoding_is_refused_by_name(tmp_path):
    for name, encoding in (("a", "utf-8"), ("b", "gbk")):
        photo(tmp_path / f"{name}.jpg")
        put(
            tmp_path / f"{name}.json",
            json.dumps(labelme("香蕉"), ensure_ascii=False).encode(encoding),
        )
    with pytest.raises(InputError, match=r"b\.json is not UTF-8"):
        read_source(tmp_path)


def test_the_first_line_says_what_was_read(tmp_path, capsys):
    yolo(tmp_path, {"train": 10, "test": 2}, f"0 {ROW}\n1 0.7 0.6 0.4 0.5")
    put(tmp_path / "data.yaml", "train: images/train\ntest: images/test\nnames: [egg, ham]")
    sizes = load_manifest(tmp_path).table().split.value_counts()
    assert capsys.readouterr().err.splitlines()[0] == (
        f"Read {tmp_path.name} (crops) as YOLO: 2 classes (egg, ham); 24 crops: {sizes['train']} "
        f"train, 4 test (from data.yaml), {sizes['val']} validation (drawn with seed 0)."
    )


def test_equal_crops_of_different_photos_are_on_one_side_or_marked(tmp_path):
    yolo(tmp_path, {"a": 12}, "0 0.75 0.5 0.4 0.7\n1 0.2 0.7 0.3 0.4")
    put(tmp_path / "classes.txt", "egg\nham")
    patch = Image.open(tmp_path / "images/a/0.jpg").crop((55, 0, 120, 80))
    for path in sorted(tmp_path.glob("images/a/*"))[:11]:
        picture = Image.open(path).convert("RGB")
        picture.paste(patch, (55, 0))
        picture.save(path, quality=95)
    eggs = [photo for photo in load_manifest(tmp_path).photos if photo.label == "egg"]
    assert len({photo.copy_set for photo in eggs}) == 2


def test_a_runs_crops_are_cut_again_after_the_cache_is_cleared(
    tmp_path, tiny, command, empty_cache
):
    import fridgesnap_ml as api

    yolo(tmp_path / "data", {"a": 10}, "0 0.75 0.5 0.4 0.7\n1 0.2 0.7 0.3 0.4")
    put(tmp_path / "data/classes.txt", "egg\nham")
    run = api.train(tmp_path / "data", tmp_path / "run", backbones="tiny", size=32)
    before = {p.path: p.path.read_bytes() for p in read_split(run.folder / "split.csv")}
    command("fridgesnap_ml.cache", "--clear")
    assert not any(path.exists() for path in before)
    assert before == {p.path: p.path.read_bytes() for p in read_split(run.folder / "split.csv")}


def test_given_splits_that_share_a_group_are_said_to_leak(days, tmp_path):
    rows = [
        f"{day}/{n}.jpg,{day},{'train' if n else 'test'},{day}{n // 2}"
        for day in ("monday", "tuesday")
        for n in range(8)
    ]
    put(tmp_path / "list.csv", "\n".join(["path,label,split,group", *rows]))
    notes = load_manifest(tmp_path / "list.csv").notes
    assert any("2 test photos are in a series or group" in note for note in notes)


def test_finding_photos_that_share_a_name_takes_linear_work(tmp_path, monkeypatch):
    calls, folded = [], lookup._folded
    monkeypatch.setattr(lookup, "_folded", lambda name: calls.append(name) or folded(name))

    def work(count):
        calls.clear()
        photos = [tmp_path / "img" / f"day{n}" / "0.jpg" for n in range(count)]
        index = lookup.PhotoLookup(tmp_path, photos)
        for path in photos:
            assert index.find(f"C:/{path.parent.name}/0.jpg", tmp_path / "all.json") == path
            assert index.find("0.jpg", tmp_path / "ann" / path.parent.name / "0.json") == path
        return len(calls)

    assert work(400) < 11 * work(40)


def test_a_predicted_folders_own_class_list_is_followed(tmp_path):
    from segmentation import evaluate

    truth = np.zeros((HEIGHT, WIDTH), np.uint8)
    truth[10:30, 10:40], truth[50:, 60:] = 1, 2
    photo(tmp_path / "data/images/test/a.jpg")
    for folder, labels in (("data/masks/test", truth), ("given/masks", np.uint8([0, 2, 1])[truth])):
        (tmp_path / folder).mkdir(parents=True)
        Image.fromarray(labels).save(tmp_path / folder / "a.png")
    put(tmp_path / "data/classes.txt", "background\negg\nham")
    put(tmp_path / "given/classes.txt", "background\nHam\negg")
    scores = evaluate(tmp_path / "given", tmp_path / "data").scores
    # One photo says nothing of the next, so its interval is as wide as can be.
    assert [scores[name] for name in ("miou", "photos", "miou_low", "miou_high")] == [1, 1, 0, 1]
    shutil.copy(tmp_path / "data/classes.txt", tmp_path / "given")
    assert evaluate(tmp_path / "given", tmp_path / "data").scores["miou"] == pytest.approx(1 / 3)
