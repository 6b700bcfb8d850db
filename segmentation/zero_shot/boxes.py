"""A mask drafted from a photo's labelled boxes."""

from collections.abc import Sequence

import numpy as np

from data_tools.formats.shapes import Box
from segmentation.zero_shot.edges import FINE, along_edges
from segmentation.zero_shot.head import Head
from segmentation.zero_shot.scene import SIDE, Scene

# A patch belongs to a box's food if this share of the patches that look like it lie in such boxes.
_MOSTLY_INSIDE = 0.75
_INSIDE_SCALE = 10.0  # from that share to logits
_WORDS_WEIGHT = 0.5
_LEAST_FILLED = 0.3  # a box was drawn around something, so at least this share of it is kept


def mask_from_boxes(head: Head, scene: Scene, boxes: Sequence[tuple[int, Box]]) -> np.ndarray:
    """Class indices on a `FINE` by `FINE` grid. Each box has a class, and is in shares."""
    labels, best = np.zeros((FINE, FINE), np.uint8), np.zeros((FINE, FINE), np.float32)
    food = _WORDS_WEIGHT * head.food_by_words(scene)
    for label in sorted({label for label, _ in boxes}):
        windows = [_window(box) for own, box in boxes if own == label]
        inside = np.zeros((FINE, FINE), np.float32)
        for window in windows:
            inside[window] = 1
        coverage = inside.reshape(SIDE, FINE // SIDE, SIDE, -1).mean(axis=(1, 3)).ravel()
        score = along_edges(
            scene, food + _INSIDE_SCALE * (scene.affinity @ coverage - _MOSTLY_INSIDE)
        )
        for window in windows:
            own = score[window] - min(0, np.quantile(score[window], 1 - _LEAST_FILLED) - 1e-3)
            labels[window][own > best[window]] = label
            best[window] = np.maximum(best[window], own)
    return labels


def _window(box: Box) -> tuple[slice, slice]:
    """The cells that a box touches."""
    left, top = np.floor(np.multiply(box[:2], FINE)).astype(int)
    right, bottom = np.ceil(np.multiply(box[2:], FINE)).astype(int)
    return slice(top, bottom), slice(left, right)
