"""Loading Keras and building models without changing the program that calls us."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

import numpy as np

from data_tools.support.host import (
    TENSORFLOW_SETTINGS,
    environment,
    native_logs_hidden,
    quiet_loggers,
)


def load_keras_quietly() -> ModuleType:
    """Import Keras. If we are the first to load it, TensorFlow's start-up messages stay hidden."""
    if "keras" in sys.modules:
        import keras

        return keras
    with environment(**TENSORFLOW_SETTINGS), native_logs_hidden():
        import keras

        keras.ops.zeros(1) + 1  # TensorFlow reads its settings, and finds devices, on first use
    return keras


@contextmanager
def building_models() -> Iterator[None]:
    """Build Keras models in float32, and leave the caller's policy and random numbers as they were.

    Keras draws each new layer's seed from Python's generator, which is why we seed and restore it.
    """
    keras = load_keras_quietly()
    policy, states = keras.config.dtype_policy(), (random.getstate(), np.random.get_state())
    keras.config.set_dtype_policy("float32")
    try:
        with quiet_loggers(
            "tensorflow"
        ):  # its hints about tracing concern our code, not the user's
            yield
    finally:
        keras.config.set_dtype_policy(policy)
        random.setstate(states[0])
        np.random.set_state(states[1])
