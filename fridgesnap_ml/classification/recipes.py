"""The classifiers that `train` knows, with their settings."""

from abc import abstractmethod
from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from data_tools.support import cli
from data_tools.support.errors import InputError, option
from data_tools.support.files import fingerprint, printable
from data_tools.support.names import class_key
from fridgesnap_ml.classification.linear.config import BEST, MOBILE, Distillation, Probe
from fridgesnap_ml.classification.paper import config as paper
from fridgesnap_ml.classification.paper.config import Trial, patience_setting
from fridgesnap_ml.core.backbones.registry import registered_weights
from fridgesnap_ml.core.settings import Settings, setting
from fridgesnap_ml.core.training import recipe as shared
from fridgesnap_ml.core.training.losses import Loss, describe_loss
from fridgesnap_ml.core.training.own_network import network_digest
from fridgesnap_ml.core.training.recipe import Recipe

if TYPE_CHECKING:
    from data_tools.datasets.corrections import Corrections
    from data_tools.datasets.folds import Fold
    from data_tools.datasets.manifest import Manifest
    from data_tools.datasets.sources import Data
    from fridgesnap_ml.core.runs.folder import Run

_LOSS = "A Keras loss or its name. A function of your own is given what the model outputs."


@dataclass(frozen=True, kw_only=True)
class LabelledData(Settings):
    """Which photos are used, and under which labels."""

    limit_per_class: int | None = setting(
        None, "Use at most this many photos of each class.", cli.positive, metavar="N"
    )
    corrections: str | Path | None = setting(
        None, "A file that `review` wrote.", Path, metavar="FILE"
    )

    @cached_property
    def decisions(self) -> "Corrections | None":
        from data_tools.datasets.corrections import Corrections

        return Corrections.read(self.corrections) if self.corrections else None


@dataclass(frozen=True, kw_only=True)
class ClassifierRecipe(LabelledData, Recipe):
    command: str = "train"
    score = "test_accuracy"
    loss: Loss | None = None

    @abstractmethod
    def model_settings(self) -> dict[str, Any]:
        """What a run folder stores of the model."""

    @abstractmethod
    def fit_model(self, run: "Run", manifest: "Manifest") -> str | None:
        """Write the record, the model and its evidence. Returns the trial's key."""

    def stored(self) -> dict[str, Any]:
        names = ("seed", "limit_per_class", "split_seed", "folds")
        settings = {"recipe": self.name, **self.model_settings()}
        settings |= {name: getattr(self, name) for name in names}
        settings["classes"] = fingerprint(self.descriptions) if self.descriptions else None
        return settings | {"loss": self.loss and describe_loss(self.loss)}

    def prepared(self, data: "Data | None", out: Path | None) -> "tuple[Self, Data | None]":
        from data_tools.datasets.sources import read_source

        self.require_photos_or_names(data)
        if not isinstance(data, str | Path | None):
            return self, read_source(data, classes=list(self.descriptions))
        if self.classes is not None and not self.takes_names(data):
            raise InputError("only the best recipe, on its own backbone, learns from class names")
        return self, data

    def takes_names(self, data: "Data | None") -> bool:
        return False

    def load(
        self, data: "Data | None", run_folder: Path | None, fold: "Fold | None", **options: Any
    ) -> "Manifest":
        from data_tools.datasets.manifest import load_manifest

        options |= {"corrections": self.decisions, "fold": fold}
        return load_manifest(data, self.limit_per_class, self.split_seed, run_folder, **options)

    def fit(self, run: "Run", dataset: "Manifest") -> None:
        from fridgesnap_ml.classification.reports.page import write_report

        run.keep_corrections(self.decisions)
        write_report(run, self.fit_model(run, dataset))


@dataclass(frozen=True, kw_only=True)
class ProbeRecipe(ClassifierRecipe, Probe):
    """Ours. It is solved exactly, so the settings of training are only for distilling."""

    distil: bool = setting(False, "Train the last blocks, taught by `best`, as `mobile` is.", bool)
    unlabelled: str | Path | None = setting(
        None, "A folder of more photos, for a model that another teaches.", Path, metavar="DIR"
    )
    max_epochs: int | None = shared.epochs_setting(None)
    batch_size: int | None = shared.batch_setting(None)
    patience: int | None = patience_setting(None)
    learning_rate: float | None = shared.rate_setting(None)
    optimizer: str | None = shared.optimizer_setting(None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._of_training and not self.distillation:
            name = next(iter(self._of_training)).removeprefix("max_").replace("_", " ")
            raise InputError(
                f"{self.name} is solved exactly, and has no {name} unless it is distilled; add "
                f"{option('distil')}, or choose one of the paper's recipes"
            )
        if self.unlabelled and not self.distillation:
            raise InputError("unlabelled photos are for the mobile recipe and for distilling")

    @property
    def _of_training(self) -> dict[str, Any]:
        names = ("max_epochs", "optimizer", "learning_rate", "batch_size", "patience")
        return {name: getattr(self, name) for name in names if getattr(self, name)}

    @property
    def distillation(self) -> Distillation | None:
        return Distillation(**self._of_training) if self.distil or self.name == "mobile" else None

    def takes_names(self, data: "Data | None") -> bool:
        return bool(data if self.distillation else self.reader)

    def model_settings(self) -> dict[str, Any]:
        settings = asdict(Probe(self.backbones, self.size, self.quantize)) | self._of_training
        settings.pop("max_epochs", None)
        settings["fine_tune_epochs"] = self.distillation.max_epochs if self.distillation else 0
        settings["unlabelled"] = self.unlabelled and printable(Path(self.unlabelled).name)
        return settings | registered_weights(self.backbones)

    def load(
        self, data: "Data | None", run_folder: Path | None, fold: "Fold | None", **options: Any
    ) -> "Manifest":
        from data_tools.datasets.unlabelled import unlabelled_photos

        named = list(self.descriptions) if self.reader and not self.distillation else None
        manifest = super().load(data, run_folder, fold, named=named, few_photos=True)
        if not self.unlabelled:
            return manifest
        more = unlabelled_photos(Path(self.unlabelled), manifest.photos, manifest.root)
        return replace(manifest, unlabelled=more)

    def fit_model(self, run: "Run", manifest: "Manifest") -> str:
        from fridgesnap_ml.classification.training.probe_run import run_probe
        from fridgesnap_ml.core.training.cluster import extracting_on

        by_key: dict[str, list[str]] = defaultdict(list)
        for name, others in self.descriptions.items():
            by_key[class_key(self.decisions.merged(name) if self.decisions else name)] += others
        descriptions = {name: by_key.get(class_key(name), []) for name in manifest.classes}
        with extracting_on(self.ray, run):
            return run_probe(
                run, manifest, self, self.distillation, descriptions, self.tracking(run)
            )


@dataclass(frozen=True, kw_only=True)
class PaperRecipe(ClassifierRecipe, Trial):  # type: ignore[misc]
    """One trial of the paper's, as a run of its own."""

    loss: Loss | None = setting(None, _LOSS, str)

    @property
    def trial(self) -> Trial:
        return Trial(**{name: getattr(self, name) for name in asdict(Trial())})

    def model_settings(self) -> dict[str, Any]:
        return self.trial.stored | {"fine_tune_epochs": 0} | registered_weights([self.backbone])

    def fit_model(self, run: "Run", manifest: "Manifest") -> str | None:
        from fridgesnap_ml.classification.paper.cluster import executor_for
        from fridgesnap_ml.classification.paper.scheduler import TrialScheduler

        with executor_for(self.ray, run, self.tracking(run), self.loss) as executor:
            scheduler = TrialScheduler(run, manifest, executor)
            scheduler.score([self.trial], [self.seed])
            return scheduler.save_winner()


@dataclass(frozen=True, kw_only=True)
class OwnNetwork(ClassifierRecipe):
    """A user's network. The defaults are close to the paper's."""

    optimizer: str = shared.optimizer_setting("adam")
    size: int = shared.size_setting(160)
    batch_size: int = shared.batch_setting(32)
    learning_rate: float = shared.rate_setting(0.001)
    max_epochs: int = shared.epochs_setting(50)
    patience: int = patience_setting(5)
    class_weights: bool = setting(False, paper.CLASS_WEIGHTS, bool)
    augment: bool = setting(False, paper.AUGMENT, bool)
    loss: Loss | None = setting(None, _LOSS, str)

    @property
    def columns(self) -> dict[str, Any]:
        """Its settings as the run's tables show them."""
        names = ("optimizer", "size", "batch_size", "learning_rate", "max_epochs", "patience")
        names += ("class_weights", "augment", "seed")  # type: ignore[assignment]
        return {"backbone": self.name} | {name: getattr(self, name) for name in names}

    def model_settings(self) -> dict[str, Any]:
        assert self.build
        return self.columns | {"network": network_digest(self.build, self.size)}

    def fit_model(self, run: "Run", manifest: "Manifest") -> str:
        from fridgesnap_ml.classification.training.own_network import run_own_network

        assert self.build
        return run_own_network(
            run, manifest, self.build, self.loss, self.tracking(run), **self.columns
        )


RECIPES: dict[str, ClassifierRecipe] = {
    "best": ProbeRecipe(name="best", **asdict(BEST)),
    "mobile": ProbeRecipe(name="mobile", **asdict(MOBILE)),
    "paper-baseline": PaperRecipe(name="paper-baseline", **asdict(paper.BASELINE)),
    "paper-optimal": PaperRecipe(name="paper-optimal", **asdict(paper.OPTIMAL)),
    "paper-extended": PaperRecipe(name="paper-extended", **asdict(paper.EXTENDED)),
}
