"""The one way in which a run starts, goes on and ends, whatever it trains."""

import json
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import pandas as pd
from filelock import FileLock, Timeout

from data_tools.datasets.in_memory import is_written_from_memory
from data_tools.datasets.location import without_format
from data_tools.support.console import say
from data_tools.support.errors import InputError, option
from data_tools.support.files import fingerprint, write_json
from data_tools.support.outputs import require_outside
from data_tools.support.scratch import SCRATCH_PREFIX, remove_abandoned
from fridgesnap_ml.core.runs.folder import FORMAT, DataNote, Run
from fridgesnap_ml.core.runs.folds import folds_table
from fridgesnap_ml.core.runtime.hardware import versions, where_training_runs
from fridgesnap_ml.core.runtime.host import building_models

_LOCK, _OWN_PHOTOS = ".lock", "photos"
# All that a run writes before it has a result, with the report on trials that failed.
_FILES_OF_AN_ATTEMPT = re.compile(
    r"\.lock|\.DS_Store|run\.json|report\.html|(split|left_out|applied_corrections|trials|table\d)"
    r"\.csv|trials/\w+\.json|latex/[\w-]+\.tex|tensorboard/.*events\.out\..*"
    r"|photos/(classes\.txt|image-\d+\.png|(images|masks)/\w+/\d+\.png)"
)


class DataSet(Protocol):
    """Checked and split data, of any kind."""

    @property
    def title(self) -> str: ...
    @property
    def root(self) -> Path: ...
    @property
    def address(self) -> str: ...
    @property
    def identity(self) -> str: ...
    @property
    def generated(self) -> bool: ...
    @property
    def classes(self) -> list[str]: ...
    @property
    def left_out(self) -> dict[str, str]: ...
    @property
    def notes(self) -> tuple[str, ...]: ...
    @property
    def summary(self) -> str: ...
    @property
    def other_inputs(self) -> dict[str, str]: ...
    def table(self) -> pd.DataFrame: ...


Data = TypeVar("Data", bound=DataSet)


@dataclass(frozen=True)
class Experiment(Generic[Data]):
    """What a training command does.

    Attributes:
        command: Its name, which a run folder is tied to.
        settings: Everything that the user chose. A run folder refuses other values.
        load: Reads and splits the data, given the run folder whose stored split it should keep.
        execute: Trains whatever is not yet finished, then writes the model and, last, the report.
        recipes: What the settings resolve to on this data. An unfinished run refuses others.
        is_finished: Whether a run folder needs no more work.
        folds: For cross-validation, a `load` for each fold. Each is a run of its own, in `folds/`.
        score: The column of `trials.csv` that is averaged over the folds.
    """

    command: str
    settings: Mapping[str, Any]
    load: Callable[[Path | None], Data]
    execute: Callable[[Run, Data], None]
    recipes: Callable[[Data], Any] = lambda data: None
    is_finished: Callable[[Run], bool] = lambda run: run.is_finished
    folds: Sequence[Callable[[Path | None], Data]] = ()
    score: str = ""


def drive(experiment: Experiment, source: object, out: str | Path | None) -> Run:
    """Run an experiment on the data at `source` into `out`, going on from what is there.

    Without `out`, the folder is named after the settings and data, so a change starts a new run.
    """
    if out is None:
        loaded = experiment.load(None)
        inputs = [loaded.identity, loaded.classes, loaded.other_inputs]
        name = fingerprint(_as_stored([experiment.settings, experiment.recipes(loaded), inputs]))
        out = Path("runs", f"{experiment.command}-{name[:8]}")
        return drive(replace(experiment, load=lambda _: loaded), source, out)
    out = Path(out)
    if isinstance(source, str | Path):
        require_outside(out, without_format(source)[1])
    is_new = _has_no_result(out)
    if not is_new:  # before the slow reading of the data
        _check_target(out, experiment.command, experiment.settings)
    data = experiment.load(None if is_new else out)
    recipes = _as_stored(experiment.recipes(data))
    with open_run(out, experiment.command, experiment.settings, data, recipes) as run:
        if not experiment.is_finished(run):
            if run.info.get("recipes") not in (None, recipes):
                raise InputError(
                    f"{out} holds a run that began with another recipe of the same name; "
                    f"{_choose_another()}"
                )
            if source is not None:
                say(where_training_runs())
            if experiment.folds:
                _cross_validate(experiment, run)
            with building_models():
                experiment.execute(run, data)
    return run


def _cross_validate(experiment: Experiment, run: Run) -> None:
    finished = []
    for number, load in enumerate(experiment.folds, start=1):
        say(f"Fold {number} of {len(experiment.folds)}")
        one_fold = replace(experiment, load=load, folds=())
        finished.append(fold := drive(one_fold, None, run.folder / "folds" / str(number)))
        if fold.failures:
            raise InputError(f"fold {number} failed: {fold.failures[0].cause}")
    run.write_table("folds", folds_table(finished, experiment.score))


@contextmanager
def open_run(
    folder: Path, command: str, settings: Mapping[str, Any], data: DataSet, recipes: Any = None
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
