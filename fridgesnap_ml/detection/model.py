"""A saved detector, ready to answer."""

from typing import Any

import numpy as np
from PIL import Image

from data_tools.images.inputs import Images, InputImage, one_image
from fridgesnap_ml.classification.serving.classifier import likeliest
from fridgesnap_ml.core.serving.model import SavedModel
from fridgesnap_ml.detection.boxes import box_around, corners, iou
from fridgesnap_ml.detection.findings import CANDIDATES, THRESHOLD, Detection, Found

KIND = "detector"
# The graph's outputs. An answer has a row for each box: its place, and each class's probability.
BOXES, SCORES = "boxes", "scores"
LEAST_UNSURE = 0.15  # a box that is less likely than this to hold any of the foods is dropped
_SAME_BOX = 0.5  # IoU


def detection_of(
    image: InputImage, answer: np.ndarray, classes: list[str], threshold: float = THRESHOLD
) -> Detection:
    size = image.size
    scores = answer[:, 4:]
    rows = answer[(scores.sum(axis=1) >= LEAST_UNSURE) | (scores.max(axis=1) > threshold)]
    found = sorted((_found(row, classes).in_pixels(size) for row in rows), key=lambda x: -x.score)
    foods = [each for each in found if each.probability >= threshold]
    return Detection(image, foods, size, found[len(foods) :])


def _found(row: np.ndarray, classes: list[str]) -> Found:
    return Found(likeliest(classes, row[4:], CANDIDATES), tuple(corners(row[:4]).tolist()))


class Detector(SavedModel):
    """A model that finds every food at once. `load_detector` opens one. Threads may share it."""

    result_type = Detection
    class_layer = SCORES

    def predict(self, images: Images, threshold: float = THRESHOLD) -> Any:  # type: ignore[override]
        """The foods in one photo, or in many.

        Args:
            images: One or many photos.
            threshold: The probability from which a food is named.

        Returns:
            One `Detection` for one photo, which must be readable. For a folder, a batch or a list,
            a list of them.
        """
        return super().predict(images, threshold=threshold)

    def result(
        self, image: InputImage, answer: np.ndarray, threshold: float = THRESHOLD
    ) -> Detection:
        return detection_of(image, answer, self.card.classes, threshold)

    def difference(self, first: np.ndarray, second: np.ndarray) -> dict[str, float]:
        """The rows' order is arbitrary, so each box is set against its likest in the other."""

        def lost(rows: np.ndarray, others: np.ndarray) -> float:
            places = corners(others[:, :4])
            same = (others[iou(corners(row[:4]), places) >= _SAME_BOX, 4:] for row in rows)
            return float((rows[:, 4:] - [x.max(axis=0, initial=0) for x in same]).clip(0).sum())

        total = max(float(first[:, 4:].sum() + second[:, 4:].sum()), 2)
        named = [(each[:, 4:] >= THRESHOLD).any(axis=0) for each in (first, second)]
        return {
            "agreement": float((named[0] == named[1]).all()),
            "probability_moved": (lost(first, second) + lost(second, first)) / total,
        }

    def is_plausible(self, output: np.ndarray) -> bool:
        fits = output.ndim == 2 and output.shape[1] == 4 + len(self.card.classes)
        return fits and bool(((output >= -0.01) & (output <= 1.01)).all())

    def _explain(
        self, image: InputImage, index: int | None, method: str
    ) -> tuple[int, float, bool, np.ndarray]:
        """A class is explained over all its boxes. The default class is the surest box's."""
        gradcam, best = self.gradcam, self.answer_of(image)[:, 4:].max(axis=0)

        from keras import ops

        chosen = int(best.argmax()) if index is None else index

        def target(scores: Any) -> Any:
            return ops.log(ops.sum(scores[..., chosen], axis=1) + 1e-12)

        heat = gradcam(image.square(self.card.size), target, method)
        return chosen, float(best[chosen]), bool(best.max() >= LEAST_UNSURE), heat


class OnePass:
    """What the app asks of `TwoStage`, answered by a detector."""

    def find(self, photo: Image.Image, model: Detector) -> tuple[list[Found], list[Found]]:
        result = model.predict(photo)
        return result.foods, result.unsure

    def name_at(self, photo: Image.Image, model: Detector, point: tuple[float, float]) -> Found:
        """The likeliest box around a point, however unlikely, or failing that a fixed one."""
        rows = model.answer_of(one_image(photo))
        places = corners(rows[:, :4])
        holds = ((places[:, :2] <= point) & (places[:, 2:] >= point)).all(axis=1)
        chances = rows[:, 4:].sum(axis=1) * holds
        if chances.max() > 0:
            return _found(rows[chances.argmax()], model.card.classes).in_pixels(photo.size)
        no_guess = likeliest(model.card.classes, np.zeros(len(model.card.classes)), CANDIDATES)
        return Found(no_guess, box_around(point, photo.size)).in_pixels(photo.size)
