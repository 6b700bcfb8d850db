"""Every task through every tool. A new task adds a line to `CASES`."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import keras
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage
from sklearn import metrics

import fridgesnap_ml as fs
import segmentation
from fridgesnap_ml.core.serving import engines, http
from fridgesnap_ml.core.tasks.registry import TASKS, get_task, load_model
from tests.contract.conftest import COLOURS, KNOWN


def mask_of(path):
    return np.array(Image.open(Path(path).parents[1] / "masks" / Path(path).name))


def foods_of(path):
    return [KNOWN[at - 1] for at in np.unique(mask_of(path)) if at]


def boxes_of(path):
    mask = mask_of(path)
    return [
        (name, columns.start, rows.start, columns.stop, rows.stop)
        for at, name in enumerate(KNOWN, start=1)
        for rows, columns in ndimage.find_objects(ndimage.label(mask == at, np.ones((3, 3)))[0])
    ]


def by_colour(classes, size):
    """A segmenter that starts out nearly right."""
    kernel = np.zeros((1, 1, 3, classes))
    kernel[0, 0, :, 1:], bias = (
        COLOURS[: classes - 1, :3].T / 8,
        [0, *COLOURS[: classes - 1, 3] / 8],
    )
    layers = [keras.layers.Conv2D(classes, 1), keras.layers.Conv2D(classes, 1)]
    model = keras.Sequential([keras.Input((size, size, 3)), *layers])
    model.set_weights([kernel, np.array(bias), np.eye(classes)[None, None], np.zeros(classes)])
    return model


def accuracy(paths, results):
    return metrics.accuracy_score([foods_of(p)[0] for p in paths], [x.label for x in results])


def f1(paths, results):
    true, said = map(foods_of, paths), (result.labels for result in results)
    rows = ([np.isin(KNOWN, names) for names in side] for side in (true, said))
    return metrics.f1_score(*rows, average="micro")


def f1_of_boxes(paths, results):
    return f1(paths, [SimpleNamespace(labels=[x.label for x in each.foods]) for each in results])


def miou(paths, results):
    masks = np.ravel([mask_of(path) for path in paths]), np.ravel([x.mask for x in results])
    return metrics.jaccard_score(*masks, average="macro")


@dataclass(frozen=True)
class Case:
    """How to train a task's model, and its main score by an independent source."""

    kind: str
    package: object
    data: str
    settings: dict
    target_of: Callable
    score: Callable
    least: float = 0.7
    classes: tuple = KNOWN

    def train(self, data, out, **settings):
        return self.package.train(data, out, **self.settings | settings)


MASKS = {"target_of": mask_of, "classes": ("background", *KNOWN)}
OWN = {"recipe": by_colour, "size": 96, "epochs": 1, "learning_rate": 1e-5}
PAPER = {
    "recipe": "multilabel",
    "backbones": "tiny",
    "size": 32,
    "epochs": 6,
    "learning_rate": 0.02,
}
DETECTOR = {"recipe": "detector", "size": 112, "epochs": 1}
CASES = {
    "one label": Case("classifier", fs, "one.csv", {}, lambda path: foods_of(path)[0], accuracy),
    "several": Case("multi-label", fs, "several.csv", {"multilabel": True}, foods_of, f1),
    "the paper's several": Case(
        "multi-label", segmentation, "drawn", PAPER, score=f1, least=0.5, **MASKS
    ),
    "boxes": Case("detector", fs, "drawn", DETECTOR, boxes_of, f1_of_boxes),
    "masks": Case("segmenter", segmentation, "drawn", OWN, score=miou, **MASKS),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture(scope="module")
def run(case, plates, tiny, tmp_path_factory):
    return case.train(plates / case.data, tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="module")
def model(run):
    return load_model(run.folder)


@pytest.fixture(scope="module")
def other(case, run, plates, tmp_path_factory):
    """A second model on the same split, which sees less."""
    settings = {"size": 32, "seed": 1} if case.package is segmentation else {"size": 64}
    if case.kind == "detector":  # at 64 px its boxes would overlap none of the first one's
        settings = {"size": 98, "epochs": 2}
    return case.train(plates / case.data, tmp_path_factory.mktemp("other"), **settings)


def name_of_score(model):
    return {"classifier": "accuracy", "segmenter": "miou"}.get(model.card.kind, "f1")


def own_score(case, model, run):
    return case.score(run.photos("test"), model.predict(run.photos("test")))


def test_every_task_that_trains_has_a_case():
    assert {x.kind for x in CASES.values()} == {name for name in TASKS if get_task(name).recipes}


def test_the_run_and_evaluate_give_the_score_of_the_saved_models_answers(case, run, model):
    name, expected = name_of_score(model), own_score(case, model, run)
    result = fs.evaluate(run.folder, run.folder / "split.csv")
    assert model.card.kind == case.kind
    assert expected >= case.least
    assert run.table("trials")[f"test_{name}"][0] == pytest.approx(expected, abs=1e-3)
    assert result.scores[name] == pytest.approx(expected, abs=1e-3)
    assert result.scores[f"{name}_low"] < expected <= result.scores[f"{name}_high"]
    assert set(KNOWN) <= set(result.per_class["class"])


def test_photos_that_it_learnt_from_are_never_scored(case, run, model):
    paths = run.photos("train")[:4] + run.photos("test")
    targets = [foods_of(path) if case.score is f1 else case.target_of(path) for path in paths]
    scores = fs.evaluate(model, ([np.array(Image.open(p)) for p in paths], targets)).scores
    assert (scores["learnt_photos_left_out"], scores["photos"]) == (4, len(paths) - 4)
    assert scores[name_of_score(model)] == pytest.approx(own_score(case, model, run), abs=1e-3)


def test_data_in_memory_trains_as_files_do(case, run, tmp_path):
    splits = [name for name in ("train", "val", "test") for _ in run.photos(name)]
    paths = [path for name in ("train", "val", "test") for path in run.photos(name)]
    column = {mask_of: "mask", boxes_of: "boxes"}.get(case.target_of, "label")
    images = [np.array(Image.open(path)) for path in paths]
    table = pd.DataFrame({"image": images, column: map(case.target_of, paths), "split": splits})
    again = case.train(table, tmp_path, classes=list(case.classes))
    assert own_score(case, load_model(again.folder), run) >= case.least
    assert len(again.photos("test")) == len(run.photos("test"))


def test_a_finished_run_is_left_alone_and_refuses_other_settings(case, run, plates):
    before = {path: path.stat().st_mtime_ns for path in run.folder.glob("*.*")}
    case.train(plates / case.data, run.folder)
    with pytest.raises(fs.InputError, match="other settings"):
        case.train(plates / case.data, run.folder, split_seed=5)
    with pytest.raises(fs.InputError, match="colour= does not apply"):
        case.train(plates / case.data, run.folder, colour="red")
    before.pop(run.folder / ".lock", None)
    assert before == {path: path.stat().st_mtime_ns for path in before}


def test_folds_score_each_photo_once(case, run, plates, tmp_path, uncompiled):
    table = case.train(plates / case.data, tmp_path, folds=2).table("folds")
    tested = [path for fold in "12" for path in fs.Run(tmp_path / "folds" / fold).photos("test")]
    assert len(tested) == len(set(tested)) == len(run.table("split"))
    assert table.iloc[2, 2] == pytest.approx(table.iloc[:2, 2].mean(), abs=1e-5)


@pytest.mark.parametrize("package", ["fridgesnap_ml", "segmentation"])
def test_either_command_predicts_what_python_and_the_service_do(
    package, run, model, tmp_path, command
):
    photo, sheet = run.photos("test")[0], tmp_path / "sheet.csv"
    (tmp_path / "bad.jpg").touch()
    words = run.folder, tmp_path / "bad.jpg", photo, "--csv", sheet, "--out", tmp_path / "out"
    status, printed, _ = command(f"{package}.predict", *words, "--json")
    expected = model.predict(photo).to_dict()
    assert (status, json.loads(printed)) == (1, expected)
    assert list(pd.read_csv(sheet).problem.fillna(""))[:2] == ["empty file", ""]
    assert len(list(tmp_path.glob(f"out/**/{photo.stem}*.jpg"))) == 1

    routes = get_task(model.card.kind).routes(model)
    client = http.create_service(model, routes, None).test_client()
    assert client.post("/predict", data=photo.read_bytes()).json == expected | {"path": None}
    assert {"path", *routes["/predict"].fields} == set(expected)


@pytest.mark.parametrize("engine", ["keras", "litert", "onnx"])
def test_every_engine_gives_the_same_answers(engine, case, run, model, tmp_path, monkeypatch):
    name, expected = name_of_score(model), own_score(case, model, run)
    if engine == "keras":
        shutil.copy(run.model_path, tmp_path)
        monkeypatch.setattr(engines, "is_compiled", lambda key: False)
        monkeypatch.setattr(engines, "use_cpu_kernels", lambda: False)
    else:
        scores = fs.export(run.folder, tmp_path, format=engine, quantize="none").scores
        assert scores[f"exported_{name}"] == pytest.approx(expected, abs=1e-3)
        assert (tmp_path / "labels.txt").read_text().split() == model.classes
    again, pixels = load_model(tmp_path), np.array(Image.open(run.photos("test")[0]))
    assert own_score(case, again, run) == pytest.approx(expected, abs=1e-3)
    assert len(again.training_photos.records) == len(run.photos("train") + run.photos("val"))
    first, second = (each.stream([pixels]) for each in (model, again))
    allowed = 0.06 if model.card.compiled_backbone else 0.002  # that backbone runs in integers
    assert model.difference(next(first), next(second))["probability_moved"] < allowed


def test_core_ml_has_the_tasks_outputs(run, model, tmp_path):
    import coremltools

    path = fs.export(model, tmp_path, format="coreml", quantize="none").path
    outputs = {each.name for each in coremltools.utils.load_spec(str(path)).description.output}
    assert outputs - {"label"} == set(get_task(model.card.kind).interface(model).outputs)


def test_compare_gives_the_paired_gain(case, run, other, model, tmp_path):
    result = fs.compare(other.folder, run.folder, tmp_path)
    first, second = (own_score(case, x, run) for x in (load_model(other.folder), model))
    scores = result.scores
    assert scores[f"first_{name_of_score(model)}"] == pytest.approx(first, abs=1e-3)
    assert scores["gain"] == pytest.approx(second - first, abs=1e-3)
    assert scores["gain_low"] < scores["gain"] < scores["gain_high"]
    assert len(pd.read_csv(tmp_path / "comparison.csv")) == len(run.photos("test"))
    assert list(result.per_class.dropna()["class"].sort_values()) == list(KNOWN)


def test_an_ensemble_is_an_ordinary_model(case, run, other, model, tmp_path, uncompiled):
    joint = fs.ensemble([run, other], tmp_path)
    name, table = name_of_score(model), joint.table("members")
    score = own_score(case, load_model(joint.folder), run)
    assert table[f"test_{name}"][0] == pytest.approx(own_score(case, model, run), abs=1e-3)
    assert list(table[f"test_{name}"] + table.gain) == pytest.approx([score] * 2, abs=1e-3)
    models = [load_model(each.folder) for each in (joint, run, other)]
    if models[1].card.size == models[2].card.size:
        pixels = np.full((1, model.card.size, model.card.size, 3), 90)
        mean, first, second = (each.outputs(pixels) for each in models)
        np.testing.assert_allclose(mean, (first + second) / 2, atol=1e-4)
    else:
        assert score >= table[f"test_{name}"].min() - 0.05
    assert fs.compare(run.folder, joint.folder).scores["gain"] == pytest.approx(
        table.gain[0], abs=1e-3
    )


def test_explain_and_prepare_take_it(run, model, tmp_path, command):
    photo = run.photos("test")[0]
    words = run.folder, photo, "--out", tmp_path, "--label", "tomato", "--method", "gradcam"
    status, printed, _ = command("fridgesnap_ml.explain", *words)
    assert (status, "tomato" in printed) == (0, True)
    assert command("fridgesnap_ml.prepare", run.folder, "--backbones", "tiny")[0] == 0


def test_segmenters_of_different_folders_join_and_export(plates, tmp_path, uncompiled):
    runs = []
    for number in range(2):
        data = shutil.copytree(plates / "drawn", tmp_path / f"data{number}")
        for path in data.glob("*/*.png"):
            if int(path.stem) // 30 != number:
                path.unlink()
        runs.append(CASES["masks"].train(data, tmp_path / f"run{number}", size=32))
    joint = fs.ensemble(runs, tmp_path / "joint")
    assert set(joint.photos("test")) <= {path for run in runs for path in run.photos("test")}
    assert joint.table("members").test_miou.min() > 0.3
    assert fs.export(joint.folder, tmp_path / "phone").scores["agreement"] > 0.999
