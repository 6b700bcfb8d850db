"""What a training command does: its settings, how it reads its data, and how it fits."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from data_tools.support import cli
from data_tools.support.errors import InputError, option
from fridgesnap_ml.core.settings import Settings, as_tuple, setting
from fridgesnap_ml.core.training.keras_objects import GIVEN, optimizer_name, own_rate
from fridgesnap_ml.core.training.own_network import Builder, compiled_in
from fridgesnap_ml.core.training.tracking import Callbacks, Tracking

if TYPE_CHECKING:
    from data_tools.datasets.folds import Fold
    from data_tools.datasets.sources import Data
    from fridgesnap_ml.core.class_names import Classes
    from fridgesnap_ml.core.runs.folder import Run

# The settings that recipes of several tasks have, each with its own default.
size_setting = partial(setting, help="The side of the input, in pixels.", parse=cli.positive)
epochs_setting = partial(setting, help="At most this many.", parse=cli.positive, keyword="epochs")
rate_setting = partial(setting, help="The rate, or its schedule's peak.", parse=cli.rate)
batch_setting = partial(setting, help="Photos in each step.", parse=cli.positive)
seed_setting = partial(setting, 0, "Decides the starting weights and the batches.", cli.seed)
limit_setting = partial(setting, None, "Use at most this many photos in all.", cli.positive)
optimizer_setting = partial(
    setting,
    help="Any of Keras's by name. In Python also an object, which keeps its own rate.",
    parse=str,
    convert=optimizer_name,
)


def backbone_setting(default: str | None) -> Any:
    """For a recipe that has one backbone, where others may join several."""

    def only_one(given: Any) -> str:
        if len(names := set(as_tuple(given))) != 1:
            raise InputError(f"this recipe has one backbone, got {', '.join(as_tuple(given))}")
        return names.pop()

    return setting(default, "The pretrained network.", str, keyword="backbones", convert=only_one)


def ray_setting() -> Any:
    return setting(None, "A Ray cluster's address; local starts one.", str, metavar="ADDRESS")


@dataclass(frozen=True, kw_only=True)
class Experiment(Settings, ABC):
    """Anything that fills a run folder.

    Attributes:
        command: The name that such a folder is tied to.
        score: The column of `trials.csv` that cross-validation averages.
    """

    command: str
    score = ""
    split_seed: int = setting(0, "Decides the splits that the data does not give.", cli.seed)
    callbacks: Callbacks = setting(
        (), "Keras callbacks, or a function from each trial's name to new ones."
    )
    tensorboard: bool = setting(False, "Log each epoch to the run's `tensorboard` folder.", bool)
    folds: int | None = None

    @abstractmethod
    def stored(self) -> dict[str, Any]:
        """The settings as a run folder keeps them. It refuses to go on with others."""

    @abstractmethod
    def load(self, data: "Data | None", run_folder: Path | None, fold: "Fold | None") -> Any:
        """Read and split the data into a `PhotoSet`, keeping any split that `run_folder` has."""

    @abstractmethod
    def fit(self, run: "Run", dataset: Any) -> None:
        """Train whatever is not yet finished, then write the model and, last, the report."""

    def prepared(self, data: "Data | None", out: Path | None) -> "tuple[Self, Data | None]":
        """Refuse settings that do not suit this call, and read what is in memory, only once."""
        return self, data

    def resolved(self, dataset: Any) -> Any:
        """What the settings come to on this data. An unfinished run refuses anything else."""

    def is_finished(self, run: "Run") -> bool:
        return run.is_finished

    def tracking(self, run: "Run") -> Tracking:
        logs = run.folder.absolute() / "tensorboard" if self.tensorboard else None
        return Tracking(self.callbacks, logs)

    def with_settings(self, **given: Any) -> Self:
        if given.get("tensorboard"):
            cli.require_extra("tensorboard.summary", "tensorboard")
        if given.get("optimizer") is not None and "optimizer" in self.described():
            name = given["optimizer"] = optimizer_name(given["optimizer"])
            if name in GIVEN and given.get("learning_rate") not in (None, own_rate(name)):
                raise InputError(
                    f"the optimiser has a rate of its own; leave {option('learning_rate')} out"
                )
            given["learning_rate"] = given.get("learning_rate") or own_rate(name)
        return super().with_settings(**given)


@dataclass(frozen=True, kw_only=True)
class Recipe(Experiment):
    """One model. `build` is the function that makes a user's own network."""

    name: str
    build: Builder | None = field(default=None, repr=False)
    classes: "Classes | None" = setting(
        None,
        "Names that need no photos: a file with one a line. In Python also a list, or a mapping to "
        "descriptions; numbers in labels and masks in memory are positions in that list.",
        Path,
        metavar="FILE",
    )
    seed: int = seed_setting()
    folds: int | None = setting(None, "Also cross-validate, K-fold.", cli.positive, metavar="K")
    ray: str | None = ray_setting()

    @cached_property
    def descriptions(self) -> dict[str, list[str]]:
        """Each name of `classes`, with its descriptions."""
        from fridgesnap_ml.core.class_names import read_classes

        return {} if self.classes is None else read_classes(self.classes)

    def require_photos_or_names(self, data: "Data | None") -> None:
        if data is None and self.classes is None:
            raise InputError(
                f"give photos with {option('data')}, names with {option('classes')}, or both"
            )
        if data is None and self.folds:
            raise InputError(f"{option('folds')} does nothing without {option('data')}")

    def with_settings(self, **given: Any) -> Self:
        """What a user's function compiles into its model counts as given, unless that is."""
        if self.build:
            size = given.get("size") or getattr(self, "size", None) or 256
            for name, value in compiled_in(self.build, size).items():
                given[name] = value if given.get(name) is None else given[name]
        return super().with_settings(**given)


@dataclass(frozen=True, kw_only=True)
class Storing(Experiment):
    """A run for a model that is already trained, which `write` puts into the folder."""

    settings: dict[str, Any]
    dataset: Any
    write: Callable[["Run", Any], None]

    def stored(self) -> dict[str, Any]:
        return self.settings

    def load(self, data: "Data | None", run_folder: Path | None, fold: "Fold | None") -> Any:
        return self.dataset

    def fit(self, run: "Run", dataset: Any) -> None:
        self.write(run, dataset)
