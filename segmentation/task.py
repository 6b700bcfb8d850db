"""The task of outlining each food in a photo."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from data_tools.support.parallel import thread_map
from fridgesnap_ml.core.export.source import Interface
from fridgesnap_ml.core.serving.batch import Drafts, Pictures, Writer
from fridgesnap_ml.core.serving.card import Card
from fridgesnap_ml.core.serving.engines import ENGINES
from fridgesnap_ml.core.serving.model import SavedModel, is_ready_model
from fridgesnap_ml.core.settings import setting
from fridgesnap_ml.core.tasks.predictor import Predictor
from fridgesnap_ml.core.tasks.task import Task
from fridgesnap_ml.core.training.own_network import Builder, name_of
from fridgesnap_ml.core.training.recipe import Recipe
from segmentation.recipes import RECIPES, WholeNetwork
from segmentation.serving.mask_writer import MaskWriter
from segmentation.serving.segmenter import Segmenter

if TYPE_CHECKING:
    import keras

    from data_tools.datasets.mask_set import MaskSet
    from data_tools.datasets.sources import Data
    from data_tools.formats.listing import Listing, Photo
    from fridgesnap_ml.core.runs.folder import Run
    from fridgesnap_ml.core.runs.record import Record
    from fridgesnap_ml.core.serving.http import Route
    from fridgesnap_ml.core.tasks.tally import Tally

_MEDIAPIPE_SOFTMAX = 2  # the activation that MediaPipe should apply to the logits


@dataclass(frozen=True)
class Outlining(Predictor):
    labelme: bool = setting(False, "Also write `labelme/`, the photos with polygons to edit.", bool)
    coco: bool = setting(False, "Also write `coco/`, the photos with their exact masks.", bool)

    def writers(self) -> list[Writer]:
        drafts = [Drafts(name, skip=1) for name in ("labelme", "coco") if getattr(self, name)]
        return [MaskWriter(), Pictures("overlays/{}.jpg"), *drafts]


class Masks(Task):
    package = "segmentation"
    wanted = "outlines"
    data_help = (
        "a labelling tool's export, images/ and masks/ with classes.txt, foodseg103 or sample"
    )
    recipes: ClassVar[Mapping[str, Recipe]] = RECIPES
    predictor = Outlining()
    model_type = Segmenter

    def recipe(self, name: str | Builder | None, settings: Mapping[str, Any]) -> Recipe:
        return super().recipe(name or ("unet" if settings.get("backbones") else None), settings)

    def own_recipe(self, build: Builder) -> Recipe:
        return WholeNetwork(name=name_of(build), build=build)

    def write_model(
        self, run: "Run", dataset: "MaskSet", graph: "keras.Model", card: Card, record: "Record"
    ) -> SavedModel:
        from segmentation.training.fitting import choose_model, commit

        record = replace(record, settings={"name": record.trial, "size": card.size})
        model = commit(run, record, graph, card, dataset)
        choose_model(run, record.trial)
        return model

    def write_report(self, run: "Run", trial: str) -> None:
        from segmentation.reports.page import write_report

        write_report(run, trial)

    def print_run(self, run: "Run") -> None:
        from segmentation.reports.page import print_run

        print_run(run)

    def open(self, path: Path, card: Card) -> SavedModel:
        if not card.from_names:
            return super().open(path, card)
        # It needs SciPy and OpenCV, which the small install for inference lacks.
        from segmentation.serving.from_names import NamesSegmenter
        from segmentation.zero_shot.storage import load_head

        return NamesSegmenter(card, load_head(path, card), path)

    def ready_model(self) -> Segmenter:
        from segmentation.serving.from_names import ready_segmenter

        return ready_segmenter()

    def routes(self, model: Segmenter) -> Mapping[str, "Route"]:
        from fridgesnap_ml.core.serving.http import Route, array_of, list_of

        shares = array_of(food="string", pixels="integer", share="number", share_of_photo="number")
        png = {"type": "string", "contentEncoding": "base64", "contentMediaType": "image/png"}
        fields = {"size": list_of("integer"), "classes": list_of("string"), "shares": shares}
        fields |= {"uncertainty": {"type": "number"}, "mask": png}
        summary = "Outline each food. The mask is a grey PNG, whose values are positions in classes"
        return {"/predict": Route(summary, model.predict, fields)}

    def interface(self, model: Segmenter) -> Interface:
        from fridgesnap_ml.core.export.tflite import Tables

        tables = Tables()
        options = {"SEGMENTER_METADATA": tables.finish(tables(_MEDIAPIPE_SOFTMAX), b"V001")}
        templates = f"{__package__}.serving"
        return Interface(["logits"], templates, tflite_metadata=options, check_photos=100)

    def test_set(
        self, listing: "Listing", model: Segmenter, limit: int | None, split_seed: int
    ) -> "MaskSet":
        """Data without splits has its run's, or one that is drawn, unless the model had no data."""
        from data_tools.datasets.mask_set import load_masks

        if model.card.from_names and not any(photo.split for photo in listing.photos):
            listing = replace(listing, photos=[replace(p, split="test") for p in listing.photos])
        run_folder = model.path.parent if model.path else None
        return load_masks(listing, limit, split_seed, run_folder, needs=["test"])

    def run_data(self, run: "Run") -> "MaskSet":
        from data_tools.datasets.mask_set import MaskSet, load_masks
        from data_tools.datasets.sources import read_source

        listing = (
            None if run.table("split").empty else read_source(run.folder / "split.csv", "outlines")
        )
        if not (listing and listing.has_outlines):  # it learnt from names or boxes
            return replace(run.photo_set(MaskSet), photos=[])
        return load_masks(listing, run_folder=run.folder, needs=())

    def answers(self, model: Segmenter, photos: Sequence["Photo"]) -> Iterator[Any]:
        from data_tools.datasets.photo_set import unchanged_image

        return thread_map(lambda photo: model.answer_of(unchanged_image(photo)), photos)

    def tally(self, dataset: "MaskSet", classes: Sequence[str]) -> "Tally":
        from segmentation.serving.evaluation import PixelTally

        return PixelTally(dataset, classes)

    def tally_of_files(
        self, model: object, data: "Data", limit: int | None, split_seed: int
    ) -> "Tally | None":
        from data_tools.datasets.mask_set import load_masks
        from segmentation.serving.evaluation import tally_of_folder

        if not isinstance(model, str | Path) or is_ready_model(model) or not Path(model).is_dir():
            return None
        if any(Path(model, f"model{suffix}").exists() for suffix in ENGINES):
            return None
        return tally_of_folder(Path(model), load_masks(data, limit, split_seed, needs=["test"]))
