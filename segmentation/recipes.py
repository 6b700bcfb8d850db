"""The segmenters that `train` knows, and the ablation, with their settings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from data_tools.support import cli
from data_tools.support.errors import InputError, option
from data_tools.support.outputs import require_outside
from fridgesnap_ml.core.backbones.registry import get_backbone, registered_weights
from fridgesnap_ml.core.settings import setting
from fridgesnap_ml.core.training import recipe as shared
from fridgesnap_ml.core.training.losses import Loss
from fridgesnap_ml.core.training.own_network import (
    Builder,
    checked_rows,
    network_digest,
    own_folder,
)
from fridgesnap_ml.core.training.recipe import Experiment, Recipe
from segmentation import config
from segmentation.config import LOSSES, ModelConfig

if TYPE_CHECKING:
    from data_tools.datasets.folds import Fold
    from data_tools.datasets.sources import Data
    from fridgesnap_ml.core.runs.folder import Run
    from segmentation.training.material import Material

_TRAINING = ("size", "epochs", "learning_rate", "batch_size", "optimizer")


@dataclass(frozen=True, kw_only=True)
class MaskExperiment(Experiment):
    """Models that are trained in turn on one set of masks. None keeps each model's own value."""

    size: int | None = shared.size_setting(None)
    epochs: int | None = shared.epochs_setting(None)
    learning_rate: float | None = shared.rate_setting(None)
    batch_size: int | None = shared.batch_setting(None)
    optimizer: str | None = shared.optimizer_setting(None)
    limit: int | None = shared.limit_setting()
    seed: int = shared.seed_setting()

    def models(self) -> list[ModelConfig]:
        """Those to train, before the settings above are applied."""
        raise NotImplementedError

    @property
    def training(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _TRAINING}

    @property
    def plan(self) -> list[ModelConfig]:
        return [each.with_settings(**self.training) for each in self.models()]

    def stored(self) -> dict[str, Any]:
        self.plan  # noqa: B018  (a size that is out of range is refused here)
        settings = {name: getattr(self, name) for name in ("limit", "seed", "split_seed")}
        return {k: v for k, v in self.training.items() if v or k != "optimizer"} | settings

    def load(self, data: "Data | None", run_folder: Path | None, fold: "Fold | None") -> "Material":
        from segmentation.training.material import load_material

        return load_material(data, *self.sources(), self.limit, self.split_seed, run_folder, fold)

    def sources(self) -> tuple[dict[str, list[str]] | None, str | Path | None]:
        """The names and the unlabelled photos to learn from too."""
        return None, None

    def resolved(self, dataset: "Material") -> list[dict[str, Any]]:
        photos = len(dataset.part("train")) + len(dataset.unlabelled)
        return [each.for_photos(max(photos, 1)).columns for each in self.plan]


@dataclass(frozen=True, kw_only=True)
class MaskRecipe(Recipe, MaskExperiment):
    """One model, after any that it starts from. A subclass makes settings of the fields it has."""

    command: str = "segmentation.train"
    score = "test_miou"
    augment: bool = False
    backbone: str | None = None
    loss: Loss | None = None
    class_weights: bool = False
    unlabelled: str | Path | None = None

    def models(self) -> list[ModelConfig]:
        last = ModelConfig(self.name, "own", build=self.build) if self.build else None
        models = config.with_ancestors(last or config.RECIPES[self.name])
        if self.backbone:
            name = get_backbone(self.backbone).name
            models = [replace(x, network=_with_encoder(x.network), backbone=name) for x in models]
        changes = {"loss": self.loss or "", "class_weights": self.class_weights}
        return [x if x.network == "multilabel" else replace(x, **changes) for x in models]  # type: ignore[arg-type]

    def stored(self) -> dict[str, Any]:
        last = self.models()[-1]
        settings = {"model": self.name, **super().stored(), "augment": self.augment}
        settings |= {name: last.columns.get(name) for name in ("backbone", "loss", "class_weights")}
        settings |= {"folds": self.folds, **registered_weights([last.backbone])}
        if self.build:
            settings["network"] = network_digest(self.build, self.size or last.size)
        if self.sources() != (None, None):
            settings["names"] = True
        return settings

    def sources(self) -> tuple[dict[str, list[str]] | None, str | Path | None]:
        return None if self.classes is None else self.descriptions, self.unlabelled

    def prepared(self, data: "Data | None", out: Path | None) -> "tuple[Self, Data | None]":
        from data_tools.datasets.sources import read_source

        self.require_photos_or_names(data)
        if self.unlabelled and out:
            require_outside(out, Path(self.unlabelled))
        if not isinstance(data, str | Path | None):
            if isinstance(self.classes, str | Path | Mapping):
                raise InputError("for masks in memory, classes= lists what their values mean")
            return replace(self, classes=None), read_source(data, "outlines", self.classes or ())
        if self.classes is not None and self.name != config.DEFAULT:
            raise InputError(f"{option('classes')} is for the recipe {config.DEFAULT}")
        unused = ["limit"] if self.unlabelled else ["limit", *_TRAINING, "loss", "class_weights"]
        if data is None and (given := next((x for x in unused if getattr(self, x)), None)):
            raise InputError(f"{option(given)} does nothing without {option('data')}")
        return self, data

    def fit(self, run: "Run", dataset: "Material") -> None:
        from fridgesnap_ml.core.training.cluster import extracting_on
        from segmentation.reports.page import write_report
        from segmentation.training.fitting import choose_model
        from segmentation.training.sequence import train_all

        with extracting_on(self.ray, run):
            winner = train_all(run, dataset, self.plan, self.tracking(run))
        choose_model(run, winner)
        write_report(run, winner)


def _with_encoder(network: str) -> str:
    """With a pretrained encoder, the paper's U-Net becomes the one that it builds on ResNet34."""
    return network if network == "multilabel" else "resnet34-unet"


def _loss_terms(loss: Loss) -> Loss:
    if not isinstance(loss, str):
        return loss
    terms = sorted({term.strip().lower().replace("_", "-") for term in loss.split("+") if loss})
    if set(terms) - set(LOSSES):
        raise InputError(
            f"a loss is {', '.join(LOSSES)}, or a sum such as dice+focal, got {loss!r}"
        )
    return "+".join(terms)


@dataclass(frozen=True, kw_only=True)
class PixelRecipe(MaskRecipe):
    loss: Loss | None = setting(
        None,
        f"One of {', '.join(LOSSES)}, or a sum such as dice+focal. In Python also a Keras loss, or "
        "a function of your own, which is given what the model outputs.",
        str,
        convert=_loss_terms,
    )
    class_weights: bool = setting(False, "Weigh the pixels so that all classes count alike.", bool)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.class_weights and not isinstance(self.loss, str | None):
            raise InputError("class weights cannot be applied to your own loss; build them in")
        if self.class_weights and self.loss == "dice":
            raise InputError("Dice already counts all classes alike, so weights would do nothing")


@dataclass(frozen=True, kw_only=True)
class Best(PixelRecipe):
    unlabelled: str | Path | None = setting(
        None,
        "Photos on which the model then teaches a small one that exports.",
        Path,
        metavar="DIR",
    )


@dataclass(frozen=True, kw_only=True)
class WholeNetwork(PixelRecipe):
    """One of the paper's segmenters, or a user's own."""

    augment: bool = setting(False, "Flip and crop, which the paper does not.", bool)


@dataclass(frozen=True, kw_only=True)
class UNet(WholeNetwork):
    backbone: str | None = shared.backbone_setting(None)


@dataclass(frozen=True, kw_only=True)
class PaperMultiLabel(MaskRecipe):
    score = "test_multilabel_f1"
    backbone: str | None = shared.backbone_setting(None)


_BY_NETWORK: dict[str, type[MaskRecipe]] = {"light": Best, "multilabel": PaperMultiLabel}
_BY_NETWORK |= dict.fromkeys(("unet", "unet-residual", "resnet34-unet"), UNet)
RECIPES = {
    name: _BY_NETWORK.get(each.network, WholeNetwork)(name=name)
    for name, each in config.RECIPES.items()
}


@dataclass(frozen=True, kw_only=True)
class Ablation(MaskExperiment):
    """Tables 4 and 5. Each seed after the first is a run of its own, in `seeds/`."""

    command: str = "segmentation.ablation"
    seeds: tuple[int, ...] = setting(
        (), "Train every model with each, and report the mean and its spread.", cli.seed, many=True
    )
    own: Mapping[str, Builder] | None = setting(
        None,
        "Your own networks as further rows of Table 4, each a name with a function as `train` "
        "takes it. They train as the U-Net does.",
        convert=lambda own: checked_rows(own, (*config.RECIPES,)),
    )

    def with_settings(self, **given: Any) -> Self:
        ablation = super().with_settings(**given)
        if ablation.seeds and given.get("seed") is not None:
            raise InputError(f"give {option('seed')} or {option('seeds')}, and not both")
        return replace(ablation, seed=next(iter(ablation.seeds), ablation.seed))

    def models(self) -> list[ModelConfig]:
        return [*config.TABLE_4, *config.TABLE_5]

    def is_finished(self, run: "Run") -> bool:
        """Only their own runs can tell whether the other seeds and networks are."""
        is_plain = not (self.own or self.seeds or run.has("seeds"))
        return is_plain and run.is_finished

    def fit(self, run: "Run", dataset: "Material") -> None:
        from fridgesnap_ml.core.tools.train import train
        from fridgesnap_ml.core.training.driver import drive
        from segmentation.reports.page import write_report
        from segmentation.training.fitting import choose_model
        from segmentation.training.sequence import best_on_validation, train_all

        train_all(run, dataset, self.plan, self.tracking(run))
        choose_model(run, winner := best_on_validation(run))
        split, own = run.folder / "split.csv", {}
        for name, build in (self.own or {}).items():
            folder = own_folder(run.folder, name, build, self.plan[0].size)
            trained = train(split, folder, build, task="segmenter", seed=self.seed, **self.training)
            own[name] = trained.records()[0]
        repeats = [
            drive(replace(self, seed=x, seeds=(), limit=None), split, run.folder / "seeds" / str(x))
            for x in dict.fromkeys(self.seeds)
            if x != self.seed
        ]
        write_report(run, winner, own, repeats)
