"""What release 0.3.0 stored must open whole. `write_v3.py` made the archive."""

from datetime import date
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

import fridgesnap_ml as fs
import segmentation
from fridgesnap_ml.app.accounts import Accounts, Member
from fridgesnap_ml.app.database import Database
from fridgesnap_ml.app.fridge import Fridge
from fridgesnap_ml.app.household_lists import AddedRecipes, ShoppingList

TINY = {"backbones": "tiny", "size": 32}


def guesses_of(model):
    guesses = fs.load_classifier(model).predict("photos/tomato/0.png").guesses
    return {guess.label: guess.probability for guess in guesses}


@pytest.mark.parametrize("model", ["classifier", "crops", "ensemble", "own", "own-without-data"])
def test_a_classifier_answers_as_it_did(answers, model, uncompiled):
    assert guesses_of(model) == pytest.approx(answers[model], abs=1e-4)


@pytest.mark.parametrize("model", ["export", "web"])
def test_an_export_answers_as_it_did_and_knows_its_photos(answers, model):
    assert guesses_of(model) == pytest.approx(answers["classifier"], abs=1e-4)
    scores = fs.evaluate(model, "photos").scores
    assert (scores["photos"], scores["learnt_photos_left_out"]) == (4, 16)


def test_a_segmenter_and_a_multilabel_model_answer_as_they_did(answers, uncompiled):
    mask = segmentation.load_segmenter("segmenter").segment("plates/images/0.png")
    assert len(np.unique(answers["segmenter"])) > 1
    assert (mask == answers["segmenter"]).mean() > 0.995
    model = segmentation.load_segmenter("multilabel")
    guesses = {x.label: x.probability for x in model.predict("plates/images/0.png", top=9).guesses}
    before = 1 / (1 + np.exp(-np.array(answers["multilabel"])))
    assert guesses == pytest.approx(dict(zip(model.classes, before, strict=True)), abs=1e-3)
    assert "background" not in guesses


@pytest.mark.parametrize("model", ["named", "named-with-masks"])
def test_a_segmenter_from_names_draws_the_mask_that_it_did(answers, model, pretrained):
    pretrained("siglip2_base")
    mask = segmentation.load_segmenter(model).segment("lunch.png")
    before = np.array(answers[model])
    # A drawing is a close call, which another ONNX Runtime's rounding tips for some regions.
    lock = Path(__file__).parents[2].joinpath("requirements.lock").read_text()
    least = 0.9 if f"onnxruntime=={version('onnxruntime')}" in lock else 0.5
    assert (mask == before)[(mask > 0) | (before > 0)].mean() > least


def test_finished_runs_open_and_are_left_as_they_are(answers, tiny):
    before = {path: path.read_bytes() for path in Path().glob("*/*.*")}
    grid = fs.Grid("tiny", "adam", 32, 0.5, "relu", 2, single_run=True, hidden_units=16)
    assert list(fs.sweep("photos", "sweep", grid).table("table4").model) == ["baseline", "optimal"]
    assert len(fs.train("photos", "classifier", **TINY, folds=2).table("folds")) == 3
    fs.train("photos", "corrected", **TINY, corrections="classifier")
    fs.train("photos", "paper", "paper-optimal", **TINY, hidden_units=16, epochs=2, pooling="avg")
    fs.train("shelf", "crops", **TINY)
    segmentation.train("plates", "segmenter", "unet", size=32, epochs=2)
    segmentation.train("plates", "multilabel", "multilabel", **TINY, epochs=2)
    segmentation.train(None, "named", classes=["tomato", "banana"])
    segmentation.train("trays", "named-with-masks", classes=["tomato"])
    assert before == {path: path.read_bytes() for path in Path().glob("*/*.*")}


def test_the_apps_database_keeps_amounts_recipes_shopping_and_accounts(answers):
    database = Database(Path("fridge.sqlite"))
    fridge = Fridge(database)
    items = {item.name: item for item in fridge.items()}
    assert set(items) == {"crème fraîche", "eggs x4"}
    assert items["crème fraîche"].last_day == date(2030, 5, 17)
    ((key, recipe),) = AddedRecipes(database, 1).all().items()
    assert (recipe.title, fridge.favourites()) == ("Boiled eggs", {key: "Boiled eggs"})
    assert ShoppingList(database, 1).names() == ["leeks", "butter"]
    fridge.undo("cooked")
    assert {item.name for item in fridge.items()} == {"crème fraîche", "eggs x6", "milk 1L"}
    accounts = Accounts(database)
    session = accounts.sign_in("neighbour", "second password")
    assert accounts.member(session) == Member("Neighbour", 2)


def test_a_model_saved_without_its_data_says_so(answers, uncompiled):
    assert fs.evaluate("own", "photos").notes == []
    assert "not known" in fs.evaluate("own-without-data", "photos").notes[0]
