"""A user's own Keras model as one flat graph from RGB in 0-255 to logits, like all of ours."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import activations, layers, ops

from data_tools.support.errors import InputError, one_line
from fridgesnap_ml.core.backbones.attach import preprocess
from fridgesnap_ml.core.backbones.builders import inline
from fridgesnap_ml.core.backbones.spec import preprocessing_from
from fridgesnap_ml.core.numerics import sigmoid, softmax
from fridgesnap_ml.core.runtime.hardware import set_precision
from fridgesnap_ml.core.serving.engines import load_keras
from fridgesnap_ml.core.serving.output_kind import gives_probabilities, probe_pictures

_ALLOWED_GAP = 0.02  # in probability, since the copy of a mixed-precision model is in float32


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
    model: keras.Model | str | Path, classes: int, preprocessing: str | Callable, size: int | None
) -> keras.Model:
    """A copy of a model without nested models or a last softmax, which answers as the model does.

    Its last layer is named `logits`. Grad-CAM needs both the flat graph and the logits.
    """
    copy = copy_of(model)
    size = size or (getattr(copy, "input_shape", None) or (None, None))[1]
    if not size:
        raise InputError("the model takes photos of any size, so give the size= to use")
    graph = _from_pixels(copy, preprocessing, size)
    is_binary = graph.output_shape[-1] == 1 and classes == 2
    if graph.output_shape[-1] != classes and not is_binary:
        raise InputError(f"the model has {graph.output_shape[-1]} outputs, for {classes} classes")
    has_probabilities = gives_probabilities(graph, size)

    # What the user's own model says, which a copy may not: a layer can lose a setting when saved.
    own = graph if isinstance(model, str | Path) else _from_pixels(model, preprocessing, size)
    expected = np.asarray(own(probe_pictures(size), training=False), np.float32)
    if not has_probabilities:
        expected = sigmoid(expected) if is_binary else softmax(expected)

    for number, operation in enumerate(_operations(graph)):
        operation.name = f"{operation.name}_{number}"  # nested models may repeat a name
    while any(map(_can_be_opened, graph.layers)):
        graph = keras.models.clone_model(graph, clone_function=lambda x: x, call_function=_opened)
    # Removing the activation is better than inverting it, which has no gradient once saturated.
    for to_logits in (_without_activation, _with_logarithm) if has_probabilities else (copy_of,):
        flat = _ending_in_logits(to_logits(graph), is_binary)
        given = softmax(np.asarray(flat(probe_pictures(size), training=False)))
        if np.allclose(given[..., -expected.shape[-1] :], expected, atol=_ALLOWED_GAP):
            return flat
    raise InputError(
        "the model answers differently once it is saved and loaded; a custom layer's get_config "
        "may lack a setting"
    )


def _from_pixels(model: keras.Model, preprocessing: str | Callable, size: int) -> keras.Model:
    """The model behind its preprocessing, with a last axis even for a single output."""
    pixels = keras.Input((size, size, 3), name="pixels")
    scaled = preprocess(pixels, preprocessing_from(preprocessing))
    try:
        (output,) = keras.tree.flatten(model(scaled))
    except (ValueError, TypeError) as error:
        raise InputError(
            f"the model must take a batch of RGB photos of {size} px, and give one output "
            f"({one_line(error)})"
        ) from error
    return keras.Model(pixels, ops.expand_dims(output, -1) if len(output.shape) % 2 else output)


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


def _without_activation(graph: keras.Model) -> keras.Model:
    """A copy without the last softmax or sigmoid."""
    graph = copy_of(graph)

    def squashes(operation: Any) -> bool:
        activation = getattr(operation, "activation", None)
        is_one = type(operation).__name__ in ("Softmax", "Sigmoid")
        return is_one or activation in (activations.softmax, activations.sigmoid)

    last = next(filter(squashes, reversed(graph.operations)), None)
    if last is not None and hasattr(last, "activation"):
        last.activation = activations.linear
        return graph

    def skipping(operation: Any, *arguments: Any, **options: Any) -> Any:
        return arguments[0] if operation is last else operation(*arguments, **options)

    return keras.models.clone_model(graph, clone_function=lambda x: x, call_function=skipping)


def _with_logarithm(graph: keras.Model) -> keras.Model:
    logits = ops.log(graph.output + 1e-12)
    if graph.output_shape[-1] == 1:
        logits -= ops.log(ops.maximum(1 - graph.output, 1e-7))
    return keras.Model(graph.input, logits)


def _ending_in_logits(graph: keras.Model, is_binary: bool) -> keras.Model:
    graph = copy_of(graph)  # so that each layer has only the one input and output
    set_precision(graph, "float32")
    logits = graph.output
    if is_binary:  # each class gets half of the logit, so that both have a gradient to explain
        logits = layers.Concatenate()([logits * -0.5, logits * 0.5])
    return keras.Model(graph.input, layers.Identity(name="logits")(logits))
