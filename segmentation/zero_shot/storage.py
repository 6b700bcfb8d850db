"""A head in a `.keras` file, as one dense layer for each of its matrices."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fridgesnap_ml.core.runtime.compiled import cached_or_compiled
from fridgesnap_ml.core.serving.card import Card
from fridgesnap_ml.core.serving.engines import content_key, load_keras
from segmentation.zero_shot.head import Head

if TYPE_CHECKING:
    import keras


def head_model(head: Head) -> "keras.Model":
    import keras

    inputs, outputs = [], []
    for name, matrix in vars(head).items():
        if matrix is not None:
            layer = keras.layers.Dense(len(matrix), use_bias=False, name=name)
            inputs.append(keras.Input(matrix.shape[1:]))
            outputs.append(layer(inputs[-1]))
            layer.set_weights([matrix.T])
    return keras.Model(inputs, outputs)


def load_head(path: Path, card: Card) -> Head:
    """The matrices are kept in the cache too, so that Keras loads only the first time."""

    def as_arrays() -> bytes:
        content = io.BytesIO()
        layers = [layer for layer in load_keras(path).layers if layer.weights]
        np.savez(content, **{layer.name: layer.get_weights()[0].T for layer in layers})
        return content.getvalue()

    with np.load(io.BytesIO(cached_or_compiled(content_key(path, card), as_arrays))) as arrays:
        return Head(**arrays)
