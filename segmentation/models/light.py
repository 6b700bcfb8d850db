"""Our default: frozen DINOv2 tokens say what is there, and a small CNN finds its edges."""

import keras
from keras import KerasTensor, layers

from fridgesnap_ml.core.backbones.attach import attach, preprocess
from fridgesnap_ml.core.backbones.registry import DINO_BLOCKS
from fridgesnap_ml.core.backbones.spec import PREPROCESSING
from fridgesnap_ml.core.serving.engines import FEATURES

PATCH = 14
CELLS = 4  # logits along each side of a patch


def decoder(tokens: KerasTensor, pixels: KerasTensor, classes: int) -> KerasTensor:
    """Logits on a grid of `CELLS` to a patch."""
    side, pixels = tokens.shape[1], preprocess(pixels, PREPROCESSING["imagenet"])
    meaning = _conv(layers.Dropout(0.15)(tokens), 128, 1, "meaning")
    nearby = layers.DepthwiseConv2D(5, padding="same", name="context.spread")(meaning)
    # Add the whole picture's context, which helps to tell similar dishes apart.
    overall = layers.GlobalAveragePooling2D(keepdims=True)(meaning)
    context = nearby + layers.Conv2D(128, 1, name="context.overall")(overall)
    meaning = layers.Add(name="decoder")([meaning, _conv(context, 128, 1, "context")])
    meaning = layers.SpatialDropout2D(0.1)(meaning)

    middle = [_conv(pixels, 32, 7, "middle", 7), _up(_conv(meaning, 48, 1, "bridge"), 2)]
    middle = _conv(layers.Concatenate()(middle), 48, 3, "merge")
    coarse = _up(layers.Conv2D(classes, 1, name="coarse")(meaning), 2)
    coarse = layers.Add()([coarse, layers.Conv2D(classes, 1, name="refined")(middle)])

    fine = _conv(layers.Resizing(2 * CELLS * side, 2 * CELLS * side)(pixels), 24, 4, "fine", 2)
    guide = _up(layers.Conv2D(24, 1, name="guide")(middle), 2)
    detail = _conv(layers.ReLU()(layers.Add()([fine, guide])), 24, 3, "detail")
    return layers.Add()([_up(coarse, 2), layers.Conv2D(classes, 1, name="correction")(detail)])


def window_side(side: int) -> int:
    """The side, in tokens, of the windows that training cuts from a grid of `side` tokens."""
    return -(-2 * side // 3)


def trained_part(classes: int, size: int, training: bool) -> keras.Model:
    """The decoder on a window of cached tokens for training, or on all of them for validation."""
    return decoder_model(window_side(size // PATCH) if training else size // PATCH, classes)


def decoder_model(side: int, classes: int) -> keras.Model:
    """The part that is trained, on `side` by `side` cached tokens and the pixels under them."""
    tokens = keras.Input((side, side, DINO_BLOCKS.channels))
    pixels = keras.Input((side * PATCH, side * PATCH, 3))
    return keras.Model((tokens, pixels), decoder(tokens, pixels, classes))


def whole(pixels: KerasTensor, classes: int) -> KerasTensor:
    tokens = layers.Identity(name=FEATURES)(attach(pixels, DINO_BLOCKS).feature_map)
    logits = decoder(tokens, pixels, classes)
    return layers.Resizing(*pixels.shape[1:3], name="logits")(logits)


def _conv(x: KerasTensor, filters: int, kernel: int, name: str, stride: int = 1) -> KerasTensor:
    x = layers.Conv2D(filters, kernel, stride, "same", use_bias=False, name=f"{name}.conv")(x)
    return layers.ReLU()(layers.BatchNormalization(momentum=0.9, name=f"{name}.bn")(x))


def _up(x: KerasTensor, factor: int) -> KerasTensor:
    return layers.UpSampling2D(factor, interpolation="bilinear")(x)
