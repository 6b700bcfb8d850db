"""What each patch of a transformer says of a class, when the head is shown that patch alone.

Grad-CAM weighs a feature map's channels by their mean gradient, which suits average pooling. Under
attention pooling its hottest point is often on the background. Even a patch alone can mislead,
since a transformer keeps notes on the whole picture in its plain patches. So each is weighed by
what a crop around it shows, which knows nothing of the rest.
"""

from collections.abc import Callable
from itertools import product

import keras
import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from data_tools.images.inputs import InputImage

_SPREADS = (0, 1, 2)  # in patches: each alone, and averaged with its neighbours at two scales
_BORDER_WEIGHT = 0.7  # border patches hold the most of those notes
_SMOOTHING = 0.6  # in patches, which moves a peak from a food's edge towards its middle
_CELLS = 6  # across the photo; a crop is two cells wide


class PatchEvidence:
    """For a model whose logits depend only on one grid of tokens, as those on SigLIP do.

    `probabilities` runs that model on a batch, in its fastest engine.
    """

    def __init__(
        self, model: keras.Model, layer: str, probabilities: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        grid = model.get_layer(layer).output
        self._tokens = keras.Model(model.input, grid)
        self._head = _for_one_token(keras.Model(grid, model.get_layer("logits").output))
        self._probabilities, self._size = probabilities, model.input.shape[1]

    def __call__(self, image: InputImage, index: int) -> np.ndarray:
        """A map in 0-1, with a value for each patch."""
        by_patch = self._by_patch(image.square(self._size), index)
        cells = Image.fromarray(self._by_crop(image.square(self._size * _CELLS // 2), index))
        by_crop = np.asarray(cells.resize(by_patch.shape, Image.Resampling.BILINEAR))
        heat = by_patch * _from_0_to_1(by_crop) ** 2
        return _from_0_to_1(gaussian_filter(heat, _SMOOTHING, mode="constant"))

    def _by_patch(self, pixels: np.ndarray, index: int) -> np.ndarray:
        grid = self._tokens.predict_on_batch(pixels[np.newaxis].astype(np.float32))[0]
        heat = np.zeros(grid.shape[:2], np.float32)
        for spread in _SPREADS:
            tokens = gaussian_filter(grid, spread, axes=(0, 1)).reshape(heat.size, 1, 1, -1)
            logits = self._head.predict_on_batch(tokens)
            heat += _lead(logits, index).reshape(heat.shape)
        weights = np.pad(np.ones_like(heat[1:-1, 1:-1]), 1, constant_values=_BORDER_WEIGHT)
        return _from_0_to_1(heat) * weights

    def _by_crop(self, pixels: np.ndarray, index: int) -> np.ndarray:
        """For each cell, the class's mean lead in the crops that hold it."""
        cell, corners = self._size // 2, list(product(range(_CELLS - 1), repeat=2))
        crops = [pixels[y * cell :, x * cell :][: self._size, : self._size] for y, x in corners]
        leads = _lead(np.log(self._probabilities(np.stack(crops)) + 1e-30), index)
        total, count = np.zeros((2, _CELLS, _CELLS), np.float32)
        for (y, x), lead in zip(corners, leads, strict=True):
            total[y : y + 2, x : x + 2] += lead
            count[y : y + 2, x : x + 2] += 1
        return total / count


def _for_one_token(head: keras.Model) -> keras.Model:
    """The same layers, on a grid of one token."""
    _, rows, columns, channels = head.input.shape

    def resized(layer: keras.Layer) -> keras.Layer:
        if isinstance(layer, keras.layers.Reshape) and layer.target_shape[0] == rows * columns:
            return keras.layers.Reshape((1, *layer.target_shape[1:]))
        return layer

    return keras.models.clone_model(head, keras.Input((1, 1, channels)), resized)


def _lead(logits: np.ndarray, index: int) -> np.ndarray:
    """How far one class's logit is above the mean of all."""
    return logits[:, index] - logits.mean(axis=1)


def _from_0_to_1(heat: np.ndarray) -> np.ndarray:
    return (heat - heat.min()) / max(np.ptp(heat), 1e-12)
