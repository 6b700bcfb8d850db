"""A user's own Keras model as one flat graph from RGB in 0-255 to logits, like all of ours."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import KerasTensor, activations, layers, ops

from data_tools.support.errors import InputError, one_line
from fridgesnap_ml.core.backbones.attach import preprocess
from fridgesnap_ml.core.backbones.builders import inline
from fridgesnap_ml.core.backbones.spec import preprocessing_from
from fridgesnap_ml.core.numerics import softmax
from fridgesnap_ml.core.runtime.hardware import set_precision
from fridgesnap_ml.core.serving.engines import load_keras


def copy_of(model: keras.Model | str | Path) -> keras.Model:
    """The model as it loads from its file, in float32. The caller's own is never changed."""
    if isinstance(model, str | Path):
        return load_keras(Path(model))
    with tempfile.TemporaryDirectory() as scratch:
        try:
            model.save(path := Path(scratch, "model.keras"))
            return keras.saving.load_model(path, compile=False)
        except (ValueError, TypeError, AttributeError, NotImplementedError) as error:
            raise InputError(
                "the model must be a Keras model that loads again once saved, with any custom "
                f"layer under keras.saving.register_keras_serializable ({one_line(error)})"
            ) from error


def flat_logits_model(
    model: keras.Model, classes: int, preprocessing: str | Callable, size: int | None
) -> keras.Model:
    """Rebuild a copy of a model without nested models or a last softmax, and check it.

    Its last layer is named `logits`. Grad-CAM needs both the flat graph and the logits.
    """
    size = size or (getattr(model, "input_shape", None) or (None, None))[1]
    if not size:
        raise InputError("the model takes photos of any size, so give the size= to use")
    pixels = keras.Input((size, size, 3), name="pixels")
    try:
        graph = keras.Model(pixels, model(preprocess(pixels, preprocessing_from(preprocessing))))
        probe = np.random.default_rng(0).uniform(0, 255, (2, size, size, 3)).astype(np.float32)
        expected = np.asarray(graph(probe, training=False), np.float32)
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        raise InputError(
            f"the model must take a batch of RGB photos of {size} px, and give one output "
            f"({one_line(error)})"
        ) from error
    is_binary = expected.shape[-1] == 1 and classes == 2
    if expected.shape[-1] != classes and not is_binary:
        raise InputError(f"the model has {expected.shape[-1]} outputs, for {classes} classes")

    for number, operation in enumerate(_operations(graph)):
        operation.name = f"{operation.name}_{number}"  # nested models may repeat a name
    while any(map(_can_be_opened, graph.layers)):
        graph = keras.models.clone_model(graph, clone_function=lambda x: x, call_function=_opened)
    graph = copy_of(graph)  # so that each layer has only the one input and output
    set_precision(graph, "float32")
    logits, gave_probabilities = _logits(graph, expected)
    if is_binary:
        logits = layers.Concatenate()([logits * 0, logits])
    flat = keras.Model(graph.input, layers.Identity(name="logits")(logits))

    given = np.asarray(flat(probe, training=False))
    given = softmax(given) if gave_probabilities else given
    if not np.allclose(given[..., -expected.shape[-1] :], expected, rtol=0.02, atol=0.01):
        raise InputError("the model must end in logits, a softmax, or one sigmoid for two classes")
    return flat


def last_feature_map(model: keras.Model, skip: int = 0) -> layers.Layer | None:
    """The last layer whose output is a grid, ahead of the last `skip` layers that have weights."""
    for layer in reversed(model.layers[2:]):  # the first two are the input and its scaling
        shape = list(getattr(layer.output, "shape", ()))
        if skip:
            skip -= bool(layer.weights)
        elif len(shape) == 4 and shape[1] != 1:
            return layer
    return None


def _operations(model: keras.Model) -> Iterator[Any]:
    for operation in getattr(model, "operations", model.layers):
        if _can_be_opened(operation):
            yield from _operations(operation)
        if not isinstance(operation, layers.InputLayer):
            yield operation


def _can_be_opened(layer: Any) -> bool:
    """Whether it is a model with a graph. A subclassed model has none, and stays one layer."""
    return isinstance(layer, keras.Sequential) or (
        isinstance(layer, keras.Model) and isinstance(layer, keras.Function)
    )


def _opened(layer: Any, *arguments: Any, **options: Any) -> Any:
    """Call a layer or, in the place of a nested model, each of its own layers."""
    if not _can_be_opened(layer):
        return layer(*arguments, **options)
    (x,) = keras.tree.flatten(arguments)
    if isinstance(layer, keras.Sequential):
        for own in layer.layers:
            x = own(x)
        return x
    outputs = inline(layer, layer.outputs, x)
    return outputs[0] if len(outputs) == 1 else outputs


def _logits(graph: keras.Model, outputs: np.ndarray) -> tuple[KerasTensor, bool]:
    """The tensor before any last softmax or sigmoid, and whether there was one."""
    last = graph.operations[-1]
    if isinstance(last, layers.Softmax):
        return last.input, True
    if getattr(last, "activation", None) in (activations.softmax, activations.sigmoid):
        last.activation = activations.linear
        return graph.output, True
    if outputs.min() >= 0 and np.allclose(outputs.sum(axis=-1), 1, atol=1e-3):
        return ops.log(graph.output + 1e-12), True
    return graph.output, False
