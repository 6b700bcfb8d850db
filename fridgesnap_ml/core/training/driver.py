"""The one way in which a run starts, goes on and ends, whatever it trains."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from data_tools.datasets.folds import Fold, folds_of
from data_tools.datasets.in_memory import is_written_from_memory
from data_tools.datasets.location import without_format
from data_tools.datasets.photo_set import PhotoSet
from data_tools.datasets.sources import Data
from data_tools.support.console import say
from data_tools.support.errors import InputError, option
from data_tools.support.files import fingerprint, write_json
from data_tools.support.outputs import require_outside
from data_tools.support.scratch import SCRATCH_PREFIX, remove_abandoned
from fridgesnap_ml.core.runs.folder import FORMAT, DataNote, Run
from fridgesnap_ml.core.runs.folds import folds_table
from fridgesnap_ml.core.runtime.hardware import versions, where_training_runs
from fridgesnap_ml.core.runtime.host import building_models
from fridgesnap_ml.core.training.recipe import Experiment

_LOCK, _OWN_PHOTOS = ".lock", "photos"
# All that a run writes before it has a result, with the report on trials that failed.
_FILES_OF_AN_ATTEMPT = re.compile(
    r"\.lock|\.DS_Store|run\.json|report\.html|(split|left_out|applied_corrections|trials|table\d)"
    r"\.csv|trials/\w+\.json|latex/[\w-]+\.tex|tensorboard/.*events\.out\..*"
    r"|photos/(classes\.txt|image-\d+\.png|(images|masks)/\w+/\d+\.png)"
)


def drive(experiment: Experiment, data: Data | None, out: str | Path | None) -> Run:
    """Run an experiment into `out`, going on from what is there.

    Without `out`, the folder is named after the settings and data, so a change starts a new run.
    """
    out = None if out is None else Path(out)
    folds = folds_of(experiment.folds)
    experiment, data = experiment.prepared(data, out)
    command, settings = experiment.command, experiment.stored()

    def opened(folder: Path, fold: Fold | None = None) -> PhotoSet:
        is_new = _has_no_result(folder)
        if not is_new:  # before the slow reading of the data
            _check_target(folder, command, settings)
        return experiment.load(data, None if is_new else folder, fold)

    def finished(folder: Path, dataset: PhotoSet, fold: Fold | None = None) -> Run:
        recipes = _as_stored(experiment.resolved(dataset))
        with open_run(folder, command, settings, dataset, recipes) as run:
            if experiment.is_finished(run):
                return run
            if run.info.get("recipes") not in (None, recipes):
                raise InputError(
                    f"{folder} holds a run that began with another recipe of the same name; "
                    f"{_choose_another()}"
                )
            if data is not None and not fold:
                say(where_training_runs())
            if folds and not fold:
                runs = [cross_validated(folder / "folds" / str(x.number), x) for x in folds]
                run.write_table("folds", folds_table(runs, experiment.score))
            with building_models():
                experiment.fit(run, dataset)
        return run

    def cross_validated(folder: Path, fold: Fold) -> Run:
        say(f"Fold {fold.number} of {fold.count}")
        run = finished(folder, opened(folder, fold), fold)
        if run.failures:
            raise InputError(f"fold {fold.number} failed: {run.failures[0].cause}")
        return run

    dataset = None
    if out is None:
        dataset = experiment.load(data, None, None)
        inputs = [dataset.identity, dataset.classes, dataset.other_inputs]
        name = fingerprint(_as_stored([settings, experiment.resolved(dataset), inputs]))
        out = Path("runs", f"{command}-{name[:8]}")
    if isinstance(data, str | Path):
        require_outside(out, without_format(data)[1])
    return finished(out, dataset or opened(out))


@contextmanager
def open_run(
    folder: Path, command: str, settings: Mapping[str, Any], data: PhotoSet, recipes: Any = None
) -> Iterator[Run]:
    """Start a run, or open the same one again, while no other process can."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"another process is working in {folder}") from error
    try:
        if _has_no_result(folder):
            _forget_attempt(folder)
        _check_target(folder, command, settings)
        if not (folder / "run.json").exists():
            root, address = str(data.root.absolute()), data.address
            if is_written_from_memory(data.root):  # the cache may be cleared, and the run may not
                root = str(
                    shutil.copytree(data.root, folder.absolute() / _OWN_PHOTOS, dirs_exist_ok=True)
                )
                address = address.replace(str(data.root), root)
            note = DataNote(data.title, data.identity, data.generated, data.classes, root)
            info = {"command": command, "settings": dict(settings), "data": vars(note)}
            info |= {"notes": data.notes, "recipes": recipes, "versions": versions()}
            info |= {"address": address, "summary": data.summary, "inputs": data.other_inputs}
            write_json(folder / "run.json", {"format": FORMAT, **info})
        run = Run(folder)
        if (run.data.identity, run.data.classes) != (data.identity, data.classes):
            raise InputError(
                f"{folder} holds a run on other data ({run.data.title}, as it was then); "
                f"{_choose_another()}"
            )
        for name, then in run.info.get("inputs", {}).items():
            if data.other_inputs.get(name) != then:
                raise InputError(f"{folder} holds a run with other {name}; {_choose_another()}")
        remove_abandoned(folder, depth=3)
        if not run.has("split.csv"):
            left_out = pd.DataFrame(data.left_out.items(), columns=["path", "cause"])
            run.write_table("left_out", left_out)
            run.write_table("split", data.table())
        yield run
    finally:
        lock.release()


def _check_target(folder: Path, command: str, settings: Mapping[str, Any]) -> None:
    """Refuse a folder that holds anything but this same run."""
    if not (folder / "run.json").exists():
        harmless = (_LOCK, SCRATCH_PREFIX, ".DS_")
        if folder.is_file() or any(not p.name.startswith(harmless) for p in folder.glob("*")):
            raise InputError(f"{folder} is not empty and is not a run folder; {_choose_another()}")
        return
    run = Run(folder)
    before = {"command": run.command, **run.settings}
    now = _as_stored({"command": command, **settings})
    for name in now | before:
        if before.get(name) != now.get(name):
            raise InputError(
                f"{folder} holds a run with other settings ({name} is {before.get(name)} there, "
                f"and {now.get(name)} now); {_choose_another()}"
            )


def _has_no_result(folder: Path) -> bool:
    """Whether a folder holds a run that ended before its first trial or epoch, and nothing else."""
    if not (folder / "run.json").exists():
        return False
    run = Run(folder)
    if any(record.status != "failed" for record in run.records()):
        return False
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return all(_FILES_OF_AN_ATTEMPT.fullmatch(name) or SCRATCH_PREFIX in name for name in names)


def _forget_attempt(folder: Path) -> None:
    """Empty a folder that `_has_no_result`. `run.json` goes last, so that a kill leaves it ours."""
    for path in folder.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif path.name not in (_LOCK, "run.json", ".DS_Store"):
            path.unlink()
    (folder / "run.json").unlink()


def _choose_another() -> str:
    return f"choose another {option('out')}"


def _as_stored(value: Any) -> Any:
    return json.loads(json.dumps(value))
