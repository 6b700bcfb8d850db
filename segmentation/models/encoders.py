"""The stages of any convolutional backbone, from which a U-Net takes its skip connections."""

import math
from dataclasses import dataclass

import keras
from keras import KerasTensor, layers

from data_tools.support.errors import InputError
from fridgesnap_ml.core.backbones.cut import nodes_of

_MEASURING_SIZE = 256


@dataclass(frozen=True)
class Stage:
    """The layers that work at one resolution, and the last map that they give."""

    output: KerasTensor
    layer_names: list[str]


def stages_of(pixels: KerasTensor, feature_map: KerasTensor) -> dict[int, Stage]:
    """An encoder's stages by their stride, such as 2, 4, 8, 16 and 32."""
    nodes = nodes_of(keras.Model(pixels, feature_map))
    side = pixels.shape[1] or _MEASURING_SIZE
    every_map = keras.Function([pixels], [node.outputs[0] for node in nodes])
    shapes = every_map.compute_output_shape([(1, side, side, 3)])
    stages: dict[int, Stage] = {}
    stride = 1
    names: list[str] = []
    for node, shape in zip(nodes, shapes, strict=True):
        is_map = len(shape) == 4 and shape[1] > 1  # squeeze-and-excitation works on one cell
        own = 2 ** round(math.log2(side / shape[1])) if is_map else stride
        if own > stride:
            stride, names = own, []
        names.append(node.operation.name)
        if is_map and own == stride and not isinstance(node.operation, layers.ZeroPadding2D):
            stages[stride] = Stage(node.outputs[0], names)
    if len(stages) < 3:
        raise InputError(
            "a U-Net's encoder must be convolutional, with maps at several resolutions"
        )
    return stages
