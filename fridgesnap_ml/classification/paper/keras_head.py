"""The paper's head in plain Keras: its definition, and how it trains on a GPU or on JAX."""

import gc
from collections.abc import Callable

import keras
import numpy as np
from keras import layers

from fridgesnap_ml.classification.paper.config import Trial
from fridgesnap_ml.core.features.store import Features
from fridgesnap_ml.core.runtime.hardware import gpu_count
from fridgesnap_ml.core.training.losses import Loss, on_logits

# Features up to this size stay on the device, which leaves an 8 GB card room for the head.
_DEVICE_BYTES = 4.5e9


def pool(feature_map: keras.KerasTensor, pooling: str) -> keras.KerasTensor:
    if pooling == "flatten" or len(feature_map.shape) == 2:
        return feature_map
    layer = layers.GlobalAveragePooling2D if pooling == "avg" else layers.GlobalMaxPooling2D
    return layer()(feature_map)


def head_loss(loss: Loss | None, classes: int, ends_in_softmax: bool = True) -> Callable:
    if not loss:
        return keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    return on_logits(loss, (classes,), ends_in_softmax)


def add_head(x: keras.KerasTensor, trial: Trial, weights: list[np.ndarray]) -> keras.KerasTensor:
    """Flatten, Dense, Dropout and the logits, filled with `weights`."""
    hidden = layers.Dense(
        trial.hidden_units, trial.activation, kernel_initializer="zeros", name="hidden"
    )
    top = layers.Dense(len(weights[-1]), name="logits")
    x = top(layers.Dropout(trial.dropout, seed=trial.seed)(hidden(layers.Flatten()(x))))
    hidden.set_weights(weights[:2])
    top.set_weights(weights[2:])
    return x


class KerasHead:
    def __init__(
        self, trial: Trial, weights: list[np.ndarray], features: Features, loss: Loss | None = None
    ) -> None:
        gc.collect()  # a Keras model refers to itself, so the last one is still in memory
        inputs = keras.Input(features.shape, dtype="float16")
        self.model = keras.Model(
            inputs, add_head(keras.ops.cast(inputs, "float32"), trial, weights)
        )
        optimizer = {
            "class_name": trial.optimizer,
            "config": {"learning_rate": trial.learning_rate},
        }
        self.model.compile(
            keras.optimizers.get(optimizer),
            head_loss(loss, len(weights[-1])),
            metrics=["sparse_categorical_accuracy"],
        )
        self._features = features
        fits = 2 * len(features) * np.prod(features.shape) <= _DEVICE_BYTES
        self._resident = keras.ops.convert_to_tensor(features[:]) if fits and gpu_count() else None

    def train_step(
        self, index: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[float, float]:
        self.model.reset_metrics()
        loss, accuracy = self.model.train_on_batch(self._batch(index), targets, weights)
        return float(accuracy), float(loss)

    def logits(self, index: np.ndarray) -> np.ndarray:
        return self.model.predict_on_batch(self._batch(index))

    def get_weights(self) -> list[np.ndarray]:
        return self.model.get_weights()

    def set_weights(self, weights: list[np.ndarray]) -> None:
        self.model.set_weights(weights)

    def _batch(self, index: np.ndarray) -> object:
        if self._resident is None:
            return self._features[index]
        return keras.ops.take(self._resident, index, axis=0)
