"""What needs SigLIP 2 or OWL-ViT. It is one file, so that one worker builds each once."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fridgesnap_ml as api
from data_tools.datasets.inspection import inspect_listing
from data_tools.datasets.manifest import load_manifest
from data_tools.datasets.sample import draw_plate
from data_tools.formats.listing import Listing, Photo
from data_tools.support.errors import InputError
from fridgesnap_ml import vocabulary
from fridgesnap_ml.classification.linear.config import BEST
from fridgesnap_ml.classification.linear.probe import fit_probe, probe_features
from fridgesnap_ml.core.features.extract import feature_model
from fridgesnap_ml.core.features.store import FeatureSpec
from fridgesnap_ml.core.features.text import embed_texts
from fridgesnap_ml.core.numerics import unit_length
from fridgesnap_ml.detection.boxes import nesting
from fridgesnap_ml.detection.two_stage.proposals import decode

TEXTS = ["crème fraîche in a fridge.", "a photo of Bell-Pepper's 2% milk"]
# The start of each text's unit vector, as Transformers computes it.
FROM_PYTORCH = {
    "siglip2_base": [[0.0084, -0.0361, 0.0335, 0.0053, 0.2535, 0.0036],
                     [0.0415, 0.0262, 0.0034, -0.0143, 0.3075, 0.0069]],
    "owlvit_base": [[-0.0145, -0.037, 0.0113, 0.0506, 0.0367, 0.0079],
                    [0.0536, 0.0192, 0.0872, 0.091, 0.0658, 0.006]],
}  # fmt: skip


def in_float32(backbone):
    tower = backbone.text(backbone)
    return unit_length(tower.encode(tower.graph().predict_on_batch, TEXTS))


@pytest.mark.parametrize("name", FROM_PYTORCH)
def test_the_text_towers_match_transformers(name, pretrained):
    exact = in_float32(pretrained(name))
    np.testing.assert_allclose(exact[:, :6], FROM_PYTORCH[name], atol=1e-3)
    assert (embed_texts(pretrained(name), TEXTS) * exact).sum(axis=1).min() > 0.99


def test_owlvits_boxes_and_logits_match_transformers(pretrained):
    backbone = pretrained("owlvit_base")
    pixels = np.random.RandomState(0).randint(0, 256, (1, 768, 768, 3)).astype("float32")
    grid = np.asarray(feature_model(FeatureSpec(backbone, 768))(pixels))[0]
    boxes, logits = decode(grid, in_float32(backbone))
    centre, extent = np.array(
        [[[0.1522, 0.1057], [0.4092, 0.5484]], [[0.3301, 0.2936], [0.6249, 0.4965]]]
    )
    expected = np.hstack([centre - extent / 2, centre + extent / 2]).clip(0, 1)
    np.testing.assert_allclose(boxes[[0, 300]], expected, atol=2e-3)
    np.testing.assert_allclose(logits[[0, 300]], [[-10.863, -10.06], [-9.63, -8.755]], atol=0.01)


def test_names_alone_make_an_ordinary_model_without_a_score(named, draw_classes, tmp_path):
    data = draw_classes(tmp_path, {"tomato": 3, "Gurke": 3, "banana": 3}, close_up=True)
    classifier = api.load_classifier(named.folder)
    assert (classifier.card.classes, "test_accuracy" in classifier.card.scores) == (
        ["tomato", "banana", "Gurke"],
        False,
    )
    assert api.evaluate(classifier, data).scores["accuracy"] > 0.75
    assert classifier.explain(Image.open(data / "tomato/0.png")).coarse_map.max() == 1


def test_the_default_recipe_answers_as_it_recorded(named, draw_classes, tmp_path):
    data = draw_classes(tmp_path / "data", {"tomato": 7, "cucumber": 7, "banana": 0}, close_up=True)
    run = api.train(data, tmp_path / "run")
    classifier = api.load_classifier(run.model_path)
    assert (classifier.card.size, run.table("trials").test_accuracy[0]) == (192, 1)
    assert "banana" in classifier.card.classes
    for row in run.table("predictions").itertuples():
        assert classifier.predict(data / row.path).probability == pytest.approx(
            row.probability, abs=1e-4
        )


def test_real_photos_are_named_found_or_refused(named, shared):
    street = sorted((shared / "non-food").glob("*.jpg"))[:10]
    bananas = sorted((shared / "fridgesnap9/banana").iterdir())[:10]
    answers = list(api.predict(named.folder, street + bananas))
    assert sum(each.known for each in answers[:10]) <= 1
    assert sum(each.known and each.guesses[0].label == "banana" for each in answers[10:]) >= 8
    found = [
        [food.label for food in each.foods]
        for each in api.detect(named.folder, street[:5] + bananas[:5])
    ]
    assert sum(a == b for a, b in zip(found, [[]] * 5 + [["banana"]] * 5, strict=True)) >= 8


def test_boxes_are_in_the_upright_photos_pixels(named, pretrained, tmp_path, command):
    pretrained("owlvit_base")
    picture, mask = draw_plate(["tomato"], np.random.default_rng(0))
    wide, exif = Image.new("RGB", (1200, 800), "white"), Image.Exif()
    wide.paste(picture.resize((480, 480)), (700, 100))
    exif[0x0112] = 6
    wide.rotate(90, expand=True).save(tmp_path / "a.jpg", exif=exif)
    out = command(
        "fridgesnap_ml.detect", named.folder, tmp_path / "a.jpg", "--json", "--out", tmp_path / "o"
    )[1]
    true = 3 * np.array(Image.fromarray(mask).getbbox()) + [700, 100] * 2
    # A red blob is too little like a photo of a tomato for it to be sure.
    best = json.loads(out)["unsure"][0]
    assert best["candidates"][0]["label"] == "tomato"
    assert nesting(true, np.array(best["box"])) > 0.8
    assert Image.open(tmp_path / "o/a-foods.jpg").size == (1200, 800)


def test_the_audit_finds_a_wrong_label_and_two_names_for_one_food(
    named, draw_classes, tmp_path, command
):
    data = draw_classes(
        tmp_path / "data", {"tomato": 12, "cucumber": 12, "banana": 12}, close_up=True
    )
    (data / "banana/0.png").rename(data / "cucumber/wrong.png")
    (data / "tomatoes").mkdir()
    for number in range(6):
        (data / f"tomato/{number}.png").rename(data / f"tomatoes/{number}.png")
    assert command("data_tools.audit", data, "--out", tmp_path / "o")[0] == 0
    found = pd.read_csv(tmp_path / "o/problems.csv").groupby("problem").name.agg(list)
    assert found["overlapping classes"] == ["tomato and tomatoes"]
    assert "cucumber/wrong.png" in found["doubted label"]


def test_foods_is_built_once_from_the_list(named, monkeypatch, draw_classes, tmp_path):
    some = {name: vocabulary.foods()[name] for name in ("tomato", "banana", "cucumber")}
    monkeypatch.setattr(vocabulary, "foods", lambda: some)
    monkeypatch.setattr(vocabulary, "by_words", vocabulary.by_words.__wrapped__)
    photo = draw_classes(tmp_path, {"a": 1}, close_up=True) / "a/0.png"
    first, second = api.load_classifier("foods"), api.load_classifier("foods")
    assert second.predict(photo).label == "tomato"
    assert list(first.path.parents[1].glob("*/model.keras")) == [first.path]


def test_names_that_differ_in_a_number_are_read_unless_they_are_codes(named):
    def head(*classes):
        manifest = load_manifest(None, named=classes)
        return fit_probe(BEST.reader, probe_features(BEST, []), manifest, np.arange(0)).blend.head

    assert np.abs(np.diff(head("milk 1%", "milk 2%").kernel)).max() > 0.1
    with pytest.raises(InputError, match="does not say what it looks like"):
        head("class_1", "class_2")


def test_a_listed_class_is_known_in_any_language_and_if_it_is_no_food(named, shared):
    manifest = load_manifest(None, named=["dog", "queso", "leche"])
    open_set = fit_probe(BEST.reader, probe_features(BEST, []), manifest, np.arange(0)).open_set
    dogs = [*shared.glob("non-food/n0209*"), *shared.glob("non-food/n0210*")]
    cheeses = sorted(shared.glob("fridgesnap9/cheese/*"))[:20]
    for paths in (dogs, cheeses):
        photos = inspect_listing(Listing("", shared, [Photo(p, p.name, "") for p in paths]))[
            0
        ].photos
        assert (open_set.score(probe_features(BEST, photos)) >= 0).mean() >= 0.85
