"""Backbones and a trained head as one flat graph, from RGB in 0-255 to probabilities."""

from collections.abc import Sequence

import keras
import numpy as np
from keras import layers

from data_tools.datasets.manifest import Manifest
from data_tools.datasets.training_photos import TrainingPhotos
from fridgesnap_ml.classification.config.ours import Probe
from fridgesnap_ml.classification.config.paper import Trial
from fridgesnap_ml.classification.heads.dense import add_head
from fridgesnap_ml.classification.heads.known import Gate, dense
from fridgesnap_ml.classification.heads.linear import Linear
from fridgesnap_ml.classification.probes.pooled import unit_parts_layers
from fridgesnap_ml.classification.serving.classifier import Classifier
from fridgesnap_ml.core.backbones.attach import attach
from fridgesnap_ml.core.backbones.registry import describe_weights, get_backbone
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.record import Record
from fridgesnap_ml.core.serving.card import Card, save_model
from fridgesnap_ml.core.serving.engines import ANSWER, FEATURES, engine_after_training


def paper_model(trial: Trial, weights: list[np.ndarray], gate: Gate | None = None) -> keras.Model:
    """The paper's model. A `gate` reads the mean of its feature map."""
    pixels = keras.Input((trial.size, trial.size, 3), name="pixels")
    backbone = get_backbone(trial.backbone)
    base = attach(pixels, backbone, trial.scaling)
    if backbone.ends_in_vector:
        features = mean = base.pooled
    else:
        features, mean = base.feature_map, layers.GlobalAveragePooling2D()(base.feature_map)
    logits = add_head(features, trial, weights)
    return with_answer(pixels, logits, gate and gate.layers(layers.UnitNormalization()(mean)))


def attach_probe(recipe: Probe) -> tuple[keras.KerasTensor, keras.KerasTensor]:
    """The input of a recipe's backbones, and their features at unit length."""
    pixels = keras.Input((recipe.size, recipe.size, 3), name="pixels")
    backbones = [get_backbone(name) for name in recipe.backbones]
    pooled = [attach(pixels, backbone).pooled for backbone in backbones]
    pooled[0] = layers.Identity(name=FEATURES)(pooled[0])
    return pixels, unit_parts_layers(pooled, backbones)


def probe_model(
    pixels: keras.KerasTensor, features: keras.KerasTensor, head: Linear, gate: Gate
) -> keras.Model:
    return with_answer(pixels, dense(features, head, "logits"), gate.layers(features))


def with_answer(
    pixels: keras.KerasTensor, logits: keras.KerasTensor, known: keras.KerasTensor | None
) -> keras.Model:
    """The one output is the probabilities. It passes through the layer that adds `known`."""
    probabilities = layers.Softmax(name="probabilities")(logits)
    if known is None:
        return keras.Model(pixels, probabilities)
    known = layers.Activation("sigmoid", name="known")(known)
    return keras.Model(pixels, layers.Concatenate(name=ANSWER)([probabilities, known])[:, :-1])


def save_classifier(
    run: Run,
    manifest: Manifest,
    model: keras.Model,
    backbones: Sequence[str],
    record: Record,
    quantize: str = "none",
    trunk: str = "",
) -> Classifier:
    teachers = describe_weights(filter(None, [record.settings.get("teacher")]))
    teacher = {f"teacher {name}": terms for name, terms in teachers.items()}
    card = Card(
        kind="classifier",
        classes=run.data.classes,
        size=model.input_shape[1],
        cam_layers=[get_backbone(name).map_layer for name in backbones],
        data=run.data.title,
        scores={
            name: value
            for name, value in record.results.items()
            if name.startswith(("val_", "test_", "leaked_", "known_"))
        },
        weights=describe_weights(backbones) | teacher,
        quantize=quantize,
        trunk=trunk,
        learnt=TrainingPhotos.of(
            photo for photo in (*manifest.photos, *manifest.unlabelled) if photo.split != "test"
        ),
    )
    save_model(run.model_path, model, card)
    return Classifier(card, engine_after_training(run.model_path, card, model))
