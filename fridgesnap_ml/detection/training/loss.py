"""What each cell of the grid should say, and the loss for saying something else.

A cell says where its box is (4 values), whether it is at a box's centre (1), and the box's class.
As in TTFNet (Liu et al. 2020), every cell near a centre learns that box, weighted by a Gaussian.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from data_tools.formats.shapes import Shape
from fridgesnap_ml.detection.evaluation import is_ignored

# The channels of a cell's target, after the 4 of its box.
LABEL, CENTRALITY, SHARE, COUNTS = 4, 5, 6, 7
_SPREAD = 0.18  # the Gaussian's deviation, as a share of the box's side
_LEAST_SPREAD = 0.28  # in cells, so that a tiny box still has one
_FAINTEST = 0.0025  # a cell with less centrality is background
# In the loss for centres, a box counts as at most this many cells, so that large ones do not rule.
_CELLS_A_BOX = 8
_BOX_WEIGHT, _CENTRE_WEIGHT = 2.0, 0.3  # beside the class's


def cell_centres(side: int) -> np.ndarray:
    """Each cell's x and y, in shares of the picture."""
    steps = (np.arange(side, dtype=np.float32) + 0.5) / side
    return np.stack(np.meshgrid(steps, steps), axis=-1)


def cell_targets(boxes: Sequence[Shape], classes: Sequence[str], side: int) -> np.ndarray:
    """For each cell: its box, its label, its centrality, its share of that box, and its weight."""
    targets, centres = np.zeros((side, side, 8), np.float32), cell_centres(side)
    targets[..., COUNTS] = 1
    for box in (np.array(each.box) for each in boxes if is_ignored(each)):
        targets[((centres >= box[:2]) & (centres <= box[2:])).all(axis=-1), COUNTS] = 0
    if not (wanted := [each for each in boxes if not is_ignored(each)]):
        return targets
    places = np.array([each.box for each in wanted])
    middles, extents = (places[:, :2] + places[:, 2:]) / 2, places[:, 2:] - places[:, :2]
    spreads = np.maximum(_SPREAD * extents, _LEAST_SPREAD / side)
    gaussians = np.exp(-np.square((centres[:, :, np.newaxis] - middles) / spreads).sum(axis=-1) / 2)
    gaussians /= gaussians.max(axis=(0, 1))
    owners, centrality = gaussians.argmax(axis=-1), gaussians.max(axis=-1)
    centrality *= centrality > _FAINTEST
    totals = np.maximum(np.bincount(owners.ravel(), centrality.ravel())[owners], 1e-6)

    targets[..., :4] = places[owners]
    targets[..., LABEL] = np.array([classes.index(each.label) for each in wanted])[owners]
    targets[..., CENTRALITY], targets[..., SHARE] = centrality, centrality / totals
    targets[centrality > 0, COUNTS] = np.minimum(1, _CELLS_A_BOX / totals)[centrality > 0]
    return targets


def cell_loss(targets: Any, cells: Any) -> Any:
    """Generalised IoU for the boxes, and cross-entropy for the centres and the classes, per box."""
    labels, share = ops.cast(targets[..., LABEL], "int32"), targets[..., SHARE]
    naming = ops.sparse_categorical_crossentropy(labels, cells[..., 5:], from_logits=True)
    placing = 1 - _generalised_iou(targets[..., :4], cells[..., :4])
    centring = ops.binary_crossentropy(targets[..., CENTRALITY], cells[..., 4], from_logits=True)
    total = (
        share * (naming + _BOX_WEIGHT * placing) + _CENTRE_WEIGHT * targets[..., COUNTS] * centring
    )
    return ops.sum(total) / (ops.sum(share) + 1)


def _generalised_iou(first: Any, second: Any) -> Any:
    def area(low: Any, high: Any) -> Any:
        extent = ops.relu(high - low)
        return extent[..., 0] * extent[..., 1]

    lows, highs = (first[..., :2], second[..., :2]), (first[..., 2:], second[..., 2:])
    shared = area(ops.maximum(*lows), ops.minimum(*highs))
    union = area(lows[0], highs[0]) + area(lows[1], highs[1]) - shared + 1e-9
    hull = area(ops.minimum(*lows), ops.maximum(*highs)) + 1e-9
    return shared / union - (hull - union) / hull
