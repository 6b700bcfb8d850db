"""Overlaps of boxes, which are rows of left, top, right and bottom."""

import numpy as np


def area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).clip(0).prod(axis=-1)


def intersection(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    low, high = np.maximum(box[:2], others[..., :2]), np.minimum(box[2:], others[..., 2:])
    return (high - low).clip(0).prod(axis=-1)


def iou(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    shared = intersection(box, others)
    return shared / np.maximum(area(box) + area(others) - shared, 1e-12)


def nesting(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The share of the smaller box's area that lies inside the larger box."""
    return intersection(box, others) / np.maximum(np.minimum(area(box), area(others)), 1e-12)


def without_repeats(
    boxes: np.ndarray, scores: np.ndarray, least: float, overlap: float
) -> list[int]:
    """Non-maximum suppression: the positions of the boxes to keep, best first."""
    kept: list[int] = []
    for at in np.argsort(-scores, kind="stable").tolist():
        if scores[at] > least and iou(boxes[at], boxes[kept]).max(initial=0) <= overlap:
            kept.append(at)
    return kept
