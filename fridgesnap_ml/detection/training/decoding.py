"""From a grid of cells to the best boxes, inside the graph.

Every export then gives finished boxes. Rows are picked by matrix products, and repeats are dropped
as in Fast NMS (Bolya et al. 2019), since all three formats have the operations that those need.
"""

from collections.abc import Sequence

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from fridgesnap_ml.core.serving.engines import ANSWER
from fridgesnap_ml.detection.model import BOXES, SCORES

MOST_BOXES = 100
_SAME_OBJECT = 0.5  # IoU


class Peaks:
    """The cells that are more central than their neighbours, best first.

    Attributes:
        boxes: Each one's box, as the mean of all the cells' boxes that overlap its own.
        names: Its classes' probabilities, as the same mean.
        logits: That of its being a box's centre.
        is_real: 0 for the rows that only fill the list up, and otherwise 1.
    """

    def __init__(self, cells: KerasTensor) -> None:
        logits = cells[..., 4:5]
        is_peak = _flags(logits >= layers.MaxPooling2D(3, 1, "same")(logits))
        boxes, centrality = _rows(ops.clip(cells[..., :4], 0, 1)), _rows(ops.sigmoid(logits))
        picked = _best(centrality * _rows(is_peak))
        votes = _overlapping(picked @ boxes, boxes) * _turned(centrality * centrality)
        votes = _as_shares(votes, picked)
        self.boxes, self.names = votes @ boxes, votes @ class_probabilities(_rows(cells[..., 5:]))
        self.logits, self.is_real = picked @ _rows(logits), picked @ _rows(is_peak)


def class_probabilities(logits: KerasTensor) -> KerasTensor:
    """A softmax, without Keras's warning where a detector has only one class."""
    return ops.exp(ops.log_softmax(logits))


def with_boxes(pixels: KerasTensor, boxes: KerasTensor, scores: KerasTensor) -> keras.Model:
    """The finished model, given rows that are in order of merit. A repeat's scores become 0."""
    is_earlier = np.tri(boxes.shape[1], k=-1, dtype=np.float32)
    is_repeat = ops.max(_overlapping(boxes, boxes) * is_earlier, axis=-1, keepdims=True)
    scores = layers.Identity(name=SCORES)(scores * (1 - is_repeat))
    low, high = _swapped(boxes[..., :2]), _swapped(boxes[..., 2:])
    boxes = layers.Concatenate(name=BOXES)([(low + high) / 2, high - low])  # as MediaPipe reads it
    return keras.Model(pixels, layers.Concatenate(name=ANSWER)([boxes, scores]))


def fused(pixels: KerasTensor, members: Sequence[dict[str, KerasTensor]]) -> keras.Model:
    """An ensemble. Boxes on one object become one, with the members' mean probabilities."""
    centred = ops.concatenate([each[BOXES] for each in members], axis=1)
    centre, reach = _swapped(centred[..., :2]), _swapped(centred[..., 2:]) / 2
    boxes = layers.Concatenate()([centre - reach, centre + reach])
    scores = ops.concatenate([each[SCORES] for each in members], axis=1)
    strength = ops.sum(scores, axis=-1, keepdims=True)
    picked = _best(strength)
    overlapping = _overlapping(picked @ boxes, boxes)
    mean = overlapping @ scores / len(members)
    mean /= ops.maximum(ops.sum(mean, axis=-1, keepdims=True), 1)  # one member may have two there
    return with_boxes(pixels, _as_shares(overlapping * _turned(strength), picked) @ boxes, mean)


def _best(merits: KerasTensor) -> KerasTensor:
    """A matrix whose product with a list of rows is the best of them, given a column of merits."""
    count = merits.shape[1]
    positions = ops.top_k(merits[..., 0], min(MOST_BOXES, count))[1]
    return _flags(ops.equal(ops.expand_dims(positions, -1), np.arange(count, dtype=np.int32)))


def _overlapping(first: KerasTensor, second: KerasTensor) -> KerasTensor:
    """1 where a row of the first list and a row of the second are boxes on one object."""
    left, top, right, bottom = _sides(first)
    lefts, tops, rights, bottoms = map(_turned, _sides(second))
    width = ops.relu(ops.minimum(right, rights) - ops.maximum(left, lefts))
    shared = width * ops.relu(ops.minimum(bottom, bottoms) - ops.maximum(top, tops))
    # The IoU's test, with no sum of a column and a row, which Keras would take for adding a bias.
    rest = shared * (1 + 1 / _SAME_OBJECT) - (right - left) * (bottom - top)
    return _flags(rest > (rights - lefts) * (bottoms - tops))


def _as_shares(votes: KerasTensor, picked: KerasTensor) -> KerasTensor:
    """Rows that sum to 1. Where nothing votes, the picked row keeps its own values."""
    votes += 1e-4 * picked
    return votes / ops.sum(votes, axis=-1, keepdims=True)


def _sides(boxes: KerasTensor) -> list[KerasTensor]:
    return [boxes[..., at : at + 1] for at in range(4)]


def _swapped(pairs: KerasTensor) -> KerasTensor:
    """x and y as y and x, or the other way round."""
    return layers.Concatenate()([pairs[..., 1:], pairs[..., :1]])


def _rows(grid: KerasTensor) -> KerasTensor:
    return layers.Reshape((-1, grid.shape[-1]))(grid)


def _turned(column: KerasTensor) -> KerasTensor:
    return layers.Reshape((1, -1))(column)


def _flags(condition: KerasTensor) -> KerasTensor:
    return ops.cast(condition, "float32")
