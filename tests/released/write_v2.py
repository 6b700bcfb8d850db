"""Write v2.zip: what release 0.2.0 stores, with drawings and tiny random networks.

It runs only on that release's code:

    git worktree add ../v2 5122868 && PYTHONPATH=../v2 python tests/released/write_v2.py
"""

import json
import os
import shutil
import tempfile
from datetime import date
from pathlib import Path

import fridgesnap_ml  # noqa: F401

# isort: split
import keras
import numpy as np
from PIL import Image

from data_tools.datasets.corrections import Corrections, Decision
from data_tools.datasets.sample import FOODS, draw_plate
from data_tools.datasets.stored import read_split
from fridgesnap_ml import api
from fridgesnap_ml.app.accounts import Accounts
from fridgesnap_ml.app.database import Database
from fridgesnap_ml.app.fridge import Fridge
from fridgesnap_ml.core.backbones import registry
from fridgesnap_ml.core.backbones.attach import preprocess
from fridgesnap_ml.core.backbones.builders import with_pooling
from fridgesnap_ml.core.backbones.spec import PREPROCESSING, Backbone
from segmentation import api as segmenting
from segmentation.models import zoo
from segmentation.models.layers import FitTo


def tiny(x, backbone):
    for seed, (filters, stride) in enumerate([(8, 4), (16, 2)]):
        start = keras.initializers.HeNormal(seed)
        x = keras.layers.Conv2D(filters, stride, stride, kernel_initializer=start)(x)
        x = keras.layers.ReLU()(keras.layers.BatchNormalization()(x))
    return with_pooling(x)


def tiny_unet(pixels, classes):
    x = preprocess(pixels, PREPROCESSING["signed"])
    x = keras.layers.Conv2D(8, 3, 2, "same", name="decoder3")(x)
    x = FitTo()([keras.layers.UpSampling2D()(x), pixels])
    return keras.layers.Conv2D(classes, 1, name="logits")(x)


def draw():
    rng = np.random.default_rng(0)
    for folder in ("photos/tomato", "photos/=peas", "plates/images", "plates/masks"):
        Path(folder).mkdir(parents=True)
    Path("plates/classes.txt").write_text("\n".join(["background", *FOODS]))
    for number in range(10):
        for name in ("tomato", "=peas"):
            picture, mask = draw_plate([name.lstrip("=")], rng)
            box = Image.fromarray(mask).getbbox()
            picture.resize((48, 48), box=box).save(f"photos/{name}/{number}.png")
        picture, mask = draw_plate(["tomato", "cucumber"], rng)
        picture.resize((40, 40)).save(f"plates/images/{number}.png")
        Image.fromarray(mask[2::4, 2::4]).save(f"plates/masks/{number}.png")


def write_corrections():
    """That release's review also offered test photos, so one of them is dropped."""
    photos = read_split(Path("classifier/split.csv"))
    train = next(p for p in photos if (p.split, p.label) == ("train", "tomato"))
    test = next(p for p in photos if p.split == "test")
    decisions = (
        Decision("relabel", train.label, "=peas", train.name, train.split, train.digest),
        Decision("drop", test.label, "", test.name, test.split, test.digest),
    )
    Corrections(decisions).write(Path("classifier/corrections.csv"))


def write_database():
    database = Database(Path("fridge.sqlite"))
    fridge, accounts = Fridge(database), Accounts(database)
    fridge.add("first", ["crème fraîche", "eggs"])
    fridge.set_removed(2, True)
    fridge.set_last_day(1, date(2030, 5, 17))
    fridge.set_favourite("chopped-salad", "Chopped salad", True)
    accounts.follow(accounts.invite(1), "Owner", "first password")
    accounts.follow(accounts.invite(None), "Neighbour", "second password")
    Fridge(database, 2).add("second", ["leeks"])


if __name__ == "__main__":
    target = Path(__file__).absolute().with_name("v2")
    os.environ["FRIDGESNAP_CACHE"] = tempfile.mkdtemp()
    os.chdir(tempfile.mkdtemp())
    registry.BACKBONES["tiny"] = Backbone(
        "tiny", tiny, "random", PREPROCESSING["imagenet"], 16, "none", stride=8
    )
    zoo.NETWORKS["unet"] = zoo.Network(tiny_unet, "decoder3")
    draw()
    grid = api.Grid("tiny", "adam", 32, 0.5, "relu", 2, single_run=True, hidden_units=16)
    api.sweep("photos", "sweep", grid)
    api.train("photos", "classifier", backbones="tiny", size=32)
    write_corrections()
    api.train("photos", "corrected", backbones="tiny", size=32, corrections="classifier")
    api.export("classifier", "export")
    api.export("classifier", "web", format="onnx")
    segmenting.train("plates", "segmenter", "unet", size=32, epochs=2)
    write_database()
    guesses = api.load_classifier("classifier").predict("photos/tomato/0.png")
    mask = segmenting.load_segmenter("segmenter").segment("plates/images/0.png")
    answers = {"guesses": {g.label: g.probability for g in guesses}, "mask": mask.tolist()}
    Path("answers.json").write_text(json.dumps(answers))
    for plots in Path().glob("*/plots"):
        shutil.rmtree(plots)
    shutil.make_archive(str(target), "zip")
