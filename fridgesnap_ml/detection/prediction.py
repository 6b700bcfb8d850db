"""The foods in many photos, and pictures of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from data_tools.formats.shapes import Shape, bounds
from data_tools.images.inputs import Images, InputImage
from data_tools.support import cli
from data_tools.support.console import counted
from fridgesnap_ml.classification.serving.classifier import Classifier, Guess
from fridgesnap_ml.core.serving.batch import Drafts, Pictures, Writer
from fridgesnap_ml.core.serving.results import Result, each_result
from fridgesnap_ml.core.settings import setting
from fridgesnap_ml.core.tasks.predictor import Predictor
from fridgesnap_ml.core.tasks.registry import DEFAULT_TASK, Model, find_model
from fridgesnap_ml.detection.detector import DETAIL, Detector
from fridgesnap_ml.detection.findings import Found, draw
from fridgesnap_ml.detection.selection import THRESHOLD

_PHOTOS_AT_ONCE = 2  # one is decoded and drawn while the other keeps the models busy
_SIDES = ("left", "top", "right", "bottom")


@dataclass(frozen=True, eq=False)
class Detection(Result):
    """The foods in one photo.

    Attributes:
        foods: The objects whose names are probably right, each a `Found`, surest first.
        size: The width and height of the upright photo.
        unsure: The other objects that may be food. Choose from each one's `candidates`.
    """

    columns = ("sure", "label", "probability", "score", *_SIDES, "candidates")
    foods: list[Found] = field(default_factory=list)
    size: tuple[int, int] = (0, 0)
    unsure: list[Found] = field(default_factory=list)

    @property
    def caption(self) -> str:
        text = ", ".join(dict.fromkeys(food.label for food in self.foods)) or "no known food"
        if self.unsure:
            text += f" (unsure of {counted(len(self.unsure), 'more object')})"
        return text

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"sure": is_sure, "label": each.label if is_sure else ""}
            | {"probability": each.probability, "score": each.score}
            | dict(zip(_SIDES, each.box, strict=True))
            | {"candidates": "; ".join(guess.label for guess in each.candidates)}
            for is_sure, objects in ((True, self.foods), (False, self.unsure))
            for each in objects
        ]

    def shapes(self, format: str) -> list[Shape]:
        return [Shape(food.label, bounds(food.box)) for food in self.foods]

    def _draw(self, photo: Image.Image) -> Image.Image:
        return draw(photo, self.foods, self.unsure, self.size)

    def _fields(self) -> dict[str, Any]:
        def name(guess: Found | Guess) -> dict[str, Any]:
            return {"label": guess.label, "probability": guess.probability}

        def place(found: Found) -> dict[str, Any]:
            return {"box": list(found.box), "score": found.score}

        return {
            "size": list(self.size),
            "foods": [name(each) | place(each) for each in self.foods],
            "unsure": [
                place(x) | {"candidates": list(map(name, x.candidates))} for x in self.unsure
            ],
        }


@dataclass(frozen=True)
class Detecting(Predictor):
    threshold: float = setting(
        THRESHOLD, "The probability from which a food is named.", cli.share, metavar="P"
    )
    labels: str | None = setting(
        None,
        "Also write the photos and boxes as a data set to correct, in the output folder.",
        str,
        choices=("yolo", "coco", "labelme"),
    )

    def writers(self) -> list[Writer]:
        drafts = [Drafts(self.labels)] if self.labels else []
        return [Pictures("{}-foods.jpg", quality=88), *drafts]

    def results(self, model: Classifier, images: Iterable[InputImage]) -> Iterator[Detection]:
        work = partial(detect_one, model, threshold=self.threshold)
        return each_result(work, images, Detection, _PHOTOS_AT_ONCE)


def detect(
    model: Model,
    images: Images,
    out: str | Path | None = None,
    *,
    stream: bool = False,
    **settings: Any,
) -> Any:
    """Find and name every food in each photo.

    Args:
        model: The classifier that names them: "foods", a file or folder, or a loaded one.
        images: One or many photos.
        out: A folder in which to draw the boxes, as `<stem>-foods.jpg`.
        stream: Yield each result as it is made, and keep none.
        settings: As below.

    Returns:
        A `Detection` for each photo, in order.

    >>> detect("runs/best", "lunch.jpg")[0].foods[0].label
    'tomato'
    """
    predictor = Detecting(out).with_settings(**settings)
    return predictor(find_model(model, DEFAULT_TASK, DEFAULT_TASK)[1], images, stream)


def detect_one(
    classifier: Classifier, image: InputImage, threshold: float = THRESHOLD
) -> Detection:
    photo, size = image.read(DETAIL), image.size
    foods, unsure = Detector().find(photo, classifier, size, threshold)
    return Detection(image, foods, size, unsure)
