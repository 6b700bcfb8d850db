"""A backbone as part of a flat Keras graph that starts from RGB in 0-255."""

from dataclasses import dataclass

import keras
import numpy as np
from keras import KerasTensor, layers

from data_tools.support.errors import InputError, one_line
from fridgesnap_ml.core.backbones.spec import Backbone, Preprocessing


@dataclass(frozen=True)
class Attached:
    """A frozen backbone's last feature map, its summary vector, and its layers in order."""

    feature_map: KerasTensor
    pooled: KerasTensor
    layers: list[layers.Layer]


def preprocess(pixels: KerasTensor, how: Preprocessing) -> KerasTensor:
    mean, deviation = np.array(how.mean), np.array(how.deviation)
    pixels = keras.ops.flip(pixels, axis=-1) if how.bgr else pixels
    return layers.Rescaling((1 / deviation).tolist(), (-mean / deviation).tolist())(pixels)


def attach(pixels: KerasTensor, backbone: Backbone, scaling: str = "native") -> Attached:
    """Run a frozen, pretrained backbone on `pixels`. Its layers are named `<backbone>.<layer>`."""
    size = pixels.shape[1]
    if size is not None:
        backbone.require_size(size)
    try:
        feature_map, pooled = backbone.build(preprocess(pixels, backbone.scaled(scaling)), backbone)
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        if size is None:
            raise InputError(
                f"{backbone.name} needs photos of one fixed size; choose a convolutional backbone"
            ) from error
        raise InputError(f"{backbone.name} cannot take {size} px: {one_line(error)}") from error
    own = keras.Model(pixels, pooled).layers[1:]
    for layer in own:
        layer.trainable = False
        is_map = layer.output is feature_map
        layer.name = backbone.map_layer if is_map else f"{backbone.slug}.{layer.name}"
    return Attached(feature_map, pooled, own)
