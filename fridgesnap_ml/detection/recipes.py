"""The detectors that `train` knows, with their settings."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from data_tools.support.errors import InputError, option
from data_tools.support.files import fingerprint
from data_tools.support.outputs import require_outside
from fridgesnap_ml.core.backbones.registry import DINO_LATE_BLOCKS, MOBILENET_PYRAMID
from fridgesnap_ml.core.settings import setting
from fridgesnap_ml.core.tasks.registry import get_task, load_model
from fridgesnap_ml.core.training.recipe import Recipe, limit_setting
from fridgesnap_ml.detection.config import DetectorConfig
from fridgesnap_ml.detection.model import KIND

if TYPE_CHECKING:
    from data_tools.datasets.folds import Fold
    from data_tools.datasets.sources import Data
    from fridgesnap_ml.core.runs.folder import Run
    from fridgesnap_ml.detection.data import BoxSet


@dataclass(frozen=True, kw_only=True)
class DetectorRecipe(Recipe, DetectorConfig):
    command: str = "train"
    score = "test_f1"
    limit: int | None = limit_setting()
    unlabelled: str | Path | None = setting(
        None, "More photos to learn from, which a larger model labels.", Path, metavar="DIR"
    )

    def stored(self) -> dict[str, Any]:
        names = ("limit", "seed", "split_seed", "folds")
        settings = self.columns | {name: getattr(self, name) for name in names}
        return settings | {"classes": fingerprint(self.descriptions) if self.descriptions else None}

    def prepared(self, data: "Data | None", out: Path | None) -> "tuple[Self, Data | None]":
        from data_tools.datasets.sources import read_source

        if data is None and not (self.classes and self.unlabelled):
            raise InputError(
                f"give photos with boxes as {option('data')}, or else both {option('classes')} and "
                f"{option('unlabelled')}"
            )
        self.require_photos_or_names(data)
        if self.unlabelled and out:
            require_outside(out, Path(self.unlabelled))
        if isinstance(data, str | Path | None):
            return self, data
        return self, read_source(data, "outlines", list(self.descriptions))

    def load(self, data: "Data | None", run_folder: Path | None, fold: "Fold | None") -> "BoxSet":
        from data_tools.datasets.sources import read_source
        from data_tools.datasets.unlabelled import unlabelled_photos
        from fridgesnap_ml.detection.data import BoxSet, load_boxes

        named = list(self.descriptions)
        if data is None:
            boxes = BoxSet("class names", Path(), [], {}, False, listed=tuple(named))
        else:
            listing = read_source(data, "outlines")
            boxes = load_boxes(listing, named, self.limit, self.split_seed, run_folder, fold)
        if not self.unlabelled:
            return boxes
        photos = unlabelled_photos(Path(self.unlabelled), boxes.photos, boxes.root)
        return replace(boxes, unlabelled=photos)

    def fit(self, run: "Run", dataset: "BoxSet") -> None:
        from fridgesnap_ml.core.training.cluster import extracting_on
        from fridgesnap_ml.detection.training.drafts import with_drafts
        from fridgesnap_ml.detection.training.fitting import fit_detector

        task = get_task(KIND)
        if not (run.record(self.name) and run.model_path.exists()):
            if dataset.unlabelled:
                dataset = with_drafts(run, dataset, load_model(self._teacher(run, dataset).folder))
            with extracting_on(self.ray, run):
                fitted = fit_detector(run, dataset, self, self.seed, self.tracking(run))
            task.write_model(run, dataset, *fitted)
        shutil.rmtree(run.folder / "checkpoints", ignore_errors=True)
        task.write_report(run, self.name)

    def _teacher(self, run: "Run", dataset: "BoxSet") -> "Run":
        """The larger detector if there are boxes to learn from, and else the model from names."""
        from fridgesnap_ml.core.tools.train import train

        if dataset.photos:
            return train(
                run.folder / "split.csv", run.folder / "teacher", "detector", seed=self.seed
            )
        return train(None, run.folder / "teacher", classes=self.descriptions)


RECIPES = {
    recipe.name: recipe
    for recipe in (
        DetectorRecipe(
            name="detector",
            network="on_tokens",
            backbone="dinov2_small",
            cached=DINO_LATE_BLOCKS,
            views=400,
            shortest_epoch=250,
            turns_features=True,
            quantize="int8",
            epochs=16,
        ),
        DetectorRecipe(
            name="mobile-detector",
            network="on_mobilenet",
            backbone="mobilenetv3_ra",
            cached=MOBILENET_PYRAMID,
            views=1500,
            shortest_epoch=400,
            quantize="float16",
            size=384,
        ),
    )
}
