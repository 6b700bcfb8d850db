"""A user's Keras loss, adapted to our class indices and logits; and weights for rare classes."""

import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from data_tools.support.errors import InputError, one_line
from data_tools.support.files import fingerprint

if TYPE_CHECKING:
    from keras import KerasTensor

Loss: TypeAlias = str | Callable  # whatever `keras.losses.get` takes


def on_logits(given: Loss, shape: tuple[int, ...], ends_in_softmax: bool) -> Callable:
    """A loss as a function of class indices and logits. `shape` is that of one example's logits.

    One of Keras's own is handed what it expects: one-hot labels unless it is sparse, and
    probabilities unless it has `from_logits`. Any other is handed what the model outputs, as in
    Keras, with the indices or, if it only works with those, one-hot labels.
    """
    import keras
    from keras import ops

    loss = _resolved(given)
    kind = loss if inspect.isfunction(loss) else type(loss)
    is_built_in = kind.__module__.startswith("keras.")
    takes_one_hot = is_built_in and "sparse" not in kind.__name__.lower()
    takes_logits = not ends_in_softmax
    if is_built_in:
        takes_logits = hasattr(loss, "get_config") and loss.get_config().get("from_logits", False)
    # Keras averages again, and can weigh the examples and share them among GPUs only before that.
    if isinstance(loss, keras.losses.Loss) and loss.reduction != "sum":
        loss = loss.call

    def adapted(labels: "KerasTensor", logits: "KerasTensor", one_hot: bool) -> "KerasTensor":
        labels = ops.reshape(labels, ops.shape(logits)[:-1])
        if one_hot:
            labels = ops.one_hot(ops.cast(labels, "int32"), logits.shape[-1])
        return loss(labels, logits if takes_logits else keras.activations.softmax(logits))

    if is_built_in:
        return lambda labels, logits: adapted(labels, logits, takes_one_hot)
    faults = []
    for one_hot in (False, True):
        try:
            _require_learnable(partial(adapted, one_hot=one_hot), shape, takes_logits)
            return lambda labels, logits: adapted(labels, logits, one_hot)
        except InputError as error:
            faults.append(error)
    # A loss that ran and learnt nothing says more than one that was handed the wrong shape.
    raise next((error for error in faults if error.__cause__ is None), faults[0])


def _require_learnable(loss: Callable, shape: tuple[int, ...], takes_logits: bool) -> None:
    """Refuse a user's loss that fails, or that does not prefer right answers to wrong ones.

    Adding a constant to logits keeps their meaning, which upsets a loss written for probabilities.
    """
    from keras import ops

    *sides, classes = shape
    labels = np.arange(max(classes + 1, math.prod(sides))) % classes
    labels = labels[: math.prod(sides)].reshape(1, *sides) if sides else labels
    truth = ops.convert_to_tensor(labels, "int32" if sides else "float32")  # as in training
    handed = f"the loss is handed the labels and {'logits' if takes_logits else 'probabilities'}"

    def value(answers: np.ndarray, shift: float) -> float:
        logits = 2 * ops.one_hot(answers, classes) + shift
        try:
            return float(ops.mean(loss(truth, logits)))
        except Exception as error:  # it is the user's code, on any backend
            raise InputError(f"{handed}, and raised: {one_line(error)}") from error

    if not all(value(labels, x) < value((labels + 1) % classes, x) for x in (-5.0, 0.0, 5.0)):
        remedy = "; if it expects probabilities, apply keras.ops.softmax in it" * takes_logits
        raise InputError(f"{handed}, and does not fall as they improve{remedy}")


def describe_loss(given: Loss) -> str:
    """A name for a run's settings, which changes whenever the loss does."""
    if isinstance(given, str):
        _resolved(given)
        return given
    return content_name(given)


def content_name(given: Any) -> str:
    """The name of a function or of an object's class, with a digest of what it does."""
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
        # Layers and optimisers also hold state, which changes as they are used.
        has_state = hasattr(loss, "variables")
        settings = {**({} if has_state else settings), **loss.get_config(), "name": ""}
    parts = []
    if inspect.isfunction(function) and not function.__module__.startswith("keras."):
        around = inspect.getclosurevars(function)
        settings = {**around.globals, **around.nonlocals, **settings}
        code = function.__code__
        constants = [each for each in code.co_consts if not inspect.iscode(each)]
        parts = [code.co_code.hex(), repr((code.co_names, constants, function.__defaults__))]
    plain = int | float | str | list | tuple | np.ndarray
    if isinstance(schedule := settings.get("learning_rate"), dict):
        parts.append(repr(schedule))
    return parts + [f"{k}={v!r}" for k, v in sorted(settings.items()) if isinstance(v, plain)]
