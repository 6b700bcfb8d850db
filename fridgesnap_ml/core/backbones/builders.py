"""Each family's `Builder`. They import Keras only when called, so the registry loads at once."""

import contextlib
import sys
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

from data_tools.support.errors import InputError, download_failures, one_line
from data_tools.support.host import unless_shared
from fridgesnap_ml.core.backbones.spec import Backbone, TextTower

if TYPE_CHECKING:
    import keras
    from keras import KerasTensor

BackboneOutputs = tuple["KerasTensor", "KerasTensor"]


def keras_application(architecture: str, x: "KerasTensor", backbone: Backbone) -> BackboneOutputs:
    """A model of `keras.applications`, with Keras's own weights or with timm's."""
    from fridgesnap_ml.core.backbones import weights

    checkpoint = weights.download(backbone) if "@" in backbone.weights else None
    if backbone.weights == "keras":
        advice = (
            f"the weights of {backbone.name} could not be downloaded whole; try again, put the "
            "file in ~/.keras/models, or choose a backbone such as densenet121_tv"
        )
        with download_failures(advice):
            model = application(architecture, x.shape[1], "imagenet")
    else:
        model = application(architecture, x.shape[1], None)
    if checkpoint:
        weights.copy_convnet(model.layers, checkpoint, architecture)
    return with_pooling(inline(model, model.outputs, x)[0])


def application(architecture: str, size: int | None, weights: str | None) -> "keras.Model":
    import keras

    with warnings.catch_warnings(), unless_shared(contextlib.redirect_stdout(sys.stderr)):
        warnings.filterwarnings("ignore", "`input_shape` is undefined")  # MobileNet fits any size
        build = getattr(keras.applications, architecture)
        try:
            return build(include_top=False, weights=weights, input_shape=(size, size, 3))
        except ValueError as error:
            if "Input size must be" not in str(error):
                raise
            raise InputError(f"{architecture}: {one_line(error)}") from error


def timm_convnet(architecture: str, x: "KerasTensor", backbone: Backbone) -> BackboneOutputs:
    """One of our ports of timm's networks, whose layers have timm's names."""
    import keras

    from fridgesnap_ml.core.backbones import inception, mobile, resnet, weights

    graphs = {
        "resnet34": resnet.resnet34,
        "resnet50": resnet.resnet50,
        "inception_v3": inception.inception_v3,
        "mobilenet_v3": mobile.mobilenet_v3,
        "mobilenet_v3_pyramid": mobile.mobilenet_v3_pyramid,
        "efficientnet_b0": mobile.efficientnet_b0,
    }
    checkpoint = weights.download(backbone)
    graph = keras.Model(keras.utils.get_source_inputs(x), graphs[architecture](x))
    weights.copy_convnet(graph.layers, checkpoint, architecture)
    return with_pooling(graph.outputs[0])


def dinov2(x: "KerasTensor", backbone: Backbone, earlier: Sequence[int] = ()) -> BackboneOutputs:
    from fridgesnap_ml.core.backbones import transformers, weights

    return transformers.dinov2(x, weights.download(backbone), earlier)


def siglip(x: "KerasTensor", backbone: Backbone) -> BackboneOutputs:
    from fridgesnap_ml.core.backbones import transformers, weights

    return transformers.siglip(x, weights.download(backbone))


def siglip_patches(x: "KerasTensor", backbone: Backbone) -> BackboneOutputs:
    from fridgesnap_ml.core.backbones import transformers, weights

    return with_pooling(transformers.siglip_patches(x, weights.download(backbone)))


def owlvit(x: "KerasTensor", backbone: Backbone) -> BackboneOutputs:
    from fridgesnap_ml.core.backbones import owlvit, weights

    return with_pooling(owlvit.owlvit(x, weights.download(backbone)))


def text_tower(tower: str, backbone: Backbone) -> TextTower:
    from fridgesnap_ml.core.backbones import text

    return getattr(text, tower)(backbone)


def with_pooling(feature_map: "KerasTensor") -> BackboneOutputs:
    """A convolutional network's outputs: its last map, in a layer of its own, and its mean."""
    from keras import layers

    feature_map = layers.Activation("linear")(feature_map)
    return feature_map, layers.GlobalAveragePooling2D()(feature_map)


def inline(model: "keras.Model", outputs: list["KerasTensor"], x: "KerasTensor") -> list:
    """Call a model's layers one by one on `x`, so that they join the graph without nesting."""
    import keras

    return keras.Function(model.inputs, outputs).call([x])
