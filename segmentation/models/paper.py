"""The paper's networks. Each takes RGB in 0-255, of any size, and gives logits."""

import re

import keras
from keras import KerasTensor, layers

from fridgesnap_ml.core.backbones.attach import attach, preprocess
from fridgesnap_ml.core.backbones.registry import get_backbone
from fridgesnap_ml.core.backbones.spec import PREPROCESSING
from segmentation.config import RESNET
from segmentation.models.encoders import stages_of
from segmentation.models.layers import FitTo, ResizeTo

_ENCODER = re.compile(r"(shortcut\.)?(encoder\d|bottleneck)")
_DEEP_ENCODER = re.compile(r"(shortcut\.)?(encoder3|bottleneck)")
_DEEP_STRIDE = 16  # in ResNet34, that is layer3 and layer4


def simple_fcn(pixels: KerasTensor, classes: int) -> KerasTensor:
    x = preprocess(pixels, PREPROCESSING["unit"])
    x = layers.Conv2D(64, 3, padding="same", activation="relu", name="conv1")(x)
    x = layers.Conv2D(128, 3, padding="same", activation="relu", name="conv2")(x)
    return layers.Conv2D(classes, 1, name="logits")(x)


def unet(
    pixels: KerasTensor, classes: int, skips: bool = True, residual: bool = False
) -> KerasTensor:
    x, encoded = preprocess(pixels, PREPROCESSING["unit"]), []
    for level, filters in enumerate((64, 128, 256), start=1):
        encoded.append(_block(x, filters, f"encoder{level}", residual))
        x = layers.MaxPooling2D(padding="same")(encoded[-1])
    x = _block(x, 512, "bottleneck", residual)
    for level, skip in reversed(list(enumerate(encoded, start=1))):
        filters = skip.shape[-1]
        x = FitTo()([layers.Conv2DTranspose(filters, 2, 2, name=f"up{level}")(x), skip])
        x = layers.Concatenate()([x, skip]) if skips else x
        x = _block(x, filters, f"decoder{level}", residual)
    return layers.Conv2D(classes, 1, name="logits")(x)


def multilabel(pixels: KerasTensor, classes: int, backbone: str = RESNET) -> KerasTensor:
    """One logit for each food. Background is in every photo, and has none."""
    return layers.Dense(classes - 1, name="logits")(attach(pixels, get_backbone(backbone)).pooled)


def encoder_unet(pixels: KerasTensor, classes: int, backbone: str = RESNET) -> KerasTensor:
    """A U-Net's decoder on a pretrained encoder. With ResNet34, it is the paper's."""
    x = attach(pixels, get_backbone(backbone)).feature_map
    skips = {stride: stage.output for stride, stage in stages_of(pixels, x).items()} | {1: pixels}
    for stride in sorted(skips, reverse=True)[1:]:
        skip = skips[stride]
        if backbone == RESNET:
            x = FitTo()([layers.UpSampling2D()(x), skip])
        else:
            x = ResizeTo()([x, skip])
        x = x if skip is pixels else layers.Concatenate()([x, skip])
        x = _block(x, 16 * stride, f"decoder{stride.bit_length()}")
    return layers.Conv2D(classes, 1, name="logits")(x)


def _block(x: KerasTensor, filters: int, name: str, residual: bool = False) -> KerasTensor:
    def normalised(y: KerasTensor, number: int) -> KerasTensor:
        conv = layers.Conv2D(
            filters, 3, padding="same", use_bias=False, name=f"{name}.conv{number}"
        )
        return layers.BatchNormalization(momentum=0.9, name=f"{name}.bn{number}")(conv(y))

    y = normalised(layers.ReLU()(normalised(x, 1)), 2)
    if residual:
        # This kernel starts at zero, so adding the layer does not change the trained network's
        # output.
        shortcut = layers.Conv2D(
            filters, 1, use_bias=False, kernel_initializer="zeros", name=f"shortcut.{name}"
        )
        y = layers.Add()([y, shortcut(x)])
    return layers.ReLU(name=name)(y)


def freeze(model: keras.Model, frozen: str) -> None:
    """Freeze `"nothing"`, the `"encoder"` or its `"shallow"` layers.

    Unfreezing the deep layers leaves their BatchNorm statistics as they are.
    """
    encoder = {layer.name for layer in model.layers if _ENCODER.match(layer.name)}
    deep = set(filter(_DEEP_ENCODER.match, encoder))
    last_map = next((layer for layer in model.layers if layer.name.endswith(".features")), None)
    if last_map is not None and frozen != "nothing":  # a pretrained encoder
        for stride, stage in stages_of(model.input, last_map.output).items():
            encoder.update(stage.layer_names)
            if stride >= _DEEP_STRIDE:
                deep.update(stage.layer_names)
    for layer in model.layers:
        is_deep = layer.name in deep and not isinstance(layer, layers.BatchNormalization)
        thawed = frozen == "nothing" or (frozen == "shallow" and is_deep)
        layer.trainable = thawed or layer.name not in encoder
