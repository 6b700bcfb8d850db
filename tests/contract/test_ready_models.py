"""The models that "foods" names, on stand-in backbones."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fridgesnap_ml as fs
import segmentation
from fridgesnap_ml import vocabulary
from fridgesnap_ml.detection.two_stage import finder
from tests.contract.test_every_task import foods_of, mask_of


@pytest.fixture
def tomatoes(plates):
    path = plates / "drawn/images/2.png"
    assert foods_of(path) == ["tomato"]
    return path


def test_the_ready_classifier_names_scores_and_exports(plates, tomatoes, tmp_path):
    model = fs.load_classifier("foods")
    assert model.classes == list(vocabulary.foods())
    assert model.predict(tomatoes).label.startswith("tomato")
    exported = fs.export("foods", tmp_path, quantize="none").path
    assert fs.predict(exported, tomatoes)[0].label == model.predict(tomatoes).label
    assert fs.evaluate("foods", plates / "one.csv").scores["top3_accuracy"] > 0.6


def test_detect_with_all_foods_finds_a_box_and_knows_what_no_fridge_holds(plates, monkeypatch):
    bananas = plates / "drawn/images/0.png"

    def banana(least_cosine):
        monkeypatch.setattr(finder, "_FRIDGE_COSINE", least_cosine)
        found = fs.detect("foods", bananas, threshold=0)[0].foods[0]
        return found, next(x.probability for x in found.candidates if x.label == "banana")

    monkeypatch.setattr(vocabulary, "not_chilled", lambda: ["banana"])
    (found, outside), (_, inside) = banana(1), banana(-1)
    left, top, right, bottom = map(int, found.box)
    assert found.label == "banana"
    assert mask_of(bananas)[top:bottom, left:right].mean() > 2 * mask_of(bananas).mean()
    assert np.log(outside / (1 - outside)) > np.log(inside / (1 - inside)) + 2


def test_the_ready_segmenter_outlines_a_food(tomatoes):
    (result,) = segmentation.predict("foods", tomatoes)
    said, true = result.mask > 0, mask_of(tomatoes) > 0
    assert result.shares.food.iloc[0].startswith("tomato")
    assert (said & true).sum() / (said | true).sum() > 0.4


def test_leftovers_learns_from_the_first_photo_and_measures_what_is_left(tmp_path):
    pixels = np.full((160, 160, 3), 230, np.uint8)
    pixels[40:120, 30:130] = 214, 70, 42
    is_food, tomatoes = pixels[..., 2] < 100, tmp_path / "before.png"
    Image.fromarray(pixels).save(tomatoes)
    eaten = is_food & (np.arange(len(pixels)) < np.median(np.nonzero(is_food)[1]))
    pixels[eaten] = 230
    Image.fromarray(pixels).save(tmp_path / "after.png")
    pd.DataFrame({"before": tomatoes, "after": [tomatoes, "after.png"]}).to_csv(tmp_path / "p.csv")
    table = segmentation.leftovers("foods", tmp_path / "p.csv").table
    assert list(table.share_left) == pytest.approx([1, 0.5], abs=0.2)

    model = segmentation.load_segmenter("foods")
    image = model.predict(tomatoes).image
    taught = model.having_seen(image, is_food.astype(np.uint8))  # as the first class of all
    assert model.head.drawn is None
    assert np.flatnonzero(taught.head.drawn).tolist() == [0]
    assert taught.having_seen(image, is_food.astype(np.uint8)) is taught


@pytest.mark.parametrize("package", ["fridgesnap_ml", "segmentation"])
def test_prepare_leaves_nothing_to_compile(package, tomatoes, tiny, command, monkeypatch):
    from fridgesnap_ml.core.features import extract

    assert command(f"{package}.prepare", "--backbones", "tiny")[0] == 0
    extract.shared_backbone.cache_clear()
    monkeypatch.setattr(extract, "feature_model", lambda *_: pytest.fail("it compiled"))
    for name in ("predict", "detect") if package == "fridgesnap_ml" else ("predict",):
        assert command(f"{package}.{name}", "foods", tomatoes)[0] == 0
