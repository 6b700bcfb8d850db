"""Write v3.tar.xz: what release 0.3.0 stores, with drawings and tiny random networks.

It runs only on that release's code:

    git worktree add ../v3 5bd7124 && PYTHONPATH=../v3 python tests/released/write_v3.py
"""

import json
import os
import shutil
import tempfile
from datetime import date
from pathlib import Path

import keras
import numpy as np
from PIL import Image
from write_v2 import draw, tiny, tiny_unet

import fridgesnap_ml as fs
import segmentation
from data_tools.datasets.corrections import Corrections, Decision
from data_tools.datasets.sample import draw_plate
from data_tools.datasets.stored import read_split
from fridgesnap_ml.app.accounts import Accounts
from fridgesnap_ml.app.database import Database
from fridgesnap_ml.app.fridge import Fridge
from fridgesnap_ml.app.household_lists import AddedRecipes, ShoppingList
from fridgesnap_ml.core.backbones import registry
from fridgesnap_ml.core.backbones.spec import PREPROCESSING, Backbone
from segmentation.models import zoo

TINY = {"backbones": "tiny", "size": 32}
RECIPE = "# Boiled eggs\n\n## Ingredients\n\n- 2 eggs\n\n## Steps\n\n1. Boil them.\n"


def draw_boxes_and_trays():
    rng = np.random.default_rng(1)
    for folder in ("shelf/images", "shelf/labels"):
        Path(folder).mkdir(parents=True)
    Path("shelf/classes.txt").write_text("tomato\ncucumber\n")
    for number in range(16):
        picture, mask = draw_plate([("tomato", "cucumber")[number % 2]], rng)
        low, high = np.reshape(Image.fromarray(mask).getbbox(), (2, 2)) / len(mask)
        picture.resize((64, 64)).save(f"shelf/images/{number}.jpg")
        row = [number % 2, *(low + high) / 2, *(high - low)]
        Path(f"shelf/labels/{number}.txt").write_text(" ".join(map(str, row)))
    for split in ("train", "test"):
        picture, mask = draw_plate(["tomato"], rng)
        for part, content in (("images", picture), ("masks", Image.fromarray(mask.clip(0, 1)))):
            Path("trays", part, split).mkdir(parents=True)
            content.save(f"trays/{part}/{split}/a.png")
    draw_plate(["tomato", "banana"], np.random.default_rng(0))[0].save("lunch.png")
    Path("trays/classes.txt").write_text("background\ntomato\n")


def write_corrections():
    photos = read_split(Path("classifier/split.csv"))
    train = next(p for p in photos if (p.split, p.label) == ("train", "tomato"))
    test = next(p for p in photos if p.split == "test")
    decisions = (
        Decision("relabel", train.label, "=peas", train.name, train.split, train.digest),
        Decision("drop", test.label, "", test.name, test.split, test.digest, "yes"),
    )
    Corrections(decisions).write(Path("classifier/corrections.csv"))


def write_own_models():
    keras.utils.set_random_seed(0)
    layers = [
        keras.layers.Rescaling(1 / 64, -2),
        keras.layers.Conv2D(8, 4, 4, activation="relu"),
        keras.layers.GlobalAveragePooling2D(),
        keras.layers.Dense(2, "softmax"),
    ]
    model, data = keras.Sequential([keras.Input((32, 32, 3)), *layers]), fs.load_dataset("photos")
    fs.save_classifier(model, data.classes, "own", trained_on=data)
    fs.save_classifier(model, data.classes, "own-without-data")


def write_database():
    database = Database(Path("fridge.sqlite"))
    fridge, accounts = Fridge(database), Accounts(database)
    fridge.add("first", ["crème fraîche", "eggs x6", "milk 1L"])
    fridge.edit(1, "crème fraîche", date(2030, 5, 17))
    fridge.use("cooked", {2: "eggs x4", 3: ""})
    key = AddedRecipes(database, 1).add(RECIPE)
    fridge.set_favourite(key, "Boiled eggs", True)
    ShoppingList(database, 1).add(["leeks", "butter"])
    accounts.follow(accounts.invite(1), "Owner", "first password")
    accounts.follow(accounts.invite(None), "Neighbour", "second password")
    Fridge(database, 2).add("second", ["leeks"])


def answers():
    found = {}
    for name in ("classifier", "crops", "ensemble", "own", "own-without-data"):
        guesses = fs.load_classifier(name).predict("photos/tomato/0.png").guesses
        found[name] = {guess.label: guess.probability for guess in guesses}
    found["segmenter"] = segmentation.load_segmenter("segmenter").segment("plates/images/0.png")
    for name in ("named", "named-with-masks"):
        found[name] = segmentation.load_segmenter(name).segment("lunch.png")
    multilabel = segmentation.load_segmenter("multilabel")
    found["multilabel"] = multilabel.logits(
        np.asarray(Image.open("plates/images/0.png").resize((32, 32), Image.Resampling.BILINEAR))
    )
    return json.dumps(found, default=np.ndarray.tolist)


if __name__ == "__main__":
    target = Path(__file__).absolute().with_name("v3")
    os.chdir(tempfile.mkdtemp())
    registry.BACKBONES["tiny"] = Backbone(
        "tiny", tiny, "random", PREPROCESSING["imagenet"], 16, "none", stride=8
    )
    zoo.NETWORKS["unet"] = zoo.Network(tiny_unet, "decoder3")
    draw()
    draw_boxes_and_trays()
    grid = fs.Grid("tiny", "adam", 32, 0.5, "relu", 2, single_run=True, hidden_units=16)
    fs.sweep("photos", "sweep", grid)
    fs.train("photos", "classifier", **TINY, folds=2)
    write_corrections()
    fs.train("photos", "corrected", **TINY, corrections="classifier")
    fs.train("photos", "paper", "paper-optimal", **TINY, hidden_units=16, epochs=2, pooling="avg")
    fs.train("shelf", "crops", **TINY)
    fs.ensemble(["classifier", "paper"], "ensemble")
    write_own_models()
    fs.export("classifier", "export")
    fs.export("classifier", "web", format="onnx")
    segmentation.train("plates", "segmenter", "unet", size=32, epochs=2)
    segmentation.train("plates", "multilabel", "multilabel", **TINY, epochs=2)
    segmentation.train(None, "named", classes=["tomato", "banana"])
    segmentation.train("trays", "named-with-masks", classes=["tomato"])
    segmentation.predict("segmenter", "plates/images/0.png", "predicted", labelme=True, coco=True)
    write_database()
    Path("answers.json").write_text(answers())
    for plots in list(Path().rglob("plots")):
        shutil.rmtree(plots)
    shutil.make_archive(str(target), "xztar")
