"""The baseline: the paper's method as a plain Keras script, with the frozen base in every step."""

import time
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from fridgesnap_ml.classification.paper.config import Trial
from fridgesnap_ml.classification.paper.trial import feature_spec
from fridgesnap_ml.core.features.extract import feature_model

_TIMED_STEPS = 3


def load(folder: Path, trial: Trial) -> tf.data.Dataset:
    return keras.utils.image_dataset_from_directory(
        folder, image_size=(trial.size,) * 2, batch_size=trial.batch_size, seed=0, verbose=False
    )


def build(trial: Trial, base: keras.Model, classes: int) -> keras.Model:
    keras.utils.set_random_seed(trial.seed)
    head = [
        keras.layers.Flatten(),
        keras.layers.Dense(trial.hidden_units, trial.activation),
        keras.layers.Dropout(trial.dropout),
        keras.layers.Dense(classes, "softmax"),
    ]
    model = keras.Sequential([base, *head])
    optimizer = {"class_name": trial.optimizer, "config": {"learning_rate": trial.learning_rate}}
    model.compile(
        keras.optimizers.get(optimizer), "sparse_categorical_crossentropy", metrics=["accuracy"]
    )
    return model


def base_of(trial: Trial) -> keras.Model:
    return feature_model(feature_spec(trial))


def seconds_per_step(model: keras.Model, data: tf.data.Dataset, training: bool) -> float:
    """The median of a few steps, after the one that builds the graph."""
    ends: list[float] = []
    event = "on_train_batch_end" if training else "on_test_batch_end"
    clock = keras.callbacks.LambdaCallback(
        **{event: lambda batch, logs: ends.append(time.perf_counter())}
    )
    steps = data.repeat().take(_TIMED_STEPS + 1)
    if training:
        model.fit(steps, verbose=0, shuffle=False, callbacks=[clock])
    else:
        model.evaluate(steps, verbose=0, callbacks=[clock])
    return float(np.median(np.diff(ends)))


def best_validation_accuracy(model: keras.Model, folder: Path, trial: Trial) -> float:
    train, val = (load(folder / split, trial) for split in ("train", "val"))
    history = model.fit(
        train, validation_data=val, epochs=trial.max_epochs, verbose=0, shuffle=False
    )
    return max(history.history["val_accuracy"])
