"""Backbones and a linear head as one flat Keras graph, from RGB in 0-255 to probabilities."""

import keras
from keras import layers

from fridgesnap_ml.classification.linear.config import Probe
from fridgesnap_ml.classification.linear.lda import Linear
from fridgesnap_ml.classification.linear.open_set import OpenSetScore, dense
from fridgesnap_ml.classification.linear.pooled import unit_parts_layers
from fridgesnap_ml.core.backbones.attach import attach
from fridgesnap_ml.core.backbones.registry import get_backbone
from fridgesnap_ml.core.serving.engines import FEATURES, with_answer


def attach_probe(recipe: Probe) -> tuple[keras.KerasTensor, keras.KerasTensor]:
    """The input of a recipe's backbones, and their features at unit length."""
    pixels = keras.Input((recipe.size, recipe.size, 3), name="pixels")
    backbones = [get_backbone(name) for name in recipe.backbones]
    pooled = [attach(pixels, backbone).pooled for backbone in backbones]
    pooled[0] = layers.Identity(name=FEATURES)(pooled[0])
    return pixels, unit_parts_layers(pooled, backbones)


def probe_model(
    pixels: keras.KerasTensor, features: keras.KerasTensor, head: Linear, open_set: OpenSetScore
) -> keras.Model:
    return with_answer(pixels, dense(features, head, "logits"), open_set.layers(features))
