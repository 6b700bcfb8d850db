"""A run folder: tied to one command, one data set and one set of settings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import pandas as pd

from data_tools.datasets.corrections import Corrections
from data_tools.datasets.stored import read_split
from data_tools.support.errors import InputError
from data_tools.support.files import read_csv, read_json, unescape_cell, write_csv, write_json
from fridgesnap_ml.core.runs.record import Record

AnySet = TypeVar("AnySet")

FORMAT = 3
APPLIED_CORRECTIONS = "applied_corrections.csv"


@dataclass(frozen=True)
class DataNote:
    """What a run keeps about its data. Only `identity` decides whether two runs' data match."""

    title: str
    identity: str
    generated: bool
    classes: list[str]
    root: str


class Run:
    """Read access to a run folder, of any command.

    Args:
        folder: The output folder of a training call or command.

    Attributes:
        model_path: Its `model.keras`.
        report_path: Its `report.html`.
        settings: What it was trained with.

    >>> Run("runs/best").table("trials").backbone[0]
    'siglip2_base'
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if not (self.folder / "run.json").exists():
            raise InputError(f"{folder} is not a run folder: it has no run.json")
        self.info = read_json(self.folder / "run.json")
        try:
            if self.info["format"] > FORMAT:
                raise InputError(
                    f"{folder} has run format {self.info['format']}; upgrade fridgesnap-ml"
                )
            self.data = DataNote(**self.info["data"])
            self.command, self.settings = self.info["command"], dict(self.info["settings"])
            if self.info["format"] == 1 and self.command == "sweep":
                self.settings["single_run"] = True
                if not self.settings.get("prune"):
                    self.settings.pop("prune", None)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{folder} is not a run folder: its run.json is damaged, or another program's"
            ) from error
        self.model_path = self.folder / "model.keras"
        self.report_path = self.folder / "report.html"

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def table(self, name: str) -> pd.DataFrame:
        """One of the folder's CSV files.

        Args:
            name: The file's name without `.csv`, such as "trials" or "table3".

        Returns:
            The table. Only an empty cell is missing, so "NA" can be a class.
        """
        text = ["path", "label", "class", "predicted", "trial", "value", "given_group"]
        return read_csv(self.folder / f"{name}.csv", text).rename(columns=unescape_cell)

    def photos(self, split: str) -> list[Path]:
        """Where a split's photos were when the run began."""
        return [p.path for p in read_split(self.folder / "split.csv") if p.split == split]

    def photo_set(self, kind: Callable[..., AnySet]) -> AnySet:
        """Its photos, for a task whose targets are in their labels."""
        photos, data = read_split(self.folder / "split.csv"), self.data
        return kind(
            data.title, Path(data.root), photos, {}, data.generated, listed=(*data.classes,)
        )

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        write_csv(self.folder / f"{name}.csv", table)

    def keep_corrections(self, corrections: Corrections | None) -> None:
        """Copy in the label corrections that the run is trained with, for later reviews."""
        if corrections:
            corrections.write(self.folder / APPLIED_CORRECTIONS)

    def corrections(self, *names: str) -> Corrections:
        """The decisions in the first of these files that exists."""
        name = next(filter(self.has, names), None)
        return Corrections.read(self.folder / name) if name else Corrections()

    def plot_path(self, name: str) -> Path:
        return self.folder / "plots" / f"{name}.png"

    def trial_path(self, key: str, suffix: str = ".json") -> Path:
        return self.folder / "trials" / f"{key}{suffix}"

    def record(self, key: str) -> Record | None:
        return (
            Record.from_json(read_json(path)) if (path := self.trial_path(key)).exists() else None
        )

    def records(self) -> list[Record]:
        """Every trial's record, in the order in which they were started."""
        found = [Record.from_json(read_json(path)) for path in self.folder.glob("trials/*.json")]
        return sorted(found, key=lambda record: record.order)

    def write_record(self, record: Record) -> None:
        """Commit a trial. Whatever else it leaves must be written first."""
        earlier = self.record(record.trial)
        order = earlier.order if earlier else len(list(self.folder.glob("trials/*.json")))
        self.report_path.unlink(missing_ok=True)  # a report is written last, and marks a run done
        write_json(self.trial_path(record.trial), replace(record, order=order).to_json())

    @property
    def failures(self) -> list[Record]:
        return [record for record in self.records() if record.status == "failed"]

    @property
    def is_finished(self) -> bool:
        """Whether the same command would find nothing left to do."""
        return self.report_path.exists() and self.model_path.exists() and not self.failures
