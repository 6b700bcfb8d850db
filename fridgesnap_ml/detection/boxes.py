"""Overlaps of boxes, which are rows of left, top, right and bottom."""

import numpy as np

_TAP_REACH = 0.08  # half the side of a box around a point, as a share of the photo's shorter side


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


def box_around(point: tuple[float, float], size: tuple[int, int]) -> tuple[float, ...]:
    """A square for a tap that hits no box. Both are in shares of a photo of this size."""
    reach = _TAP_REACH * min(size) / np.array(size)
    return tuple(np.r_[point - reach, point + reach].clip(0, 1).tolist())


def corners(centred: np.ndarray) -> np.ndarray:
    """From a detector's output, which is the centre's y and x, the height and the width."""
    centre, extent = centred[..., [1, 0]], centred[..., [3, 2]]
    return np.concatenate([centre - extent / 2, centre + extent / 2], axis=-1).clip(0, 1)
