"""Fine-tuning a small backbone's last blocks, with the `best` recipe as its teacher.

The student learns the teacher's answer and its image embedding, on whole photos and on fixed crops.
The frozen blocks and the teacher each see a view only once, since both go through the cache.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import keras
import numpy as np
from keras import KerasTensor, layers, ops
from scipy.special import softmax

from data_tools.datasets.manifest import Manifest
from data_tools.formats.listing import Photo
from data_tools.images.views import View
from data_tools.support.console import say
from fridgesnap_ml.classification.feed import Feed
from fridgesnap_ml.classification.linear.config import BEST, Distillation, Probe
from fridgesnap_ml.classification.linear.pooled import unit_parts_layers
from fridgesnap_ml.classification.linear.probe import (
    Descriptions,
    FittedProbe,
    class_names,
    fit_linear,
    fit_probe_on_tuned,
    probe_features,
)
from fridgesnap_ml.core.backbones.attach import attach
from fridgesnap_ml.core.backbones.cut import frozen_part, is_transformer, last_frozen
from fridgesnap_ml.core.backbones.registry import get_backbone
from fridgesnap_ml.core.features.extract import cached_features
from fridgesnap_ml.core.features.store import FeatureSpec
from fridgesnap_ml.core.runs.record import History
from fridgesnap_ml.core.runtime.hardware import keep_freed_memory
from fridgesnap_ml.core.training.loop import Batch
from fridgesnap_ml.core.training.schedules import scheduled, warm_cosine
from fridgesnap_ml.core.training.tracking import Tracking

# Transformers need a lower learning rate than convolutional networks, or they forget their
# pretraining.
_LEARNING_RATES = {"convolutional": 2e-3, "transformer": 1e-4}
_EMBEDDING_WEIGHT = 4.0
# The fewest photos in an epoch. A smaller set is repeated, with each view shown at most four times.
_SHORTEST_EPOCH = 1600


@dataclass(frozen=True)
class Student:
    """`graph` is its input and its features, and `features` are those of every labelled photo."""

    graph: tuple[KerasTensor, KerasTensor]
    features: np.ndarray
    probe: FittedProbe
    history: History
    frozen_accuracy: float = 0.0
    is_tuned: bool = False


def distil(
    recipe: Probe,
    tuning: Distillation,
    manifest: Manifest,
    descriptions: Descriptions,
    folder: Path,
    seed: int,
    tracking: Tracking,
) -> Student:
    """Train on the training and unlabelled photos, and keep the result if validation prefers it."""
    train, classes = manifest.indices("train"), len(manifest.classes)
    photos = [*(manifest.photos[at] for at in train), *manifest.unlabelled]
    goals = _teacher_outputs(manifest, photos, descriptions, tuning.views)

    backbones = [get_backbone(name) for name in recipe.backbones]
    specs = [FeatureSpec(frozen_part(backbone), recipe.size) for backbone in backbones]
    views = [[cached_features(s, photos, View(n)) for s in specs] for n in range(tuning.views)]
    whole = [cached_features(spec, manifest.photos) for spec in specs]

    keep_freed_memory()
    random.seed(seed)  # Keras draws each new layer's seed from this generator
    pixels = keras.Input((recipe.size, recipe.size, 3), name="pixels")
    pooled = [attach(pixels, backbone).pooled for backbone in backbones]
    cuts = [last_frozen(keras.Model(pixels, each), each) for each in pooled]
    features = unit_parts_layers(pooled, backbones)
    standard = layers.BatchNormalization(momentum=0.9, epsilon=1e-7)(features)
    guessed = layers.Dense(goals.shape[-1], kernel_initializer="zeros")(
        layers.Dropout(0.1)(standard)
    )
    student, embedder = keras.Model(cuts, guessed), keras.Model(cuts, features)
    for layer in student.layers:
        layer.trainable = True

    length = max(len(photos), min(_SHORTEST_EPOCH, 4 * tuning.views * len(photos)))

    def batch(rows: np.ndarray, epoch: int) -> Batch:
        repeat, index = np.divmod(rows, len(photos))
        shown = list(zip((index + repeat + epoch) % tuning.views, index, strict=True))
        parts = (
            np.concatenate([views[view][part][at : at + 1] for view, at in shown], dtype="f4")
            for part in range(len(specs))
        )
        return tuple(parts), np.array([goals[view, at] for view, at in shown], "f4")

    def inputs(index: np.ndarray) -> list:
        return [np.float32(each[index]) for each in whole]

    feed = Feed(manifest, np.arange(length), batch, inputs, tuning.batch_size, [seed])
    _compile(student, classes, tuning, feed.steps)

    def as_it_stands(history: History) -> tuple[Student, float]:
        tuned_features = feed.outputs(embedder, np.arange(len(manifest.photos)))[0]
        probe, accuracy = fit_probe_on_tuned(tuned_features, manifest)
        return Student((pixels, features), tuned_features, probe, history), accuracy

    start, (frozen, before) = student.get_weights(), as_it_stands([])
    history, _ = feed.fit(
        student,
        folder,
        "Distilling",
        tuning.max_epochs,
        patience=tuning.patience,
        tracking=tracking,
    )
    tuned, after = as_it_stands(history)
    say(f"Validation accuracy is {before:.3f} frozen, and {after:.3f} fine-tuned")
    if after > before:
        return replace(tuned, frozen_accuracy=before, is_tuned=True)
    student.set_weights(start)
    return replace(frozen, history=tuned.history, frozen_accuracy=before)


def _teacher_outputs(
    manifest: Manifest, photos: Sequence[Photo], descriptions: Descriptions, views: int
) -> np.ndarray:
    """The teacher's probabilities and standardised image embedding, by view and photo."""
    train = replace(manifest, photos=[p for p in manifest.photos if p.split == "train"])
    features = probe_features(BEST, train.photos)
    teacher = get_backbone(BEST.backbones[0])
    names = class_names(teacher, train, features.shape[1], descriptions)
    head = fit_linear(names, features, train, np.arange(len(features))).head
    width = teacher.channels
    centre = features[:, :width].mean(axis=0)
    spread = (features[:, :width] - centre).std()

    def of_view(view: int) -> np.ndarray:
        seen = probe_features(BEST, photos, View(view))
        parts = softmax(head.logits(seen), axis=1), (seen[:, :width] - centre) / spread
        return np.hstack(parts, dtype=np.float16)

    return np.array([of_view(view) for view in range(views)])


def _compile(student: keras.Model, classes: int, tuning: Distillation, steps: int) -> None:
    def loss(goal: KerasTensor, guess: KerasTensor) -> KerasTensor:
        answer = ops.categorical_crossentropy(goal[:, :classes], guess[:, :classes], True)
        embedding = ops.mean(ops.square(goal[:, classes:] - guess[:, classes:]), axis=1)
        return answer + _EMBEDDING_WEIGHT * embedding

    usual_rate = _LEARNING_RATES["transformer" if is_transformer(student) else "convolutional"]
    rate = warm_cosine(tuning.learning_rate or usual_rate, tuning.max_epochs * steps)
    student.compile(scheduled(tuning.optimizer, rate, weight_decay=0.05), loss)
