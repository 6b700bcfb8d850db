"""The task of finding every food in a photo. Its models are classifiers, so it has no recipes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from data_tools.images.inputs import one_image
from fridgesnap_ml.classification.serving.classifier import Classifier
from fridgesnap_ml.classification.task import OneLabel
from fridgesnap_ml.core.training.recipe import Recipe
from fridgesnap_ml.detection.prediction import Detecting, Detection, detect_one

if TYPE_CHECKING:
    from data_tools.datasets.photo_set import PhotoSet
    from data_tools.formats.listing import Listing, Photo
    from fridgesnap_ml.core.serving.http import Route
    from fridgesnap_ml.core.tasks.tally import Tally


class Boxes(OneLabel):
    recipes: ClassVar[Mapping[str, Recipe]] = {}
    predictor = Detecting()

    def routes(self, model: Classifier) -> Mapping[str, "Route"]:
        from fridgesnap_ml.core.serving.http import Route, array_of, list_of

        guesses, pixels = array_of(label="string", probability="number"), list_of("integer")
        foods = array_of(label="string", probability="number", box=pixels, score="number")
        unsure = array_of(box=pixels, score="number", candidates=guesses)
        route = Route(
            "Find every food. A box is left, top, right and bottom, in the upright photo's pixels",
            partial(detect_one, model),
            {"size": pixels, "foods": foods, "unsure": unsure},
            {"threshold": Detecting.threshold},
        )
        return {"/detect": route}

    def test_set(
        self, listing: "Listing", model: Classifier, limit: int | None, split_seed: int
    ) -> "PhotoSet":
        from fridgesnap_ml.detection.evaluation import box_test_set

        return box_test_set(listing, model.card, limit, split_seed)

    def answers(self, model: Classifier, photos: Sequence["Photo"]) -> Iterator[Detection]:
        return (detect_one(model, one_image(photo.path)) for photo in photos)

    def tally(self, dataset: Any, classes: Sequence[str]) -> "Tally":
        from fridgesnap_ml.detection.evaluation import BoxTally

        return BoxTally(dataset, classes)
