"""What only detectors do: drafts, the phone recipe, MediaPipe, the web page and the app."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import fridgesnap_ml as fs
from fridgesnap_ml.app.camera import Camera
from fridgesnap_ml.app.cookbook import BUILT_IN, read_cookbook
from fridgesnap_ml.app.database import Database
from fridgesnap_ml.app.server import create_app
from fridgesnap_ml.core.tasks.registry import get_task
from fridgesnap_ml.detection.boxes import iou
from fridgesnap_ml.detection.model import OnePass
from tests.contract.conftest import KNOWN
from tests.contract.test_every_task import DETECTOR, boxes_of, f1_of_boxes

IN_MEDIAPIPE = """
import json, sys
import mediapipe as mp
from mediapipe.tasks.python import vision
options = vision.ObjectDetectorOptions(mp.tasks.BaseOptions(sys.argv[1]), score_threshold=0.5)
with vision.ObjectDetector.create_from_options(options) as model:
    found = model.detect(mp.Image.create_from_file(sys.argv[2])).detections
rows = [(x.categories[0], vars(x.bounding_box).values()) for x in found]
print(json.dumps([[best.category_name, best.score, *box] for best, box in rows]))
"""
# A camera that films the photo that was chosen.
CAMERA = """
navigator.mediaDevices.getUserMedia = async () => {
  const picture = await createImageBitmap(document.getElementById("photo").files[0]);
  const sheet = Object.assign(document.createElement("canvas"), { width: 128, height: 128 });
  setInterval(() => sheet.getContext("2d").drawImage(picture, 0, 0), 50);
  return (window.lent = sheet.captureStream());
};
"""


@pytest.fixture(scope="module")
def mobile(plates, shallow, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mobile")
    return fs.train(plates / "drawn", folder, "mobile-detector", size=128, epochs=2)


@pytest.fixture(scope="module")
def exports(mobile, tmp_path_factory):
    out = tmp_path_factory.mktemp("exports")
    return [
        fs.export(mobile.folder, out, format=x, quantize="none").path for x in ("litert", "onnx")
    ]


@pytest.fixture(scope="module")
def plate(mobile, tmp_path_factory):
    """A test photo of two foods, at the model's size so that no resizing differs, and its foods."""
    path, model = tmp_path_factory.mktemp("plate") / "plate.png", fs.load_detector(mobile.folder)
    for photo in mobile.photos("test"):
        Image.open(photo).resize((128, 128), Image.Resampling.BILINEAR).save(path)
        foods = model.predict(path).foods
        if len(foods) == len({food.label for food in foods}) == 2:
            return path, foods
    pytest.fail("it found two foods on no plate")


def test_boxes_lie_on_the_foods_of_a_turned_and_stretched_photo(mobile, tmp_path):
    overlaps, exif = [], Image.Exif()
    exif[0x0112] = 6
    for path in mobile.photos("test"):
        turned = Image.open(path).resize((640, 320)).rotate(90, expand=True)
        turned.save(tmp_path / "a.jpg", exif=exif, quality=95)
        true = np.array([box for _, *box in boxes_of(path)]) * [4, 2, 4, 2]
        foods = fs.detect(mobile.folder, tmp_path / "a.jpg")[0].foods
        overlaps += [iou(np.array(food.box), true).max() for food in foods]
    assert len(overlaps) >= len(mobile.photos("test"))
    assert np.median(overlaps) > 0.55


def test_a_photo_of_something_else_gets_no_food(mobile):
    rng = np.random.default_rng(0)
    blocks = [Image.fromarray(rng.integers(256, size=(n, n, 3), dtype="u1")) for n in range(2, 12)]
    results = fs.detect(mobile.folder, [x.resize((160, 160), 0) for x in blocks])
    assert not any(result.foods for result in results)


def test_the_small_install_runs_both_exports(exports, plate, only_the_small_install, tmp_path):
    script = f"""{only_the_small_install}
import fridgesnap_ml as fs, fridgesnap_ml.serve, fridgesnap_ml.detect
from fridgesnap_ml.core.serving.http import create_service
from fridgesnap_ml.core.tasks.registry import get_task
photo, out, *models = sys.argv[1:]
for model in map(fs.load_detector, models):
    client = create_service(model, get_task("detector").routes(model), None).test_client()
    served = client.post("/detect", data=open(photo, "rb").read()).json
    print(fs.predict(model, photo, out=out)[0].foods[0].label, served["foods"][0]["label"])
"""
    printed = subprocess.check_output([sys.executable, "-c", script, plate[0], tmp_path, *exports])
    assert printed.decode().split() == [plate[1][0].label] * 4


def test_mediapipe_finds_the_same_boxes(exports, plate, in_mediapipe):
    path, foods = plate
    found = json.loads(in_mediapipe(IN_MEDIAPIPE, exports[0], path))
    for food, (label, score, left, top, width, height) in zip(foods, found, strict=True):
        assert (label, score) == (food.label, pytest.approx(food.probability, abs=1e-3))
        assert (left, top, left + width, top + height) == pytest.approx(food.box, abs=2)


def test_the_page_draws_boxes_on_a_photo_and_on_the_camera(exports, plate, open_export):
    (path, foods), page = plate, open_export(exports[1])
    page.get_by_label("Photo", exact=True).set_input_files(path)
    captions = [f"{food.label} {food.probability:.0%}" for food in foods]
    expect(page.locator("li").filter(has_not_text="Not sure")).to_have_text(
        captions, timeout=60_000
    )
    left, top, _, bottom = np.multiply(foods[0].box, 1000 / 128)
    row = "([x, y]) => [...shown.getContext('2d').getImageData(x - 8, y, 17, 1).data]"
    edge = np.reshape(page.evaluate(row, [left, (top + bottom) / 2]), (17, 4))[:, :3]
    assert np.abs(np.diff(edge, axis=0)).max() > 40  # the photo alone is smooth at this scale

    page.evaluate(CAMERA + "null")
    page.get_by_role("button", name="Start the camera").click()
    expect(page.get_by_role("button", name="Stop the camera")).to_be_visible()
    expect(page.get_by_role("status")).to_contain_text(foods[0].label, timeout=30_000)
    page.get_by_role("button", name="Stop the camera").click()
    assert page.evaluate("lent.getTracks()[0].readyState") == "ended"


def test_the_app_ticks_a_detectors_foods(mobile, plate, serve, page, tmp_path):
    (path, foods), camera = plate, Camera(fs.load_detector(mobile.folder), OnePass())
    address = serve(create_app(camera, Database(tmp_path / "db"), read_cookbook(BUILT_IN)))
    page.goto(address)
    page.get_by_label("Choose a photo").set_input_files(path)
    for food in foods:
        expect(page.get_by_label(f"Add {food.label}")).to_be_checked()
    rows = page.locator(".piece").count()
    page.locator(".whole").click(position={"x": 4, "y": 4})
    expect(page.locator(".piece")).to_have_count(rows + 1)
    expect(page.locator(".piece input:checked")).to_have_count(len(foods))

    Image.new("RGB", (200, 200), "blue").save(tmp_path / "sky.png")
    page.goto(address)
    page.get_by_label("Choose a photo").set_input_files(tmp_path / "sky.png")
    expect(page.get_by_text("No known food is in this photo")).to_be_visible()


def test_names_and_unlabelled_photos_need_no_drawn_box(plates, tmp_path, uncompiled):
    photos = sorted(plates.glob("drawn/images/*.png"))
    (tmp_path / "new").mkdir()
    for path in photos[:24]:
        shutil.copy(path, tmp_path / "new")
    settings = DETECTOR | {"classes": KNOWN, "unlabelled": tmp_path / "new"}
    run = fs.train(None, tmp_path / "run", **settings)
    model = fs.load_detector(run.folder)
    assert (model.classes, model.card.scores) == (list(KNOWN), {})
    assert f1_of_boxes(photos[24:], model.predict(photos[24:])) > 0.7
    assert fs.evaluate(model, plates / "drawn").scores["learnt_photos_left_out"] == 24
    shutil.copy(photos[-1], tmp_path / "new")
    with pytest.raises(fs.InputError, match="other unlabelled photos"):
        fs.train(None, tmp_path / "run", **settings)


def test_few_photos_are_all_learnt_and_the_run_says_what_is_better(plates):
    recipe = get_task("detector").recipe("detector", {"limit": 3})
    data = recipe.load(plates / "drawn", None, None)
    assert {photo.split for photo in data.photos} == {"train"}
    assert any("the recipe best" in note for note in data.notes)


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((0.1, 0.1, 0.5, 0.5), "in pixels"),
        ((30, 30, 10, 10), "right, bottom"),
        ((90, 1, 99, 9), "outside"),
    ],
)
def test_boxes_in_memory_that_cannot_be_right_are_refused(box, cause, tmp_path):
    with pytest.raises(fs.InputError, match=cause):
        fs.train(([Image.new("RGB", (64, 64))], [[("egg", *box)]]), tmp_path, "detector")


@pytest.mark.parametrize(
    ("data", "settings", "cause"),
    [
        (None, {"classes": KNOWN}, "or else both"),
        ("one.csv", {}, "needs boxes"),
        ("drawn", {"size": 20}, "64 to 1024"),
        ("drawn", {"backbones": "vgg16"}, "does not apply"),
    ],
)
def test_what_a_detector_cannot_learn_from_is_refused(data, settings, cause, plates, tmp_path):
    with pytest.raises(fs.InputError, match=cause):
        fs.train(data and plates / data, tmp_path / "run", "detector", **settings)
