"""Backbones that are not in our table: any of `keras.applications`, and a user's own model."""

import hashlib
import math
import re
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers

from data_tools.support.errors import InputError, one_line
from fridgesnap_ml.core.backbones import builders
from fridgesnap_ml.core.backbones.spec import Backbone, Preprocessing, preprocessing_from
from fridgesnap_ml.core.runtime.hardware import set_precision

_MEASURING_SIZE = 224


@cache
def from_application(architecture: str, licence: str) -> Backbone:
    """The backbone `keras:<architecture>`, with the preprocessing that Keras gives for it."""
    valid = [name for name in dir(keras.applications) if name[0].isupper()]
    if architecture not in valid:
        raise InputError(f"Keras has no {architecture!r}; choose from {', '.join(valid)}")
    module = sys.modules[getattr(keras.applications, architecture).__module__]
    _, side, _, channels = builders.application(architecture, _MEASURING_SIZE, None).output_shape
    return Backbone(
        f"keras:{architecture}",
        partial(builders.keras_application, architecture),
        "keras",
        Preprocessing.like(module.preprocess_input),
        channels,
        licence,
        stride=min(32, _MEASURING_SIZE // side),
    )


def from_model(
    name: str, model: keras.Model, preprocessing: str | Callable, licence: str
) -> Backbone:
    """A backbone that holds a saved copy of `model`, so that no run can change the original."""
    if not re.fullmatch(r"\w[\w-]*", name):
        raise InputError(f"a backbone's name is letters, digits, _ and -, got {name!r}")
    scaling = preprocessing_from(preprocessing)
    size = (getattr(model, "input_shape", None) or (None, None))[1] or _MEASURING_SIZE
    try:
        # Calling it also builds it, if it is not yet built.
        output = keras.tree.flatten(model(np.zeros((1, size, size, 3), np.float32)))[0]
        with tempfile.TemporaryDirectory() as scratch:
            model.save(path := Path(scratch, "backbone.keras"))
            build = partial(_from_saved, path.read_bytes())
        feature_map, pooled = build(keras.Input((size, size, 3)), None)
    except (ValueError, TypeError, NotImplementedError) as error:
        raise InputError(
            f"{name} must take a batch of RGB pictures, and load again once saved, with any "
            f"custom layer under keras.saving.register_keras_serializable ({one_line(error)})"
        ) from error
    return Backbone(
        name,
        build,
        f"user's model {model_digest(model)}",
        scaling,
        pooled.shape[-1],
        licence,
        stride=max(1, size // feature_map.shape[1]),
        ends_in_vector=_is_vector(output),
    )


def _from_saved(saved: bytes, x: KerasTensor, _: Backbone | None) -> builders.BackboneOutputs:
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "backbone.keras")).write_bytes(saved)
        model = keras.saving.load_model(path, compile=False)
    set_precision(model, "float32")
    for layer in model.layers:  # an automatic name may be the same as one of our own layers'
        layer.name = f"own_{layer.name}"
    if isinstance(model, keras.Sequential):
        # Loading calls each layer several times, so a layer's `output` may belong to another graph
        # than the model's.
        model = _chained(model, x.shape[1:])
    try:
        output = model.outputs[0]
    except (AttributeError, ValueError):  # a subclassed model has no graph to flatten
        return _as_outputs(model(x))
    maps = [layer for layer in model.layers if _is_map(layer)]
    if _is_vector(output) and maps:
        # Grad-CAM explains a model that ends in a vector at its last feature map, so that map must
        # feed the vector.
        tail = keras.Function([maps[-1].output], [output])
        feature_map = builders.with_pooling(builders.inline(model, [maps[-1].output], x)[0])[0]
        vector = tail.call([feature_map])[0]
        return feature_map, vector if len(vector.shape) == 2 else layers.Flatten()(vector)
    return _as_outputs(builders.inline(model, [output], x)[0])


def _chained(model: keras.Sequential, shape: tuple) -> keras.Model:
    """The same network as a functional graph of new layers."""
    inputs = x = keras.Input(shape)
    for layer in model.layers:
        copy = type(layer).from_config(layer.get_config())
        x = copy(x)
        copy.set_weights(layer.get_weights())
    return keras.Model(inputs, x)


def _is_map(layer: layers.Layer) -> bool:
    if isinstance(layer, layers.InputLayer | keras.Model) or not hasattr(layer.output, "shape"):
        return False
    return len(layer.output.shape) == 4 and not _is_vector(layer.output)


def _is_vector(x: KerasTensor) -> bool:
    """Whether it has one value a channel, as after global pooling with or without `keepdims`."""
    return all(side == 1 for side in x.shape[1:-1])


def _as_outputs(x: KerasTensor) -> builders.BackboneOutputs:
    """Reshape an output to a feature map.

    Tokens become a grid, without class tokens, and a vector becomes one cell.
    """
    if len(x.shape) == 3:
        side = math.isqrt(x.shape[1])
        x = layers.Reshape((side, side, -1))(x[:, -(side**2) :])
    return builders.with_pooling(layers.Reshape((1, 1, -1))(x) if len(x.shape) == 2 else x)


def model_digest(model: keras.Model) -> str:
    """A digest of the weights and the graph, which ignores the layers' automatic names."""
    numbers: dict[str, int] = {}

    def unnamed(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            kept = (k for k in value if k not in ("shared_object_id", "trainable"))
            return [(k, unnamed(value[k], k)) for k in kept]
        if isinstance(value, list | tuple):
            return [unnamed(item) for item in value]
        if isinstance(value, str) and (key == "name" or value in numbers):
            return numbers.setdefault(value, len(numbers))
        return value

    config = keras.saving.serialize_keras_object(model)
    digest = hashlib.sha256(repr(unnamed([config["class_name"], config["config"]])).encode())
    for values in model.get_weights():
        digest.update(np.ascontiguousarray(values).tobytes())
    return digest.hexdigest()[:16]
