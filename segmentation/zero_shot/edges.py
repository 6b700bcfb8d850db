"""From a value for each patch to a finer map, whose edges follow the photo's."""

import itertools

import cv2
import numpy as np

from data_tools.images.decode import to_square
from segmentation.zero_shot.scene import SIDE, Scene, resized

FINE = 4 * SIDE
# A joint bilateral filter, in cells of the fine map.
_REACH = 8  # its radius
_STEP = 2  # between the neighbours that it samples
_DISTANCE_SPREAD = 6.0  # the standard deviation of its weights
_COLOUR_SPREAD = 8.0
_LAB_WEIGHTS = np.array([0.5, 1, 1], np.float32)  # shadows change the lightness of one food


def along_edges(scene: Scene, values: np.ndarray) -> np.ndarray:
    """Joint bilateral upsampling: each cell is averaged with the nearby cells of its colour."""
    colours = cv2.cvtColor(to_square(scene.photo, FINE), cv2.COLOR_RGB2LAB) * _LAB_WEIGHTS
    fine = resized(values.reshape(SIDE, SIDE), FINE)
    padded = np.pad(np.stack([*colours.transpose(2, 0, 1), fine]), _around(_REACH), "edge")
    own = padded[:3, _REACH:-_REACH, _REACH:-_REACH]
    total, weights = np.zeros((2, FINE, FINE), np.float32)
    for down, across in itertools.product(range(-_REACH, _REACH + 1, _STEP), repeat=2):
        near = padded[:, _REACH + down :, _REACH + across :][:, :FINE, :FINE]
        by_colour = np.square(near[:3] - own).sum(axis=0) / _COLOUR_SPREAD**2
        weight = np.exp(-(by_colour + (down**2 + across**2) / _DISTANCE_SPREAD**2) / 2)
        total += weight * near[3]
        weights += weight
    return total / weights


def _around(reach: int) -> list[tuple[int, int]]:
    return [(0, 0), (reach, reach), (reach, reach)]
