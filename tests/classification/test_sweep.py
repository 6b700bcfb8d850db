import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from data_tools.datasets.manifest import Manifest
from data_tools.support.errors import InputError
from fridgesnap_ml import Grid, evaluate, sweep
from fridgesnap_ml.classification.paper import trial as one_trial
from fridgesnap_ml.core.backbones import weights
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.training.driver import open_run


@pytest.fixture(scope="module")
def grid(tiny):
    return Grid(
        ("tiny",), ("rmsprop", "adam"), (32, 40), (0.5,), ("relu",), epochs=4, single_run=True
    )


@pytest.fixture(scope="module")
def finished(grid, photos, tmp_path_factory):
    return sweep(photos, tmp_path_factory.mktemp("sweep"), grid)


@pytest.fixture
def trainings(monkeypatch):
    """The trials that get trained. Putting None first makes the third one a Ctrl-C."""
    seen, real = [], one_trial.fit_head

    def counted(trial, *rest):
        if len(seen) == 3 and seen[0] is None:
            seen.pop(0)
            raise KeyboardInterrupt
        seen.append(trial)
        return real(trial, *rest)

    monkeypatch.setattr(one_trial, "fit_head", counted)
    return seen


def test_the_saved_model_is_the_best_on_validation_and_earns_its_score(finished, photos, tmp_path):
    trials = finished.table("trials")
    winner = trials[trials.winner].iloc[0]
    assert len(trials) == 4
    assert winner.val_accuracy == trials.val_accuracy.max()
    for row in finished.table("split").query("split == 'test'").itertuples():
        (tmp_path / row.label).mkdir(exist_ok=True)
        shutil.copy(photos / row.path, tmp_path / row.label)
    scores = evaluate(finished.model_path, tmp_path).scores
    assert scores["accuracy"] == pytest.approx(winner.test_accuracy, abs=1e-5)
    assert scores["loss"] == pytest.approx(winner.test_loss, rel=0.01, abs=1e-3)
    assert not list(finished.folder.glob("trials/*.npz"))


def test_class_names_stay_text(finished):
    page = finished.report_path.read_text()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert "http" not in page.replace("base64", " ").split("<img")[0]
    assert "\n'=1+1/" in (finished.folder / "split.csv").read_text()
    assert set(finished.table("split").label) == {"<b>$x^$", "=1+1", "NA"}


def test_an_interrupted_sweep_goes_on_and_ends_the_same(
    grid, photos, finished, tmp_path, trainings
):
    trainings.append(None)
    with pytest.raises(KeyboardInterrupt):
        sweep(photos, tmp_path, grid)
    for _ in range(2):
        resumed = sweep(photos, tmp_path, grid)
    assert len(trainings) == len(set(trainings)) == 4
    np.testing.assert_array_equal(
        resumed.table("trials").test_loss, finished.table("trials").test_loss
    )


def test_other_settings_data_or_files_are_never_mixed(
    grid, photos, finished, tmp_path, draw_classes
):
    before = finished.report_path.read_bytes()
    with pytest.raises(InputError, match="epochs is 4 there, and 5 now"):
        sweep(photos, finished.folder, replace(grid, epochs=5))
    with pytest.raises(InputError, match="other data"):
        sweep(draw_classes(tmp_path / "other", {"a": 4, "b": 4}), finished.folder, grid)
    with pytest.raises(InputError, match="not a run folder"):
        sweep(photos, tmp_path, grid)
    assert finished.report_path.read_bytes() == before


def test_two_processes_cannot_share_a_run(photos, tmp_path):
    manifest = Manifest("t", photos, [], {}, False)
    with open_run(tmp_path, "x", {}, manifest), pytest.raises(InputError, match="another process"):
        open_run(tmp_path, "x", {}, manifest).__enter__()


def test_missing_weights_fail_one_trial_and_the_exit_status(
    tiny, photos, tmp_path, command, monkeypatch
):
    def offline(backbone):
        raise InputError("no connection")

    monkeypatch.setattr(weights, "download", offline)
    flags = "--backbones vgg16_tv,tiny --optimizers adam --sizes 32 --dropouts 0.5"
    flags += " --activations relu --epochs 2 --seeds 0 1 --tuning-seeds 1 --single-run"
    status, out, _ = command(
        "fridgesnap_ml.sweep", "--data", photos, "--out", tmp_path, *flags.split()
    )
    table, trials = Run(tmp_path).table("table2"), Run(tmp_path).table("trials")
    assert (status, list(table.status), table.cause[0]) == (1, ["failed", "ok"], "no connection")
    assert table.test_loss[1] == pytest.approx(
        trials.query("batch_size == 16").test_loss.mean(), rel=1e-4
    )
    second_seed = trials.query("batch_size == 16 and seed == 1").test_loss.dropna().item()
    assert set(Run(tmp_path).table("table3").test_loss) == {second_seed}
    assert Run(tmp_path).table("table4").seeds.tolist() == [2, 2]
    assert out.endswith("report.html\n")


def test_close_calls_get_more_seeds_and_a_clear_loser_does_not(tiny, draw_classes, tmp_path):
    data = draw_classes(tmp_path / "data", dict.fromkeys("abc", 60), close_up=True)
    grid = Grid("tiny", "adam", 32, 0.5, ("relu", "gelu"), epochs=3, learning_rates=(1e-3, 1e-9))
    table = sweep(data, tmp_path / "run", grid).table("table3").set_index("value")
    assert table.seeds[["relu", "gelu"]].tolist() == [3, 3]
    assert table.within_noise[["relu", "gelu", "0.001", "1e-09"]].tolist() == [
        True,
        True,
        False,
        False,
    ]
    loser = table.loc["1e-09"]
    assert (np.isnan(loser.seeds), loser.behind_low > 0) == (True, True)
    assert loser.behind == pytest.approx(table.val_accuracy["0.001"] - loser.val_accuracy, abs=1e-5)


def test_tables_and_plots_are_ready_for_a_thesis(finished):
    text = (finished.folder / "latex/classes-worst-first.tex").read_text()
    assert r"\textless{}b\textgreater{}\$x\textasciicircum{}\$ & " in text
    assert "nan" not in (finished.folder / "latex/table-3.tex").read_text().lower()
    assert {path.suffix for path in finished.folder.glob("plots/pca.*")} == {".png", ".pdf", ".svg"}


def test_leaks_in_given_splits_are_reported(tiny, tmp_path, draw_classes, command):
    data = draw_classes(tmp_path / "data", {"train/a": 8, "train/b": 8, "test/a": 2, "test/b": 2})
    shutil.copy(data / "train/a/0.png", data / "test/b/copy.png")
    flags = ["--recipe", "paper-optimal", "--backbone", "tiny", "--size", 32, "--epochs", 2]
    assert command("fridgesnap_ml.train", "--data", data, "--out", tmp_path / "run", *flags)[0] == 0
    row, answers = (
        Run(tmp_path / "run").table("trials").iloc[0],
        Run(tmp_path / "run").table("predictions"),
    )
    clean = answers[answers.path != "test/b/copy.png"]
    assert row.leaked_test_photos == 1
    assert row.test_accuracy_without_leaks == (clean.label == clean.predicted).mean()


def test_a_dry_run_writes_nothing(photos, tmp_path, command):
    status, out, _ = command(
        "fridgesnap_ml.sweep", "--data", photos, "--out", tmp_path / "r", "--dry-run"
    )
    assert (status, out.count("trained above"), (tmp_path / "r").exists()) == (0, 5, False)
    assert "Disk needed" in out


def test_predict_answers_what_it_can(finished, photos, tmp_path, command):
    (tmp_path / "bad.jpg").touch()
    status, out, err = command(
        "fridgesnap_ml.predict", finished.model_path, tmp_path / "bad.jpg", photos / "NA", "--json"
    )
    lines = [json.loads(line) for line in out.splitlines()]
    assert (status, len(lines)) == (1, 15)
    assert "bad.jpg: empty file" in err
    assert sum(guess["probability"] for guess in lines[0]["predictions"]) == pytest.approx(
        1, abs=1e-5
    )


def test_a_winner_that_cannot_be_trained_again_stays_finished(
    grid, photos, finished, tmp_path, monkeypatch
):
    def disk_full(*_):
        raise InputError("the disk is full")

    shutil.copytree(finished.folder, tmp_path / "run")
    (tmp_path / "run/model.keras").unlink()
    with monkeypatch.context() as patch:
        patch.setattr(one_trial, "head_features", disk_full)
        with pytest.raises(InputError, match="trained again: the disk is full"):
            sweep(photos, tmp_path / "run", grid)
    assert Run(tmp_path / "run").records() == finished.records()
    assert sweep(photos, tmp_path / "run", grid).model_path.exists()
