"""The paper's head in plain Keras: its definition, and how it trains on a GPU or on JAX."""

import gc
from typing import Any

import keras
import numpy as np
from keras import layers

from fridgesnap_ml.classification.paper.config import Trial
from fridgesnap_ml.core.features.store import Features
from fridgesnap_ml.core.runtime.hardware import gpu_count
from fridgesnap_ml.core.training.keras_objects import (
    ACTIVATION_LAYER,
    activation_layer,
    make_optimizer,
)
from fridgesnap_ml.core.training.losses import Loss, on_logits

# Features up to this size stay on the device, which leaves an 8 GB card room for the head.
_DEVICE_BYTES = 4.5e9


def pool(feature_map: keras.KerasTensor, pooling: str) -> keras.KerasTensor:
    if pooling == "flatten" or len(feature_map.shape) == 2:
        return feature_map
    layer = layers.GlobalAveragePooling2D if pooling == "avg" else layers.GlobalMaxPooling2D
    return layer()(feature_map)


def compile_classifier(
    model: keras.Model, optimizer: Any, loss: Loss | None, ends_in_softmax: bool = True
) -> None:
    """Compile a model that gives logits. `ends_in_softmax` is what a user's `loss` expects."""
    if loss:
        loss = on_logits(loss, model.output_shape[1:], ends_in_softmax)
    model.compile(
        optimizer,
        loss or keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=[keras.metrics.SparseCategoricalAccuracy("accuracy")],
    )


def add_head(x: keras.KerasTensor, trial: Trial, weights: list[np.ndarray]) -> keras.KerasTensor:
    """Flatten, Dense, Dropout and the logits, filled with `weights`.

    Those are the two kernels, each with its bias, and between them any of the activation's.
    """
    hidden = layers.Dense(trial.hidden_units, kernel_initializer="zeros", name="hidden")
    activation, top = (
        activation_layer(trial.activation),
        layers.Dense(len(weights[-1]), name="logits"),
    )
    x = top(layers.Dropout(trial.dropout, seed=trial.seed)(activation(hidden(layers.Flatten()(x)))))
    hidden.set_weights(weights[:2])
    activation.set_weights(weights[2:-2] or activation.get_weights())
    top.set_weights(weights[-2:])
    return x


def head_layers(model: keras.Model) -> list[keras.Layer]:
    """The layers of `add_head` that may have weights, in order."""
    return [model.get_layer(name) for name in ("hidden", ACTIVATION_LAYER, "logits")]


def head_weight_count(trial: Trial) -> int:
    activation = activation_layer(trial.activation)
    activation(keras.Input((trial.hidden_units,)))
    return 4 + len(activation.weights)


class KerasHead:
    def __init__(
        self, trial: Trial, weights: list[np.ndarray], features: Features, loss: Loss | None = None
    ) -> None:
        gc.collect()  # a Keras model refers to itself, so the last one is still in memory
        inputs = keras.Input(features.shape, dtype="float16")
        self.model = keras.Model(
            inputs, add_head(keras.ops.cast(inputs, "float32"), trial, weights)
        )
        compile_classifier(self.model, make_optimizer(trial.optimizer, trial.learning_rate), loss)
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
