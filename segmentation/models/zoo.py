"""The networks by name, and what can be read from one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import keras
import pandas as pd
from keras import layers

from fridgesnap_ml.core.backbones.spec import Backbone
from segmentation.config import DINO, RESNET
from segmentation.models import feeds, light, objectives, paper


@dataclass(frozen=True)
class Network:
    """A graph from pixels to logits, with all that training needs to know of it.

    `trained_part` builds what is trained, where the features of the backbone `cached` come from the
    cache. It takes the class count, the size, and whether it is for training or validation.
    """

    graph: Callable[[keras.KerasTensor, int], keras.KerasTensor]
    cam_layer: str
    backbones: tuple[str, ...] = ()
    feed: Callable[..., feeds.Feed] = feeds.MaskFeed
    objective: objectives.Objective = objectives.PIXELS
    weight_decay: float | None = None
    trained_part: Callable[[int, int, bool], keras.Model] | None = None
    cached: Backbone | None = None
    quantize: str = "none"  # what `export` does unless told otherwise


NETWORKS = {
    "fcn": Network(paper.simple_fcn, "conv2"),
    "unet": Network(paper.unet, "decoder3"),
    "unet-no-skips": Network(partial(paper.unet, skips=False), "decoder3"),
    "unet-residual": Network(partial(paper.unet, residual=True), "decoder3"),
    "multilabel": Network(
        paper.multilabel, f"{RESNET}.features", (RESNET,), feeds.PresenceFeed, objectives.PRESENCE
    ),
    "resnet34-unet": Network(paper.resnet_unet, "decoder4", (RESNET,)),
    "light": Network(
        light.whole,
        "decoder",
        (DINO,),
        feeds.TokenFeed,
        objectives.PIXELS_WITH_DICE,
        0.05,
        light.trained_part,
        light.TOKENS,
        "int8",
    ),
}


def build(network: str, classes: int, size: int | None = None) -> keras.Model:
    """A network with pretrained weights in its backbone.

    Args:
        network: A key of `NETWORKS`.
        classes: How many, background included.
        size: The side of its input. Without it, the network takes any size.

    >>> build("fcn", 104).count_params()
    89064
    """
    pixels = keras.Input((size, size, 3), name="pixels")
    return keras.Model(pixels, NETWORKS[network].graph(pixels, classes))


def copy_matching(source: keras.Model, target: keras.Model, skip: str = "") -> None:
    """Copy the weights of each layer to the layer of the same name, where there is one."""
    trained = {layer.name: layer for layer in source.layers if layer.weights and layer.name != skip}
    for layer in target.layers:
        if layer.name in trained:
            layer.set_weights(trained[layer.name].get_weights())


def layer_table(model: keras.Model) -> pd.DataFrame:
    """The paper's Tables 1-3, for a model built with a size. `macs` are for one image."""
    rows = []
    for layer in model.layers:
        macs = 0
        if isinstance(layer, layers.Conv2D | layers.Conv2DTranspose | layers.Dense):
            slid_over = layer.input if isinstance(layer, layers.Conv2DTranspose) else layer.output
            macs = math.prod(layer.kernel.shape) * math.prod(slid_over.shape[1:-1])
        shape = " x ".join(map(str, layer.output.shape[1:]))
        rows.append((layer.name, type(layer).__name__, shape, layer.count_params(), macs))
    return pd.DataFrame(rows, columns=["layer", "type", "output", "parameters", "macs"])
