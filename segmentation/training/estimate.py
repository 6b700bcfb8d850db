"""How long recipes will take here, from their operation counts and a moment's timing."""

import time
from collections.abc import Sequence

import keras
import numpy as np

from fridgesnap_ml.core.runtime.hardware import gpu_count
from segmentation.config import ModelConfig
from segmentation.models import zoo

# A backward pass is two forward passes' work, and the layers between convolutions are not free.
_TRAINING_COST = 4.5


def estimate_seconds(recipes: Sequence[ModelConfig], photos: int, classes: int) -> float:
    macs = {}
    for recipe in recipes:
        if (key := (recipe.network, recipe.size)) not in macs:
            model = zoo.build(zoo.network_of(recipe), classes, recipe.size)
            macs[key] = zoo.layer_table(model).macs.sum()
    total = sum(float(macs[r.network, r.size]) * r.epochs * photos for r in recipes)
    return _TRAINING_COST * total / _macs_per_second()


def _macs_per_second() -> float:
    batch, side, width, repeats = 64 if gpu_count() else 2, 64, 128, 8
    start_from = keras.ops.ones((batch, side, side, width))
    kernel = keras.ops.zeros((3, 3, width, width))
    for _ in range(2):  # the first round warms up
        start, x = time.perf_counter(), start_from
        for _ in range(repeats):
            x = keras.ops.conv(x, kernel, padding="same")
        np.asarray(x[0, 0, 0])
    return repeats * batch * side**2 * 9 * width**2 / (time.perf_counter() - start)
