"""Keeps our work from changing the program that calls us.

Libraries keep many settings for the whole process. Whatever we need of them holds only while our
call runs. Our own commands own their process, and may set more.
"""

import logging
import os
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

import numpy as np

_environment_lock = threading.RLock()


class _HiddenLogs:
    """Hides what the C++ code of TensorFlow and LiteRT writes, which has no switch, to stream 2.

    Threads share that stream, so the first to enter hides it and the last to leave restores it.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._saved = threading.Lock(), 0, -1

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                sys.stderr.flush()
                self._saved = os.dup(2)
                with open(os.devnull, "w") as nowhere:
                    os.dup2(nowhere.fileno(), 2)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                os.dup2(self._saved, 2)
                os.close(self._saved)


native_logs_hidden = _HiddenLogs()


@contextmanager
def environment(**defaults: str) -> Iterator[None]:
    """Set variables that the user has not, for a library that reads them as it loads."""
    with _environment_lock:
        added = {name: value for name, value in defaults.items() if name not in os.environ}
        os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


@contextmanager
def quiet_loggers(*names: str) -> Iterator[None]:
    """Let these loggers report only errors."""
    levels = {name: logging.getLogger(name).level for name in names}
    for name in names:
        logging.getLogger(name).setLevel(logging.ERROR)
    try:
        yield
    finally:
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)


def load_keras_quietly() -> ModuleType:
    """Import Keras. If we are the first to load TensorFlow, its start-up messages stay hidden."""
    if "keras" in sys.modules or "tensorflow" in sys.modules:
        import keras

        return keras
    with (
        environment(TF_CPP_MIN_LOG_LEVEL="3", TF_FORCE_GPU_ALLOW_GROWTH="true"),
        native_logs_hidden,
    ):
        import keras

        keras.ops.zeros(1) + 1  # TensorFlow reads both variables, and finds devices, on first use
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
