"""Several labels a photo: the ways of writing them down, the head, and the scores."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import expit
from sklearn import metrics

import fridgesnap_ml as fs
from data_tools.datasets.folds import folds_of
from data_tools.datasets.sample import FOODS, draw_plate
from data_tools.datasets.sources import read_source
from data_tools.formats.listing import Photo
from fridgesnap_ml.multilabel.data import LabelSets, load_label_sets
from fridgesnap_ml.multilabel.head import choose_thresholds, fit_head
from fridgesnap_ml.multilabel.scores import LabelSetTally

CLASSES = ["banana", "peas", "tomato"]
SHOWN = [[CLASSES[at] for at in row] for row in ([0], [1], [2], [0, 1], [0, 2], [1, 2], [0, 1, 2])]
HOT = np.array([np.isin(CLASSES, names) for names in SHOWN], int)


@pytest.fixture
def folder(tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "images").mkdir()
    for number, foods in enumerate(SHOWN):
        draw_plate(foods, rng)[0].save(tmp_path / f"images/{number}.png")
    return tmp_path


def rows_of(data, **settings):
    dataset = fs.load_dataset(data, multilabel=True, **settings)
    assert dataset.classes == CLASSES
    return [label.split("; ") for label in dataset.table.label]


def write_list(folder, cells, name="list.csv"):
    paths = [f"images/{number}.png" for number in range(len(SHOWN))]
    table = pd.DataFrame(cells) if isinstance(cells, dict) else pd.DataFrame({"labels": cells})
    table.insert(0, "image", paths)
    table.to_csv(folder / name, index=False)
    return folder / name


@pytest.mark.parametrize("join", [";".join, " ; ".join, "|".join, ", ".join, " ".join, repr])
def test_cells_with_several_labels(folder, join):
    file = write_list(folder, [join(names) for names in SHOWN])
    assert rows_of(file) == rows_of(folder) == SHOWN
    with pytest.raises(fs.InputError, match=r"several labels.*multilabel"):
        fs.load_dataset(file)


def test_one_hot_lists_and_a_row_for_each_label(folder):
    file = write_list(folder, dict(zip(CLASSES, HOT.T, strict=True)))
    assert rows_of(file) == rows_of(folder) == SHOWN
    table = pd.read_csv(file).astype(dict.fromkeys(CLASSES, float))[[*CLASSES, "image"]]
    file.write_text("My plates\r" + table.to_csv(index=False, sep=";").replace("\n", ";\r"))
    assert rows_of(file) == SHOWN
    rows = [f"images/{at}.png,{name}" for at, names in enumerate(SHOWN) for name in names]
    file.write_text("\n".join(["path,label", *rows]))
    assert rows_of(file) == rows_of(folder) == SHOWN


def test_names_with_spaces_or_commas_are_not_several_labels(folder):
    cells = ["apple", "juice", "apple juice", "ice cream", "cheese, blue", "fish|chips", "apple"]
    assert [photo.label for photo in read_source(write_list(folder, cells)).photos] == cells


def test_a_few_photos_with_several_labels_are_left_out_and_the_flag_is_named(folder):
    listing = read_source(write_list(folder, [*CLASSES, *CLASSES, "peas;tomato"]))
    assert len(listing.photos) == 6
    assert "multilabel" in listing.left_out["images/6.png"]


def test_lists_sets_and_one_hot_rows_in_memory(folder):
    paths = sorted(folder.glob("images/*"))
    assert rows_of((paths, SHOWN)) == rows_of((paths, list(map(set, SHOWN)))) == SHOWN
    assert rows_of((paths, HOT), classes=CLASSES) == SHOWN
    dataset = fs.load_dataset((paths, [[], *SHOWN[1:]]), multilabel=True)
    train = dataset.table.split == "train"
    np.testing.assert_array_equal(dataset.arrays("train", 32)[1], np.r_[[[0] * 3], HOT[1:]][train])


def test_the_classes_of_boxes_and_of_masks(folder):
    (folder / "labels").mkdir()
    (folder / "classes.txt").write_text("\n".join(CLASSES))
    for number, row in enumerate(HOT):
        lines = [f"{at} 0.5 0.5 0.2 0.{at + 1}\n" for at in np.flatnonzero(row)]
        (folder / f"labels/{number}.txt").write_text("".join(lines))
    assert rows_of(f"yolo:{folder}") == SHOWN
    dataset = fs.load_dataset("masks:" + str(mask_folder(folder)), multilabel=True)
    assert [label.split("; ") for label in dataset.table.label] == SHOWN


def mask_folder(folder):
    rng, root = np.random.default_rng(0), folder / "drawn"
    for part in ("images", "masks"):
        (root / part).mkdir(parents=True)
    (root / "classes.txt").write_text("\n".join(["background", *FOODS]))
    for number, foods in enumerate(SHOWN):
        picture, mask = draw_plate(foods, rng)
        picture.save(root / f"images/{number}.png")
        Image.fromarray(mask).save(root / f"masks/{number}.png")
    return root


def test_the_scores_are_scikit_learns():
    rng = np.random.default_rng(0)
    true = rng.random((40, 4)) < [0.5, 0.3, 0.2, 0]
    chances = expit(2 * true - 1 + rng.normal(size=true.shape))
    said = chances > 0.6
    labels = ["; ".join(np.array([*"abcd"])[row]) for row in true]
    photos = [Photo(None, str(at), label, "test") for at, label in enumerate(labels)]
    tally = LabelSetTally(LabelSets("", None, photos, {}, False), [*"abcd"])
    for photo, *answer in zip(photos, chances, said, strict=True):
        tally.add(photo, np.array(answer))
    scores = tally.summary()
    assert scores["map"] == pytest.approx(
        metrics.average_precision_score(true[:, :3], chances[:, :3])
    )
    assert scores["f1"] == pytest.approx(metrics.f1_score(true, said, average="micro"))
    assert scores["macro_f1"] == pytest.approx(
        metrics.f1_score(true[:, :3], said[:, :3], average="macro")
    )
    assert scores["map_low"] < scores["map"] < scores["map_high"]
    assert np.isnan(tally.scores(np.flatnonzero(true[:, 0])[:1])["map"])


def test_the_head_trusts_whichever_of_names_and_photos_is_right():
    rng = np.random.default_rng(0)
    true = rng.random((60, 8)) < 0.3
    features = np.float32(np.c_[true, np.zeros((60, 200))] + rng.normal(0, 0.4, (60, 208))) / 6
    right, wrong = 30 * np.eye(208, 8, dtype="f4"), 30 * np.eye(208, 8, -100, dtype="f4")
    heads = [fit_head(features, true, np.arange(60), names) for names in (right, wrong)]
    assert heads[0].tuning.names[0] > 0.5 > 0.1 > heads[1].tuning.names[0]
    assert metrics.f1_score(true, heads[0].held_out >= heads[0].thresholds, average="micro") > 0.75
    assert abs(heads[0].held_out.mean() - true.mean()) < 0.02


def test_a_class_with_many_photos_gets_a_threshold_of_its_own():
    true = np.tile([[True, True], [False, False]], (500, 1))
    thresholds = choose_thresholds(np.where(true, [0.3, 0.9], [0.1, 0.7]), true)
    assert 0.1 < thresholds[0] <= 0.32 and 0.65 < thresholds[1] <= 0.9


def test_folds_need_no_class_to_be_in_every_fold(folder):
    listing = read_source(write_list(folder, [f"a{at};b{at}" for at in range(7)]), "several labels")
    tests = [load_label_sets(listing, [], None, 0, None, x).only("test") for x in folds_of(3)]
    assert sorted(photo.name for x in tests for photo in x.photos) == [
        f"images/{at}.png" for at in range(7)
    ]


def test_the_commands(folder, tiny, tmp_path_factory, command):
    file, out = write_list(folder, [";".join(x) for x in SHOWN]), tmp_path_factory.mktemp("run")
    words = "--data", file, "--out", out, "--backbones", "tiny", "--size", 32
    status, _, errors = command("fridgesnap_ml.train", *words)
    assert (status, "--multilabel" in errors) == (1, True)
    assert command("fridgesnap_ml.train", *words, "--multilabel")[0] == 0
    answer = json.loads(command("fridgesnap_ml.predict", out, folder / "images/6.png", "--json")[1])
    limits = dict(zip(CLASSES, fs.load_classifier(out).thresholds, strict=True))
    there = [x["label"] for x in answer["predictions"] if x["probability"] >= limits[x["label"]]]
    assert answer["labels"] == there != []
    status, _, errors = command("fridgesnap_ml.detect", out, folder / "images/6.png")
    assert (status, "this needs a classifier" in errors) == (1, True)
