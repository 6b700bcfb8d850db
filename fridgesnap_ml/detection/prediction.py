"""The foods in many photos, and pictures of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from data_tools.images.inputs import Images, InputImage
from data_tools.support import cli
from fridgesnap_ml.classification.serving.classifier import Classifier
from fridgesnap_ml.core.serving.batch import Drafts, Pictures, Writer
from fridgesnap_ml.core.serving.results import each_result
from fridgesnap_ml.core.settings import setting
from fridgesnap_ml.core.tasks.predictor import Predictor
from fridgesnap_ml.core.tasks.registry import DEFAULT_TASK, Model, find_model, load_model
from fridgesnap_ml.detection.findings import THRESHOLD, Detection
from fridgesnap_ml.detection.model import KIND, Detector
from fridgesnap_ml.detection.two_stage.finder import DETAIL, TwoStage

Finding = Detector | Classifier  # the models that can find foods
PHOTOS_AT_ONCE = 2  # one is decoded and drawn while the other keeps the models busy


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

    def results(self, model: Finding, images: Iterable[InputImage]) -> Iterator[Detection]:
        if isinstance(model, Detector):
            return model.results(images, threshold=self.threshold)
        work = partial(detect_one, model, threshold=self.threshold)
        return each_result(work, images, Detection, PHOTOS_AT_ONCE)


def load_detector(model: Model) -> Detector:
    """Open a model of the recipe "detector" or "mobile-detector".

    Args:
        model: A `.keras`, `.tflite` or `.onnx` file, or the folder that holds one.

    Returns:
        The `Detector`.

    >>> load_detector("runs/fridge").predict("lunch.jpg").size
    (320, 240)
    """
    return load_model(model, KIND, KIND)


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
        model: A detector, or a classifier to name the boxes of OWL-ViT: "foods", a file or folder,
            or a loaded one.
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
    return predictor(find_model(model, DEFAULT_TASK, DEFAULT_TASK, KIND)[1], images, stream)


def detect_one(model: Finding, image: InputImage, threshold: float = THRESHOLD) -> Detection:
    if isinstance(model, Detector):
        return model.result(image, model.answer_of(image), threshold)
    photo, size = image.read(DETAIL), image.size
    foods, unsure = TwoStage().find(photo, model, size, threshold)
    return Detection(image, foods, size, unsure)
