"""The networks by name, and what can be read from one."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import keras
import pandas as pd
from keras import layers

from data_tools.support.errors import InputError
from fridgesnap_ml.core.backbones.registry import DINO_BLOCKS, get_backbone
from fridgesnap_ml.core.backbones.spec import Backbone
from fridgesnap_ml.core.training.own_network import Builder, build_own
from segmentation.config import DINO, RESNET, ModelConfig
from segmentation.models import feeds, light, objectives, paper


@dataclass(frozen=True)
class Network:
    """A graph from pixels to logits, with all that training needs to know of it.

    `trained_part` builds what is trained, where the features of the backbone `cached` come from the
    cache. It takes the class count, the size, and whether it is for training or validation.
    """

    graph: Callable[..., keras.KerasTensor]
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
    "resnet34-unet": Network(paper.encoder_unet, "decoder4", (RESNET,)),
    "light": Network(
        light.whole,
        "decoder",
        (DINO,),
        feeds.TokenFeed,
        objectives.PIXELS_WITH_DICE,
        0.05,
        light.trained_part,
        DINO_BLOCKS,
        "int8",
    ),
}


def network_of(recipe: ModelConfig) -> Network:
    """A recipe's network, with the user's own graph or encoder if it has one."""
    if recipe.build:
        return Network(partial(_own_graph, recipe.build, recipe.size), "")
    network = NETWORKS[recipe.network]
    if not recipe.backbone:
        return network
    is_unet = network.objective.kind == "segmenter"
    return replace(
        network,
        graph=partial(network.graph, backbone=recipe.backbone),
        cam_layer="decoder3" if is_unet else get_backbone(recipe.backbone).map_layer,
        backbones=(recipe.backbone,),
    )


def _own_graph(
    own: Builder, size: int, pixels: keras.KerasTensor, classes: int
) -> keras.KerasTensor:
    model = build_own(own, classes, size)
    if len(model.output_shape) != 4:
        raise InputError("a segmenter must give a map, with a channel for each class")
    return layers.Resizing(size, size)(model(pixels))


def build(network: str | Network, classes: int, size: int | None = None) -> keras.Model:
    """A network with pretrained weights in its backbone.

    Args:
        network: A key of `NETWORKS`, or a `Network`.
        classes: How many, background included.
        size: The side of its input. Without it, the network takes any size.

    >>> build("fcn", 104).count_params()
    89064
    """
    pixels = keras.Input((size, size, 3), name="pixels")
    graph = (NETWORKS[network] if isinstance(network, str) else network).graph
    return keras.Model(pixels, graph(pixels, classes))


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
