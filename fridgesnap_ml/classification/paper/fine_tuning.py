"""Fine-tuning the backbone's last blocks under the paper's head, from the labels alone.

It starts from the head that was trained on frozen features, as Keras's guide to transfer learning
does. The early blocks stay frozen, so their outputs come from the cache.
"""

import gc
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np

from data_tools.datasets.manifest import Manifest
from data_tools.support.console import progress
from fridgesnap_ml.classification.metrics import split_scores
from fridgesnap_ml.classification.paper.augment import features_with_views, rows_in_epoch
from fridgesnap_ml.classification.paper.config import Trial
from fridgesnap_ml.classification.paper.early_stopping import Fitted, photo_weights
from fridgesnap_ml.classification.paper.keras_head import head_loss
from fridgesnap_ml.classification.paper.model import paper_graph
from fridgesnap_ml.core.backbones.cut import frozen_part, is_transformer, last_frozen
from fridgesnap_ml.core.backbones.registry import get_backbone
from fridgesnap_ml.core.features.store import FeatureSpec
from fridgesnap_ml.core.runtime.hardware import keep_freed_memory
from fridgesnap_ml.core.training.loop import Batch, FitConfig, fit_resumably, shuffled_batches
from fridgesnap_ml.core.training.losses import Loss
from fridgesnap_ml.core.training.schedules import ScheduledAdam, warm_cosine
from fridgesnap_ml.core.training.tracking import Tracking

EPOCHS = 6
_LEARNING_RATES = {"convolutional": 2e-4, "transformer": 3e-5}
_SCORING_BATCH = 32


def fine_tune(
    trial: Trial,
    manifest: Manifest,
    head: Fitted,
    folder: Path,
    tracking: Tracking,
    loss: Loss | None,
) -> Fitted:
    """Train on from `head`, with checkpoints in `folder`. It is kept if no epoch beats it."""
    spec = FeatureSpec(frozen_part(get_backbone(trial.backbone)), trial.size, trial.scaling)
    features = features_with_views(spec, manifest.photos, trial.augment)
    train, val, targets = manifest.indices("train"), manifest.indices("val"), manifest.targets
    weights = photo_weights(manifest, trial.class_weights)

    keep_freed_memory()
    gc.collect()  # a Keras model refers to itself, so the last one is still in memory
    pixels, logits, mean = paper_graph(trial, head.weights)
    cut = last_frozen(keras.Model(pixels, mean), mean)
    blocks, model = keras.Model(cut, mean), keras.Model(cut, logits)
    scorer = keras.Model(cut, [logits, mean])
    for layer in model.layers:  # BatchNorm keeps ImageNet's statistics
        layer.trainable = not isinstance(layer, keras.layers.BatchNormalization)

    def batches(epoch: int) -> Iterator[Batch]:
        rows = rows_in_epoch(train, len(targets), features, epoch)
        rng = np.random.default_rng([trial.seed, 3, epoch])
        for batch in shuffled_batches(train, trial.batch_size, rng):
            yield features[rows[batch]].astype(np.float32), targets[batch], weights[batch]

    def outputs(index: np.ndarray) -> list[np.ndarray]:
        parts = np.array_split(index, -(-len(index) // _SCORING_BATCH))
        answers = [
            scorer.predict_on_batch(features[part].astype(np.float32))
            for part in progress(parts, "Scoring", unit="batch")
        ]
        return [np.concatenate(each, dtype=np.float32) for each in zip(*answers, strict=True)]

    def validate() -> dict[str, float]:
        return split_scores("val", outputs(val)[0], targets[val])

    epochs, steps = min(EPOCHS, trial.max_epochs), -(-len(train) // trial.batch_size)
    peak = _LEARNING_RATES["transformer" if is_transformer(blocks) else "convolutional"]
    accuracy = keras.metrics.SparseCategoricalAccuracy("accuracy")
    model.compile(
        ScheduledAdam(warm_cosine(peak, epochs * steps)),
        head_loss(loss, len(manifest.classes)),
        metrics=[accuracy],
    )
    title = f"Fine-tuning {trial.title}"
    config = FitConfig(
        title, epochs, steps, batches, validate, "val_accuracy", keep_start=True, tracking=tracking
    )
    history, best = fit_resumably(model, config, folder)
    if not best:
        return replace(head, history=head.history + history)
    tuned_head = [
        *model.get_layer("hidden").get_weights(),
        *model.get_layer("logits").get_weights(),
    ]
    return Fitted(
        tuned_head + blocks.get_weights(),
        head.history + history,
        len(head.history) + best,
        *outputs(np.arange(len(targets))),
    )
