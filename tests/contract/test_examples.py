"""The notebooks and the docstrings' examples, run on stand-in and shallow backbones."""

import ast
import doctest
import importlib
import inspect
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from IPython.core.inputtransformer2 import TransformerManager
from PIL import Image

import data_tools
import fridgesnap_ml
import segmentation
from data_tools.datasets.sample import draw_plate

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.usefixtures("shallow", "uncompiled")


@pytest.fixture(autouse=True)
def shared_runs(tmp_path_factory, monkeypatch):
    """One working folder for the notebooks and examples, so that each run is made once."""
    folder = tmp_path_factory.getbasetemp() / "notebooks"
    folder.mkdir(exist_ok=True)
    monkeypatch.chdir(folder)


def test_the_ablations_tables_hold_the_scores_of_its_saved_models():
    from sklearn.metrics import f1_score, jaccard_score

    from data_tools.datasets.mask_set import load_masks
    from segmentation import SCALES, ablation, load_segmenter

    run = ablation("sample", **SCALES["smallest"])
    test = load_masks(run.folder / "split.csv").part("test")
    truth = np.ravel([pair.labels() for pair in test])
    assert list(run.table("table4").model)[::2] == ["fcn", "unet", "unet-fine-tuned"]
    for row in run.table("table4").itertuples():
        segmenter = load_segmenter(run.trial_path(row.model, ".keras"))
        masks = np.ravel([segmenter.segment(pair.photo.path) for pair in test])
        assert row.miou == pytest.approx(jaccard_score(truth, masks, average="macro"), abs=1e-4)
        assert row.pixel_accuracy == pytest.approx((truth == masks).mean(), abs=1e-4)
    namer = load_segmenter(run.trial_path("multilabel", ".keras"))
    named = np.ravel([namer.outputs(pair.pixels(32)[None])[0] > 0.5 for pair in test])
    shown = np.ravel([np.isin(range(1, 7), pair.labels()) for pair in test])
    assert run.table("table5").multilabel_f1[0] == pytest.approx(f1_score(shown, named), abs=1e-4)


# Notebooks that begin with the same cells run those once. This keeps what each showed and defined.
AFTER_CELLS = {}


def run_cell(source, names):
    """Run a cell, and return the value that it shows."""
    code = ast.parse(TransformerManager().transform_cell(source))
    last = code.body.pop().value if isinstance(code.body[-1], ast.Expr) else None
    exec(compile(code, "cell", "exec"), names)
    return last and eval(compile(ast.Expression(last), "cell", "eval"), names)


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_the_notebooks_run_at_the_smallest_scale(path, monkeypatch):
    """In this process, since a kernel for each would spend most of the time on imports."""
    monkeypatch.setenv("FRIDGESNAP_SCALE", "smallest")
    names, shown, sources = {}, [], ()
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "code":
            sources += (cell.source,)
            if sources not in AFTER_CELLS:
                AFTER_CELLS[sources] = run_cell(cell.source, names), dict(names)
            shown.append(AFTER_CELLS[sources][0])
            names.update(AFTER_CELLS[sources][1])
    assert any(value is not None for value in shown)
    # Where a notebook builds a model in plain Keras, it must be the one that we train.
    for result in (value for value in shown if isinstance(value, dict)):
        assert all(gap < 1e-3 for name, gap in result.items() if name.startswith("largest gap"))


def test_an_own_network_is_a_row_of_the_ablations_table_4():
    import keras

    def linear(classes, size):
        return keras.Sequential([keras.Input((size, size, 3)), keras.layers.Conv2D(classes, 1)])

    run = segmentation.ablation("sample", own={"mine": linear}, **segmentation.SCALES["smallest"])
    (own,) = map(segmentation.Run, run.folder.glob("own/mine-*"))
    assert own.photos("test") == run.photos("test")
    assert run.table("table4").set_index("model").miou["mine"] == own.table("scores").miou[0]


def test_the_examples_in_the_docstrings_run(draw_classes):
    draw_classes(Path("photos"), {"tomato": 10, "cucumber": 10, "banana": 10}, close_up=True)
    rng = np.random.default_rng(7)
    picture, mask = draw_plate(["tomato"], rng)
    picture.resize((320, 240), box=Image.fromarray(mask).getbbox()).save("lunch.jpg")
    for part in ("images", "masks"):
        Path("trays", part).mkdir(parents=True)
    Path("trays/classes.txt").write_text("background\ntomato\n")
    for number in range(12):
        picture, mask = draw_plate(["tomato"], rng)
        picture.save(f"trays/images/{number}.png")
        Image.fromarray(mask.clip(0, 1)).save(f"trays/masks/{number}.png")
    fridgesnap_ml.train("photos", "runs/best")
    fridgesnap_ml.train("photos", "runs/small", backbones="mobilenetv3_ra", size=32)
    fridgesnap_ml.train("trays", "runs/fridge", "detector", size=64, epochs=1)
    segmentation.train("trays", "runs/trays", "fcn", size=32, epochs=1)

    runner, examples = doctest.DocTestRunner(), 0
    for name, value in importlib.import_module("docs.reference").public_objects():
        package = segmentation if name.lower().startswith("segment") else fridgesnap_ml
        names = {"keras": importlib.import_module("keras"), "pd": pd}
        names |= {key: getattr(p, key) for p in (data_tools, package) for key in p.__all__}
        names["load_classifier"] = fridgesnap_ml.load_classifier
        test = doctest.DocTestParser().get_doctest(inspect.getdoc(value), names, name, name, 0)
        examples += runner.run(test).attempted
    assert runner.failures == 0
    assert examples > 30
