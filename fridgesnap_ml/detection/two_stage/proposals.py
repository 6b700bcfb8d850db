"""Boxes that may hold food, from OWL-ViT."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PIL import Image

from data_tools.images.decode import to_square
from data_tools.support.names import in_words
from fridgesnap_ml.core.backbones.registry import OWLVIT
from fridgesnap_ml.core.features.extract import shared_backbone
from fridgesnap_ml.core.features.store import FeatureSpec
from fridgesnap_ml.core.features.text import embed_texts
from fridgesnap_ml.core.numerics import logit, sigmoid, unit_length
from fridgesnap_ml.detection.boxes import area, box_around, without_repeats

_SIZE = 768
_ANY_FOOD = (
    "food", "a food package", "a fruit", "a vegetable", "a bottle", "a carton", "a jar", "meat",
    "a box of food",
)  # fmt: skip
_OVERLAP = 0.5
_MOST_BOXES = 36
_LARGEST_TAPPED = 0.1  # the largest share of the photo that a tapped box may cover
_LEAST_TAPPED = 0.005  # its least objectness


@dataclass(frozen=True)
class Proposals:
    """Boxes in shares of the photo, and how much each is like any food and like each class."""

    boxes: np.ndarray
    objectness: np.ndarray
    by_class: np.ndarray


class Proposer:
    def __init__(self) -> None:
        self._pool = shared_backbone(FeatureSpec(OWLVIT, _SIZE, int8=True))
        self._grid = lru_cache(1)(self._run)  # each tap on a photo asks for the same one

    def __call__(self, photo: Image.Image, classes: Sequence[str], least: float) -> Proposals:
        """The best boxes with an objectness of at least `least`, without near repeats."""
        boxes, scores = self._all_boxes(photo, classes)
        objectness = scores.max(axis=1)
        kept = without_repeats(boxes, objectness, least, _OVERLAP)[:_MOST_BOXES]
        return Proposals(boxes[kept], objectness[kept], scores[kept, len(_ANY_FOOD) :])

    def box_at(
        self, photo: Image.Image, classes: Sequence[str], point: tuple[float, float]
    ) -> tuple[float, ...]:
        """The best small box around a point, or failing that a fixed one."""
        boxes, scores = self._all_boxes(photo, classes)
        holds = ((boxes[:, :2] <= point) & (boxes[:, 2:] >= point)).all(axis=1)
        objectness = scores.max(axis=1) * holds * (area(boxes) < _LARGEST_TAPPED)
        if objectness.max() >= _LEAST_TAPPED:
            return tuple(boxes[objectness.argmax()].tolist())
        return box_around(point, photo.size)

    def _all_boxes(
        self, photo: Image.Image, classes: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        grid = self._grid(to_square(photo, _SIZE).tobytes())
        boxes, logits = decode(grid, _queries(tuple(classes)))
        return boxes, sigmoid(logits)

    def _run(self, pixels: bytes) -> np.ndarray:
        return self._pool(np.frombuffer(pixels, np.uint8).reshape(1, _SIZE, _SIZE, 3))[0]


@lru_cache(8)
def _queries(classes: tuple[str, ...]) -> np.ndarray:
    return embed_texts(OWLVIT, [f"a photo of {in_words(name)}" for name in _ANY_FOOD + classes])


def decode(grid: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's box as left, top, right and bottom, and its logit for each query."""
    side = len(grid)
    offsets, shift, scale, vectors = np.split(grid.reshape(side * side, -1), [4, 5, 6], axis=1)
    # OWL-ViT predicts offsets from a default box, which has one patch's size and is centred on the
    # patch's lower right corner.
    corners = np.stack(np.meshgrid(*[np.arange(1, side + 1) / side] * 2), -1).reshape(-1, 2)
    start = np.pad(corners, ((0, 0), (0, 2)), constant_values=1 / side)
    centre, extent = np.split(sigmoid(offsets + logit((start + 1e-4) / (1 + 2e-4))), 2, axis=1)
    boxes = np.hstack([centre - extent / 2, centre + extent / 2]).clip(0, 1)
    scale = np.where(scale > 0, scale + 1, np.exp(np.minimum(scale, 0)))
    return boxes, (unit_length(vectors) @ queries.T + shift) * scale
