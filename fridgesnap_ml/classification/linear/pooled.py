"""Backbones' pooled features as a linear head sees them, in NumPy and in the saved graph."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fridgesnap_ml.core.backbones.spec import Backbone
from fridgesnap_ml.core.numerics import unit_length

if TYPE_CHECKING:
    from keras import KerasTensor

# A transformer gives its own summary and then its mean token, which is noisier.
_PART_WEIGHTS = np.array([1.0, 0.5], np.float32)


def unit_parts(pooled: Sequence[np.ndarray], backbones: Sequence[Backbone]) -> np.ndarray:
    """Each backbone's vectors at unit length, side by side."""
    joined = []
    for values, backbone in zip(pooled, backbones, strict=True):
        parts = unit_length(np.float32(values).reshape(len(values), -1, backbone.channels))
        joined.append((parts * _PART_WEIGHTS[: parts.shape[1], None]).reshape(values.shape))
    return np.hstack(joined)


def unit_parts_layers(
    pooled: Sequence["KerasTensor"], backbones: Sequence[Backbone]
) -> "KerasTensor":
    from keras import layers

    parts = []
    for x, backbone in zip(pooled, backbones, strict=True):
        width = backbone.channels
        for start, weight in zip(range(0, x.shape[-1], width), _PART_WEIGHTS, strict=False):
            part = x[:, start : start + width] if x.shape[-1] > width else x
            part = layers.UnitNormalization()(part)
            parts.append(part if weight == 1 else part * float(weight))
    return layers.Concatenate()(parts) if len(parts) > 1 else parts[0]
