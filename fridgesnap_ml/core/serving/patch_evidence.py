"""What each patch of a transformer says of a class, when the head is shown that patch alone.

Grad-CAM weighs a feature map's channels by their mean gradient, which suits average pooling. Under
attention pooling its hottest point is often on the background.
"""

import keras
import numpy as np
from scipy.ndimage import gaussian_filter

_SPREADS = (0, 1, 2)  # in patches: each alone, and averaged with its neighbours at two scales
# A transformer keeps notes on the whole picture in its border patches.
_BORDER_WEIGHT = 0.7
_TOKENS_AT_ONCE = 10_000


class PatchEvidence:
    """For a model whose logits depend only on one grid of tokens, as those on SigLIP do."""

    def __init__(self, model: keras.Model, layer: str) -> None:
        grid = model.get_layer(layer).output
        self._tokens = keras.Model(model.input, grid)
        self._head = keras.Model(grid, model.get_layer("logits").output)

    def __call__(self, pixels: np.ndarray, index: int) -> np.ndarray:
        """A map in 0-1, with a value for each patch."""
        grid = self._tokens.predict_on_batch(pixels[np.newaxis].astype(np.float32))[0]
        heat = np.zeros(grid.shape[:2], np.float32)
        for spread in _SPREADS:
            logits = self._logits_of_each(gaussian_filter(grid, spread, axes=(0, 1)))
            heat += (logits[:, index] - logits.mean(axis=1)).reshape(heat.shape)
        heat -= heat.min()
        heat *= np.pad(np.ones_like(heat[1:-1, 1:-1]), 1, constant_values=_BORDER_WEIGHT)
        return heat / heat.max() if heat.max() > 0 else heat

    def _logits_of_each(self, grid: np.ndarray) -> np.ndarray:
        """The logits of a grid that is filled with one token, for each token."""
        tokens = grid.reshape(-1, 1, 1, grid.shape[-1])
        parts = np.array_split(tokens, min(len(tokens), 1 + len(tokens) ** 2 // _TOKENS_AT_ONCE))
        filled = (np.broadcast_to(part, (len(part), *grid.shape)) for part in parts)
        return np.concatenate([self._head.predict_on_batch(each) for each in filled])
