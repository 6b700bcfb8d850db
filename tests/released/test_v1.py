"""What release 0.1.0 stored must open whole. `write_v1.py` made the archive."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import fridgesnap_ml as api
import segmentation as segmenting
from fridgesnap_ml.app.database import Database
from fridgesnap_ml.app.fridge import Fridge


@pytest.fixture
def answers(tmp_path, monkeypatch):
    """Unpack the archive into the working folder, and return what that release answered."""
    shutil.unpack_archive(Path(__file__).with_name("v1.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("answers.json").read_text())


@pytest.mark.parametrize("model", ["classifier/model.keras", "export/model.tflite"])
def test_a_classifier_and_its_export_answer_as_they_did(answers, model):
    guesses = api.load_classifier(model).predict("photos/tomato/0.png").guesses
    assert {g.label: g.probability for g in guesses} == pytest.approx(answers["guesses"], abs=1e-4)


def test_a_classifier_still_explains_and_exports(answers):
    explained = api.write_explanations(api.load_classifier("classifier"), ["photos/tomato"], "o")
    assert explained[0].label == "tomato"
    assert api.export("classifier", "again").scores["agreement"] == 1


def test_a_segmenter_draws_the_mask_that_it_did(answers):
    mask = segmenting.load_segmenter("segmenter").segment("plates/images/0.png")
    assert len(np.unique(answers["mask"])) > 1
    assert (mask == answers["mask"]).mean() > 0.995


def test_run_folders_open_and_go_on_with_their_stored_split(answers, tiny):
    folders = ("sweep", "classifier", "segmenter")
    before = [Path(folder, "split.csv").read_bytes() for folder in folders]
    scores = api.Run("sweep").table("table4").test_loss
    grid = api.Grid(("tiny",), ("adam",), (32,), (0.5,), ("relu",), epochs=2)
    sweep = api.sweep("photos", "sweep", grid)  # it trains its missing model again
    classifier = api.train("photos", "classifier", backbones=["tiny"], size=32)
    segmenter = segmenting.train("plates", "segmenter", "unet", size=32, epochs=2)
    assert [Path(folder, "split.csv").read_bytes() for folder in folders] == before
    np.testing.assert_allclose(sweep.table("table4").test_loss, scores, rtol=0.02, atol=1e-4)
    assert api.load_classifier(sweep.model_path).card.classes == ["=peas", "tomato"]
    assert set(classifier.table("predictions").label) == {"=peas", "tomato"}
    assert len(segmenter.records()[0].history) == 2


def test_the_apps_database_keeps_its_items_and_favourites(answers):
    fridge = Fridge(Database(Path("fridge.sqlite")))
    assert [item.name for item in fridge.items()] == ["crème fraîche"]
    assert fridge.item(2).name == "eggs"
    assert fridge.favourites() == {"chopped-salad": "Chopped salad"}


def test_an_older_model_is_not_scored_on_the_photos_of_its_runs_split(answers):
    scores = api.evaluate("classifier/model.keras", "photos").scores
    assert (scores["photos"], scores["learnt_photos_left_out"]) == (4, 16)
    assert scores["accuracy"] == api.Run("classifier").table("trials").test_accuracy[0]
    recorded = api.Run("segmenter").table("scores").miou[0]
    assert segmenting.evaluate("segmenter", "plates").scores["miou"] == pytest.approx(
        recorded, abs=1e-4
    )
