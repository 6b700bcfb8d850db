"""The foods in many photos, and pictures of them."""

import threading
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal, overload

from PIL import Image

from data_tools.images.inputs import Images, InputImage
from fridgesnap_ml.classification.serving.classifier import Classifier
from fridgesnap_ml.classification.serving.loading import load_classifier
from fridgesnap_ml.core.serving.batch import PhotoBatch
from fridgesnap_ml.core.serving.results import Result, collected
from fridgesnap_ml.detection.detector import DETAIL, Detector, Found, draw

_loading, _first_detector = threading.Lock(), cache(Detector)


@dataclass(frozen=True, eq=False)
class Detection(Result):
    """The foods in one photo.

    Attributes:
        foods: Each as a `Found`, surest first.
        size: The width and height of the upright photo.
    """

    foods: list[Found] = field(default_factory=list)
    size: tuple[int, int] = (0, 0)

    def _draw(self, photo: Image.Image) -> Image.Image:
        return draw(photo, self.foods, self.size)

    def _fields(self) -> dict[str, Any]:
        foods = [asdict(food) | {"box": list(food.box)} for food in self.foods]
        return {"size": list(self.size), "foods": foods}


@overload
def detect(
    model: str | Path | Classifier,
    images: Images,
    out: str | Path | None = ...,
    *,
    stream: Literal[False] = ...,
) -> list[Detection]: ...
@overload
def detect(
    model: str | Path | Classifier,
    images: Images,
    out: str | Path | None = ...,
    *,
    stream: Literal[True],
) -> Iterator[Detection]: ...
def detect(
    model: str | Path | Classifier,
    images: Images,
    out: str | Path | None = None,
    *,
    stream: bool = False,
) -> list[Detection] | Iterator[Detection]:
    """Find and name every food in each photo.

    Args:
        model: The classifier that names them: "foods", a file or folder, or a loaded one.
        images: One or many photos.
        out: A folder in which to draw the boxes, as `<stem>-foods.jpg`.
        stream: Yield each result as it is made, and keep none.

    Returns:
        A `Detection` for each photo, in order.

    >>> detect("runs/best", "lunch.jpg")[0].foods[0].label
    'tomato'
    """
    batch = PhotoBatch(images, out, ["{}-foods.jpg"])
    classifier = load_classifier(model)

    def find_and_draw(image: InputImage) -> Detection:
        result = detect_one(classifier, image)
        if batch.outputs:
            batch.save(batch.files_of(image)[0], result.plot(), quality=88)
        return result

    return collected(batch.map(find_and_draw, Detection, "Finding food"), stream)


def detect_one(classifier: Classifier, image: InputImage) -> Detection:
    photo, size = image.read(DETAIL), image.size
    return Detection(image, shared_detector().find(photo, classifier, size), size)


def shared_detector() -> Detector:
    """One for the process, so that a call for each photo does not load OWL-ViT each time."""
    with _loading:
        return _first_detector()
