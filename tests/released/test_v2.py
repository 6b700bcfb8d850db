"""What release 0.2.0 stored must open whole. `write_v2.py` made the archive."""

from datetime import date
from pathlib import Path

import numpy as np
import pytest

import fridgesnap_ml as api
import segmentation as segmenting
from fridgesnap_ml.app.accounts import Accounts, Member
from fridgesnap_ml.app.database import Database
from fridgesnap_ml.app.fridge import Fridge

TINY = {"backbones": "tiny", "size": 32}


@pytest.mark.parametrize("model", ["classifier", "export/model.tflite", "web/model.onnx"])
def test_a_classifier_and_its_exports_answer_as_they_did(answers, model):
    guesses = api.load_classifier(model).predict("photos/tomato/0.png").guesses
    assert {g.label: g.probability for g in guesses} == pytest.approx(answers["guesses"], abs=1e-4)
    scores = api.evaluate(model, "photos").scores
    assert (scores["photos"], scores["learnt_photos_left_out"]) == (4, 16)


def test_a_segmenter_draws_the_mask_that_it_did(answers):
    mask = segmenting.load_segmenter("segmenter").segment("plates/images/0.png")
    assert len(np.unique(answers["mask"])) > 1
    assert (mask == answers["mask"]).mean() > 0.995


def test_finished_runs_open_and_are_left_as_they_are(answers, tiny):
    before = {path: path.read_bytes() for path in Path().glob("*/*.*")}
    grid = api.Grid("tiny", "adam", 32, 0.5, "relu", 2, single_run=True, hidden_units=16)
    assert list(api.sweep("photos", "sweep", grid).table("table4").model) == ["baseline", "optimal"]
    api.train("photos", "classifier", **TINY)
    api.train("photos", "corrected", **TINY, corrections="classifier")
    segmenting.train("plates", "segmenter", "unet", size=32, epochs=2)
    assert before == {path: path.read_bytes() for path in Path().glob("*/*.*")}


def test_a_corrections_file_still_applies(answers, tiny):
    run = api.train("photos", "again", **TINY, corrections="classifier/corrections.csv")
    split = run.table("split")
    assert split.label[split.path.str.startswith("tomato")].tolist().count("=peas") == 1


def test_the_apps_database_keeps_its_households_and_accounts(answers):
    database = Database(Path("fridge.sqlite"))
    (item,) = Fridge(database).items()
    assert (item.name, item.last_day) == ("crème fraîche", date(2030, 5, 17))
    assert Fridge(database).favourites() == {"chopped-salad": "Chopped salad"}
    assert [item.name for item in Fridge(database, 2).items()] == ["leeks"]
    accounts = Accounts(database)
    assert accounts.member(accounts.sign_in("neighbour", "second password")) == Member(
        "Neighbour", 2
    )
    assert accounts.sign_in("Owner", "second password") is None
