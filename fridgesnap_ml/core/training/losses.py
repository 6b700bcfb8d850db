"""A user's Keras loss, adapted to our class indices and logits; and weights for rare classes."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from data_tools.support.errors import InputError
from data_tools.support.files import fingerprint

if TYPE_CHECKING:
    from keras import KerasTensor

Loss: TypeAlias = str | Callable  # whatever `keras.losses.get` takes


def on_logits(given: Loss) -> Callable:
    """A loss as a function of class indices and logits.

    One of Keras's own is handed what it expects: one-hot labels unless it is sparse, and
    probabilities unless it has `from_logits`. Any other is handed the indices and the logits.
    """
    from keras import ops

    loss = _resolved(given)
    kind = loss if inspect.isfunction(loss) else type(loss)
    if not kind.__module__.startswith("keras."):
        return loss
    is_sparse = "sparse" in kind.__name__.lower()
    takes_logits = hasattr(loss, "get_config") and loss.get_config().get("from_logits")

    def adapted(labels: "KerasTensor", logits: "KerasTensor") -> "KerasTensor":
        labels = ops.reshape(ops.cast(labels, "int32"), ops.shape(logits)[:-1])
        truth = labels if is_sparse else ops.one_hot(labels, logits.shape[-1])
        return loss(truth, logits if takes_logits else ops.softmax(logits))

    return adapted


def describe_loss(given: Loss) -> str:
    """A name for a run's settings, which changes whenever the loss does."""
    if isinstance(given, str):
        _resolved(given)
        return given
    name = getattr(given, "__name__", type(given).__name__)
    return f"{name} {fingerprint(_contents(given))[:8]}"


def balanced_weights(counts: np.ndarray) -> np.ndarray:
    """A weight for each class, so that all count alike and the mean over examples is 1."""
    return (counts.sum() / np.count_nonzero(counts) / np.maximum(counts, 1)).astype(np.float32)


def _resolved(given: Loss) -> Any:
    import keras

    try:
        return keras.losses.get(given)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"a loss is a Keras loss, its name or a function, got {given!r}"
        ) from error


def _contents(loss: Any) -> list[str]:
    """Its settings and its code, with the numbers that the code reads from around it."""
    function = getattr(type(loss), "call", None) or getattr(loss, "func", loss)
    settings = getattr(loss, "keywords", None) or getattr(loss, "__dict__", {})
    if hasattr(loss, "get_config"):
        settings = {**settings, **loss.get_config(), "name": ""}
    parts = []
    if inspect.isfunction(function) and not function.__module__.startswith("keras."):
        around = inspect.getclosurevars(function)
        settings = {**around.globals, **around.nonlocals, **settings}
        code = function.__code__
        constants = [each for each in code.co_consts if not inspect.iscode(each)]
        parts = [code.co_code.hex(), repr((code.co_names, constants, function.__defaults__))]
    plain = int | float | str | list | tuple | np.ndarray
    return parts + [f"{k}={v!r}" for k, v in sorted(settings.items()) if isinstance(v, plain)]
