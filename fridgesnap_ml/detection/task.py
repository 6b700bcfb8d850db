"""The task of finding every food in a photo. A classifier is served and scored by it too."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from data_tools.images.inputs import one_image
from data_tools.support.errors import InputError
from fridgesnap_ml.core.export.source import Interface
from fridgesnap_ml.core.tasks.one_model import OneModelTask
from fridgesnap_ml.core.training.recipe import Recipe
from fridgesnap_ml.detection.findings import THRESHOLD
from fridgesnap_ml.detection.model import BOXES, LEAST_UNSURE, SCORES, Detector
from fridgesnap_ml.detection.prediction import Detecting, Finding, detect_one
from fridgesnap_ml.detection.recipes import RECIPES

if TYPE_CHECKING:
    import keras

    from data_tools.formats.listing import Listing, Photo
    from fridgesnap_ml.core.runs.folder import Run
    from fridgesnap_ml.core.serving.http import Route
    from fridgesnap_ml.core.tasks.tally import Tally
    from fridgesnap_ml.detection.data import BoxSet


class Boxes(OneModelTask):
    wanted = "outlines"
    recipes: ClassVar[Mapping[str, Recipe]] = RECIPES
    predictor = Detecting()
    model_type = Detector
    averaged_layers = (BOXES, SCORES)
    title = "Detection"
    headline: ClassVar[Mapping[str, str]] = {"f1": "F1", "box_ap50": "AP50"}
    how_to_read = (
        "precision, recall and f1 pool every photo and food, wherever the box is. box_ap50 is the "
        "mean average precision of the foods' boxes at an IoU of 0.5. COCO's also count the unsure "
        "boxes, and coco_ap is the mean over IoUs from 0.5 to 0.95."
    )

    def averaged(
        self, pixels: "keras.KerasTensor", members: Sequence[dict[str, "keras.KerasTensor"]]
    ) -> "keras.Model":
        from fridgesnap_ml.detection.training.decoding import fused

        return fused(pixels, members)

    def ready_model(self) -> Detector:
        raise InputError('there is no ready detector; "foods" is a classifier, which detect takes')

    def routes(self, model: Finding) -> Mapping[str, "Route"]:
        from fridgesnap_ml.core.serving.http import Route, array_of, list_of

        guesses, pixels = array_of(label="string", probability="number"), list_of("integer")
        foods = array_of(label="string", probability="number", box=pixels, score="number")
        unsure = array_of(box=pixels, score="number", candidates=guesses)
        route = Route(
            "Find every food. A box is left, top, right and bottom, in the upright photo's pixels",
            partial(detect_one, model),
            {"size": pixels, "foods": foods, "unsure": unsure},
            {"threshold": THRESHOLD},
        )
        paths = ["/predict", "/detect"] if isinstance(model, Detector) else ["/detect"]
        return dict.fromkeys(paths, route)

    def interface(self, model: Detector) -> Interface:
        from fridgesnap_ml.detection.mediapipe import decoding_options

        rows = model.keras_model.output_shape[1]
        return Interface(
            [BOXES, SCORES],
            __package__,
            pages={"onnx": "index.html"},
            facts={"rows": rows, "threshold": THRESHOLD, "least_unsure": LEAST_UNSURE},
            tflite_metadata={"DETECTOR_METADATA": decoding_options(rows, len(model.classes))},
            takes_fixed_ranges=False,  # clipped embeddings would make every box look strange
            check_photos=100,
        )

    def test_set(
        self, listing: "Listing", model: Finding, limit: int | None, split_seed: int
    ) -> "BoxSet":
        from fridgesnap_ml.detection.data import boxes_to_score

        return boxes_to_score(listing, model.card, limit, split_seed)

    def run_data(self, run: "Run") -> "BoxSet":
        from data_tools.datasets.sources import read_source
        from fridgesnap_ml.detection.data import BoxSet, with_boxes

        data = run.photo_set(BoxSet)
        if not data.photos:  # it learnt from drafts alone
            return data
        listing, boxes = with_boxes(read_source(run.folder / "split.csv", self.wanted))
        photos = [replace(p, group=int(p.given_group)) for p in listing.photos]
        return replace(data, photos=photos, boxes=boxes)

    def answers(self, model: Finding, photos: Sequence["Photo"]) -> Iterator[Any]:
        if isinstance(model, Detector):
            return model.stream(photo.path for photo in photos)
        return (detect_one(model, one_image(photo.path)) for photo in photos)

    def tally(self, dataset: Any, classes: Sequence[str]) -> "Tally":
        from fridgesnap_ml.detection.evaluation import BoxTally

        return BoxTally(dataset, classes)
