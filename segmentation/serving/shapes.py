"""A mask as shapes that a labelling tool can edit."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image
from pycocotools import mask as coco

from data_tools.formats.shapes import Shape

_SMALLEST_SHAPE = 2e-4  # of the photo's area
_OUTLINE_TOLERANCE = 1.5e-3  # of its diagonal, which leaves few enough points to drag


def as_polygons(labels: np.ndarray, classes: Sequence[str]) -> list[Shape]:
    """For LabelMe. It has no holes, so a hole becomes a polygon of background."""
    tolerance, shapes = _OUTLINE_TOLERANCE * np.hypot(*labels.shape), []
    for at in _present(labels):
        outlines, nesting = cv2.findContours(
            (labels == at).astype(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE
        )
        for outline, (*_, parent) in zip(outlines, nesting[0], strict=True):
            points = cv2.approxPolyDP(outline, tolerance, True)[:, 0]
            at_edge = points.min() == 0 or (points + 1 == labels.shape[::-1]).any()
            is_large = cv2.contourArea(outline) >= _SMALLEST_SHAPE * labels.size and len(points) > 2
            if parent < 0 and is_large and (at or not at_edge):
                shapes.append(Shape.polygon(classes[at] if at else "_background_", points))
    return shapes


def as_run_lengths(labels: np.ndarray, classes: Sequence[str]) -> list[Shape]:
    """For COCO: each food's exact pixels."""
    shapes = []
    for at in filter(None, _present(labels)):
        encoded = coco.encode(np.asfortranarray(labels == at, np.uint8))
        left, top, width, height = coco.toBbox(encoded).tolist()
        as_text = encoded | {"counts": encoded["counts"].decode()}
        shapes.append(Shape(classes[at], (left, top, left + width, top + height), [], as_text))
    return shapes


def _present(labels: np.ndarray) -> list[int]:
    return np.flatnonzero(Image.fromarray(labels).histogram()).tolist()
