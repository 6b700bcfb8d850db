"""Fine-tuning the backbone's last blocks under the paper's head, from the labels alone.

It starts from the head that was trained on frozen features, as Keras's guide to transfer learning
does. The early blocks stay frozen, so their outputs come from the cache.
"""

import gc
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np

from data_tools.datasets.manifest import Manifest
from fridgesnap_ml.classification.feed import Feed
from fridgesnap_ml.classification.paper.augment import features_with_views, rows_in_epoch
from fridgesnap_ml.classification.paper.config import Trial
from fridgesnap_ml.classification.paper.early_stopping import Fitted, photo_weights
from fridgesnap_ml.classification.paper.keras_head import compile_classifier, head_layers
from fridgesnap_ml.classification.paper.model import paper_graph
from fridgesnap_ml.core.backbones.cut import frozen_part, is_transformer, last_frozen
from fridgesnap_ml.core.backbones.registry import get_backbone
from fridgesnap_ml.core.features.store import FeatureSpec
from fridgesnap_ml.core.runtime.hardware import keep_freed_memory
from fridgesnap_ml.core.training.loop import Batch
from fridgesnap_ml.core.training.losses import Loss
from fridgesnap_ml.core.training.schedules import scheduled, warm_cosine
from fridgesnap_ml.core.training.tracking import Tracking

EPOCHS = 6
_LEARNING_RATES = {"convolutional": 2e-4, "transformer": 3e-5}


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
    train, targets = manifest.indices("train"), manifest.targets
    weights = photo_weights(manifest, trial.class_weights)

    keep_freed_memory()
    gc.collect()  # a Keras model refers to itself, so the last one is still in memory
    pixels, logits, mean = paper_graph(trial, head.weights)
    cut = last_frozen(keras.Model(pixels, mean), mean)
    blocks, model = keras.Model(cut, mean), keras.Model(cut, logits)
    scorer = keras.Model(cut, [logits, mean])
    for layer in model.layers:  # BatchNorm keeps ImageNet's statistics
        layer.trainable = not isinstance(layer, keras.layers.BatchNormalization)

    def inputs(rows: np.ndarray) -> np.ndarray:
        return features[rows].astype(np.float32)

    def batch(photos: np.ndarray, epoch: int) -> Batch:
        rows = rows_in_epoch(train, len(targets), features, epoch)[photos]
        return inputs(rows), targets[photos], weights[photos]

    feed = Feed(manifest, train, batch, inputs, trial.batch_size, [trial.seed, 3])
    epochs = min(EPOCHS, trial.max_epochs)
    peak = _LEARNING_RATES["transformer" if is_transformer(blocks) else "convolutional"]
    optimizer = scheduled(None, warm_cosine(peak, epochs * feed.steps))
    compile_classifier(model, optimizer, loss)
    title = f"Fine-tuning {trial.title}"
    history, best = feed.fit(model, folder, title, epochs, keep_start=True, tracking=tracking)
    if not best:
        return replace(head, history=head.history + history)
    tuned_head = [x for layer in head_layers(model) for x in layer.get_weights()]
    return Fitted(
        tuned_head + blocks.get_weights(),
        head.history + history,
        len(head.history) + best,
        *feed.outputs(scorer, np.arange(len(targets))),
    )
