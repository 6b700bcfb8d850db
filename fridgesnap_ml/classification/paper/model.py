"""The paper's model as one flat Keras graph, from RGB in 0-255 to probabilities."""

import keras
import numpy as np
from keras import KerasTensor, layers

from fridgesnap_ml.classification.linear.open_set import OpenSetScore
from fridgesnap_ml.classification.paper.config import Trial
from fridgesnap_ml.classification.paper.keras_head import add_head, head_weight_count, pool
from fridgesnap_ml.core.backbones.attach import attach
from fridgesnap_ml.core.backbones.cut import last_frozen
from fridgesnap_ml.core.backbones.registry import get_backbone
from fridgesnap_ml.core.serving.engines import with_answer


def paper_graph(
    trial: Trial, head: list[np.ndarray]
) -> tuple[KerasTensor, KerasTensor, KerasTensor]:
    """The pixels, the logits, and the mean of the feature map, with this head on the backbone."""
    pixels = keras.Input((trial.size, trial.size, 3), name="pixels")
    backbone = get_backbone(trial.backbone)
    base = attach(pixels, backbone, trial.scaling)
    if backbone.ends_in_vector:
        features = mean = base.pooled
    else:
        features, mean = base.feature_map, layers.GlobalAveragePooling2D()(base.feature_map)
    return pixels, add_head(pool(features, trial.pooling), trial, head), mean


def paper_model(
    trial: Trial, weights: list[np.ndarray], open_set: OpenSetScore | None = None
) -> keras.Model:
    """The paper's model, from `Fitted.weights`. An `open_set` score reads the mean feature."""
    count = head_weight_count(trial)
    pixels, logits, mean = paper_graph(trial, weights[:count])
    if tuned := weights[count:]:
        keras.Model(last_frozen(keras.Model(pixels, mean), mean), mean).set_weights(tuned)
    return with_answer(
        pixels, logits, open_set and open_set.layers(layers.UnitNormalization()(mean))
    )
