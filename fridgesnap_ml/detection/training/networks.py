"""The two detectors' networks, from cached features to a grid of cells."""

from dataclasses import dataclass

import keras
from keras import KerasTensor, layers, ops

from fridgesnap_ml.core.backbones.attach import attach
from fridgesnap_ml.core.backbones.registry import DINO_LATE_BLOCKS, get_backbone
from fridgesnap_ml.core.serving.engines import FEATURES
from fridgesnap_ml.detection.training.loss import cell_centres

MEANING = "meaning"  # the layer from which classes are read, and which Grad-CAM explains
_MEANING_WIDTH, _SHAPE_WIDTH = 192, 64
_FIRST_CENTRE_LOGIT = -3.0  # few cells are centres
_LARGEST_LOG_REACH = 4.0


@dataclass(frozen=True)
class Network:
    """A graph's tensors.

    Attributes:
        features: The maps that are cached, in their order there.
        cells: Each cell's box, its logit of being a centre, and its classes' logits.
        embeddings: A frozen map, by which a food is told from a strange object.
    """

    features: list[KerasTensor]
    cells: KerasTensor
    embeddings: KerasTensor


def on_tokens(pixels: KerasTensor, classes: int) -> Network:
    """A head on frozen DINOv2 tokens. A small U-Net lets a cell see the edges of a large food."""
    tokens = layers.Identity(name=FEATURES)(attach(pixels, DINO_LATE_BLOCKS).feature_map)
    meaning = _conv(layers.SpatialDropout2D(0.15)(tokens), _MEANING_WIDTH, name=MEANING)
    fine = _shaped(_conv(meaning, _SHAPE_WIDTH))
    middle = _shaped(_conv(fine, _SHAPE_WIDTH, 3, 2))
    coarse = _shaped(_shaped(_conv(middle, _SHAPE_WIDTH, 3, 2)))
    shape = _shaped(fine + _enlarged(_shaped(middle + _enlarged(coarse, middle)), fine))
    return Network([tokens], _cells(meaning, shape, classes), tokens)


def on_mobilenet(pixels: KerasTensor, classes: int) -> Network:
    """A head on frozen MobileNetV3, whose maps at strides 8, 16 and 32 are joined at 16.

    Fine-tuning it gained nothing on one fridge, and forgot what tells varied foods apart.
    """
    backbone = get_backbone("mobilenetv3_ra")
    base = keras.Model(pixels, attach(pixels, backbone).feature_map)
    widening = ("3.0.conv_pw", "5.0.conv_pw", "6.0.conv")  # the layers that read the cached maps
    pyramid = [base.get_layer(f"{backbone.slug}.blocks.{name}").input for name in widening]
    middle = ops.hard_silu(base.get_layer(f"{backbone.slug}.blocks.5.0.bn1").output)
    late = _projected(layers.SpatialDropout2D(0.1)(base.output), _MEANING_WIDTH)
    parts = [
        _projected(pyramid[0], _MEANING_WIDTH, 2, 2),
        _projected(layers.SpatialDropout2D(0.1)(middle), _MEANING_WIDTH),
        _enlarged(late, middle),
    ]
    meaning = layers.ReLU(name=MEANING)(layers.Add()(parts))
    coarse = _shaped(_shaped(_conv(layers.ReLU()(late), _SHAPE_WIDTH)))
    shape = _shaped(_shaped(_conv(meaning, _SHAPE_WIDTH) + _enlarged(coarse, meaning)))
    return Network(pyramid, _cells(meaning, shape, classes), base.output)


def _cells(meaning: KerasTensor, shape: KerasTensor, classes: int) -> KerasTensor:
    side = shape.shape[1]
    names = layers.Conv2D(classes, 1)(layers.SpatialDropout2D(0.1)(meaning))
    geometry = layers.Conv2D(5, 3, padding="same", kernel_initializer="zeros")(shape)
    # A box reaches from its cell to each of its sides, at first by two cells.
    reach = ops.exp(ops.minimum(geometry[..., :4], _LARGEST_LOG_REACH)) * (2 / side)
    boxes = [-reach[..., :2] + cell_centres(side), reach[..., 2:] + cell_centres(side)]
    return layers.Concatenate()([*boxes, geometry[..., 4:] + _FIRST_CENTRE_LOGIT, names])


def _projected(x: KerasTensor, filters: int, kernel: int = 1, stride: int = 1) -> KerasTensor:
    x = layers.Conv2D(filters, kernel, stride, "same", use_bias=False)(x)
    return layers.BatchNormalization(momentum=0.9)(x)


def _conv(
    x: KerasTensor, filters: int, kernel: int = 1, stride: int = 1, name: str | None = None
) -> KerasTensor:
    return layers.ReLU(name=name)(_projected(x, filters, kernel, stride))


def _shaped(x: KerasTensor) -> KerasTensor:
    return _conv(x, _SHAPE_WIDTH, 3)


def _enlarged(x: KerasTensor, like: KerasTensor) -> KerasTensor:
    return layers.Resizing(*like.shape[1:3])(x)
