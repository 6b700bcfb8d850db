"""Fine-tuning a small backbone's last blocks, with the `best` recipe as its teacher.

The student learns the teacher's answer and its image embedding, on whole photos and on fixed crops.
The frozen blocks and the teacher each see a view only once, since both go through the cache.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import keras
import numpy as np
from keras import KerasTensor, layers, ops
from scipy.special import softmax

from data_tools.datasets.manifest import Manifest
from data_tools.formats.listing import Photo
from data_tools.images.views import View
from data_tools.support.console import progress, say
from fridgesnap_ml.classification.linear.config import BEST, Probe
from fridgesnap_ml.classification.linear.pooled import unit_parts_layers
from fridgesnap_ml.classification.linear.probe import (
    Descriptions,
    FittedProbe,
    class_names,
    fit_linear,
    fit_probe_on_tuned,
    probe_features,
)
from fridgesnap_ml.classification.metrics import split_scores
from fridgesnap_ml.classification.training.recipes import Distillation
from fridgesnap_ml.core.backbones.attach import attach
from fridgesnap_ml.core.backbones.cut import frozen_part, is_transformer, last_frozen
from fridgesnap_ml.core.backbones.registry import get_backbone
from fridgesnap_ml.core.features.extract import cached_features
from fridgesnap_ml.core.features.store import FeatureSpec
from fridgesnap_ml.core.runs.record import History
from fridgesnap_ml.core.runtime.hardware import keep_freed_memory
from fridgesnap_ml.core.training.loop import Batch, FitConfig, fit_resumably, shuffled_batches
from fridgesnap_ml.core.training.schedules import ScheduledAdam, warm_cosine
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
    train, val, classes = manifest.indices("train"), manifest.indices("val"), len(manifest.classes)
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
    student, both = keras.Model(cuts, guessed), keras.Model(cuts, [features, guessed])
    for layer in student.layers:
        layer.trainable = True

    length = max(len(photos), min(_SHORTEST_EPOCH, 4 * tuning.views * len(photos)))

    def batches(epoch: int) -> Iterator[Batch]:
        rng = np.random.default_rng([seed, epoch])
        for index in shuffled_batches(np.arange(length), tuning.batch_size, rng):
            repeat, index = np.divmod(index, len(photos))
            shown = list(zip((index + repeat + epoch) % tuning.views, index, strict=True))
            inputs = (
                np.concatenate([views[view][part][at : at + 1] for view, at in shown], dtype="f4")
                for part in range(len(specs))
            )
            yield tuple(inputs), np.array([goals[view, at] for view, at in shown], "f4")

    def outputs(index: np.ndarray) -> list[np.ndarray]:
        parts = progress(np.array_split(index, -(-len(index) // 64)), "Scoring", unit="batch")
        answers = [both.predict_on_batch([np.float32(x[part]) for x in whole]) for part in parts]
        return [np.concatenate(each) for each in zip(*answers, strict=True)]

    def validate() -> dict[str, float]:
        return split_scores("val", outputs(val)[1][:, :classes], manifest.targets[val])

    steps = -(-length // tuning.batch_size)
    _compile(student, classes, tuning, steps)
    config = FitConfig(
        "Distilling", tuning.max_epochs, steps, batches, validate, "val_accuracy", tuning.patience,
        tracking=tracking,
    )  # fmt: skip

    def as_it_stands(history: History) -> tuple[Student, float]:
        tuned_features = outputs(np.arange(len(manifest.photos)))[0]
        probe, accuracy = fit_probe_on_tuned(tuned_features, manifest)
        return Student((pixels, features), tuned_features, probe, history), accuracy

    start, (frozen, before) = student.get_weights(), as_it_stands([])
    history, _ = fit_resumably(student, config, folder)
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
    student.compile(ScheduledAdam(rate, weight_decay=0.05), loss)
