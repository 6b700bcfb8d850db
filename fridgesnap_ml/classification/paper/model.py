"""The paper's model as one flat Keras graph, from RGB in 0-255 to probabilities."""

import keras
import numpy as np
from keras import layers

from fridgesnap_ml.classification.linear.model import with_answer
from fridgesnap_ml.classification.linear.open_set import OpenSetScore
from fridgesnap_ml.classification.paper.config import Trial
from fridgesnap_ml.classification.paper.keras_head import add_head
from fridgesnap_ml.core.backbones.attach import attach
from fridgesnap_ml.core.backbones.registry import get_backbone


def paper_model(
    trial: Trial, weights: list[np.ndarray], open_set: OpenSetScore | None = None
) -> keras.Model:
    """The paper's model. An `open_set` score reads the mean of its feature map."""
    pixels = keras.Input((trial.size, trial.size, 3), name="pixels")
    backbone = get_backbone(trial.backbone)
    base = attach(pixels, backbone, trial.scaling)
    if backbone.ends_in_vector:
        features = mean = base.pooled
    else:
        features, mean = base.feature_map, layers.GlobalAveragePooling2D()(base.feature_map)
    logits = add_head(features, trial, weights)
    return with_answer(
        pixels, logits, open_set and open_set.layers(layers.UnitNormalization()(mean))
    )
