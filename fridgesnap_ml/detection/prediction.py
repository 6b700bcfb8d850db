"""The foods in many photos, and pictures of them."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal, overload

from PIL import Image

from data_tools.formats.shapes import Shape, bounds
from data_tools.formats.writers import draft_writer
from data_tools.images.inputs import Images, InputImage
from data_tools.support.errors import InputError, option
from data_tools.support.files import write_csv
from data_tools.support.outputs import Outputs
from fridgesnap_ml.classification.serving.classifier import Classifier, Guess
from fridgesnap_ml.classification.serving.loading import load_classifier
from fridgesnap_ml.core.serving.batch import PhotoBatch
from fridgesnap_ml.core.serving.results import Result, collected
from fridgesnap_ml.detection.detector import DETAIL, Detector, checked_threshold
from fridgesnap_ml.detection.findings import Found, draw
from fridgesnap_ml.detection.selection import THRESHOLD

_loading, _first_detector = threading.Lock(), cache(Detector)
_PICTURE = "{}-foods.jpg"
_PHOTOS_AT_ONCE = 2  # one is decoded and drawn while the other keeps the models busy
_SIDES = ("left", "top", "right", "bottom")
_COLUMNS = ["path", "sure", "label", "probability", "score", *_SIDES, "candidates", "problem"]


@dataclass(frozen=True, eq=False)
class Detection(Result):
    """The foods in one photo.

    Attributes:
        foods: The objects whose names are probably right, each a `Found`, surest first.
        size: The width and height of the upright photo.
        unsure: The other objects that may be food. Choose from each one's `candidates`.
    """

    foods: list[Found] = field(default_factory=list)
    size: tuple[int, int] = (0, 0)
    unsure: list[Found] = field(default_factory=list)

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


@overload
def detect(
    model: str | Path | Classifier,
    images: Images,
    out: str | Path | None = ...,
    *,
    threshold: float = ...,
    csv: str | Path | None = ...,
    labels: str | None = ...,
    stream: Literal[False] = ...,
) -> list[Detection]: ...
@overload
def detect(
    model: str | Path | Classifier,
    images: Images,
    out: str | Path | None = ...,
    *,
    threshold: float = ...,
    csv: str | Path | None = ...,
    labels: str | None = ...,
    stream: Literal[True],
) -> Iterator[Detection]: ...
def detect(
    model: str | Path | Classifier,
    images: Images,
    out: str | Path | None = None,
    *,
    threshold: float = THRESHOLD,
    csv: str | Path | None = None,
    labels: str | None = None,
    stream: bool = False,
) -> list[Detection] | Iterator[Detection]:
    """Find and name every food in each photo.

    Args:
        model: The classifier that names them: "foods", a file or folder, or a loaded one.
        images: One or many photos.
        out: A folder in which to draw the boxes, as `<stem>-foods.jpg`.
        threshold: The probability from which an object is in `foods`, and not in `unsure`.
        csv: A file to write once all are done, with a row for each box.
        labels: "yolo", "coco" or "labelme". The photos and their foods' boxes are written as a
            data set in that format, into the folder of that name in `out`.
        stream: Yield each result as it is made, and keep none.

    Returns:
        A `Detection` for each photo, in order.

    >>> detect("runs/best", "lunch.jpg")[0].foods[0].label
    'tomato'
    """
    checked_threshold(threshold)
    writer = draft_writer(labels) if labels else None
    if writer and out is None:
        raise InputError(f"{option('labels')} needs {option('out')}, the folder to write them in")
    if writer:
        batch = PhotoBatch(images, out, [_PICTURE, *writer.patterns], writer.shared_files)
    else:
        batch = PhotoBatch(images, out, [_PICTURE])
    sheet = None
    if csv:
        inputs = [] if batch.is_live else [image.path for image in batch.images if image.path]
        sheet = Outputs(Path(csv).parent, [Path(csv).name], inputs)
    classifier = load_classifier(model)
    if batch.outputs and writer:
        writer.start(batch.outputs, classifier.classes, batch.all_files)

    def find_and_draw(image: InputImage) -> Detection:
        result = detect_one(classifier, image, threshold)
        if batch.outputs:
            batch.save(_PICTURE.format(batch.stem_of(image)), result.plot(), quality=88)
        if writer:
            shapes = [Shape(food.label, bounds(food.box)) for food in result.foods]
            writer.add(batch.stem_of(image), image, shapes)
        return result

    def results() -> Iterator[Detection]:
        rows = []
        found = batch.map(find_and_draw, Detection, "Finding food", _PHOTOS_AT_ONCE)
        try:
            for result in found:
                rows += _rows(result) if sheet else []
                yield result
        finally:  # after Ctrl-C too, so that the data set lists every photo in it
            found.close()
            if writer:
                writer.finish()
        if csv and sheet:
            import pandas as pd

            table = pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_SIDES, "Int64"))
            with sheet.write(Path(csv).name) as draft:
                write_csv(draft, table)

    return collected(results(), stream)


def _rows(result: Detection) -> list[dict[str, Any]]:
    """A row for each box. A photo without one has a row too, with any problem."""
    rows = [
        {"path": result.image.name, "sure": is_sure, "label": each.label if is_sure else ""}
        | {"probability": each.probability, "score": each.score}
        | dict(zip(_SIDES, each.box, strict=True))
        | {"candidates": "; ".join(guess.label for guess in each.candidates)}
        for is_sure, objects in ((True, result.foods), (False, result.unsure))
        for each in objects
    ]
    return rows or [{"path": result.image.name, "problem": result.problem}]


def detect_one(
    classifier: Classifier, image: InputImage, threshold: float = THRESHOLD
) -> Detection:
    photo, size = image.read(DETAIL), image.size
    foods, unsure = shared_detector().find(photo, classifier, size, threshold)
    return Detection(image, foods, size, unsure)


def shared_detector() -> Detector:
    """One for the process, so that a call for each photo does not load OWL-ViT each time."""
    with _loading:
        return _first_detector()
