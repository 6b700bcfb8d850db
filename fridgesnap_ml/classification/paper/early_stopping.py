"""Train the paper's head from cached features, with early stopping."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from data_tools.datasets.manifest import Manifest
from data_tools.support.console import progress
from data_tools.support.errors import InputError
from data_tools.support.parallel import thread_map
from fridgesnap_ml.classification.metrics import split_scores
from fridgesnap_ml.classification.paper.augment import rows_in_epoch
from fridgesnap_ml.classification.paper.config import Trial
from fridgesnap_ml.core.features.store import Features
from fridgesnap_ml.core.runtime.hardware import use_cpu_kernels
from fridgesnap_ml.core.training.keras_objects import ACTIVATIONS, OPTIMIZERS
from fridgesnap_ml.core.training.losses import Loss, balanced_weights
from fridgesnap_ml.core.training.tracking import UNTRACKED, Tracking

_SCORING_BATCH = 256


class Head(Protocol):
    """A trainable head. It is given photo indices, and looks up their features itself."""

    model: Any  # the Keras model behind it, if there is one

    def train_step(
        self, index: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[float, float]: ...
    def logits(self, index: np.ndarray) -> np.ndarray: ...
    def get_weights(self) -> list[np.ndarray]: ...
    def set_weights(self, weights: list[np.ndarray]) -> None: ...


@dataclass(frozen=True)
class Fitted:
    """The best epoch's weights, and each epoch's scores. `logits` are of every photo.

    After fine-tuning, `weights` go on with the backbone's last blocks, and `pooled` has the mean of
    each photo's tuned feature map.
    """

    weights: list[np.ndarray]
    history: list[dict[str, float]]
    best_epoch: int
    logits: np.ndarray
    pooled: np.ndarray | None = None


def initial_weights(trial: Trial, inputs: int, classes: int) -> list[np.ndarray]:
    """Keras's defaults: Glorot-uniform kernels and zero biases."""
    rng, weights = np.random.default_rng([trial.seed, 0]), []
    for shape in ((inputs, trial.hidden_units), (trial.hidden_units, classes)):
        kernel = rng.random(shape, np.float32)
        kernel -= 0.5
        kernel *= 2 * math.sqrt(6 / sum(shape))
        weights += [kernel, np.zeros(shape[1], np.float32)]
    return weights


def make_head(
    trial: Trial, features: Features, classes: int, in_keras: bool = False, loss: Loss | None = None
) -> Head:
    """The fused head where it applies, unless `in_keras` or a `loss` needs a Keras model."""
    weights = initial_weights(trial, math.prod(features.shape), classes)
    is_the_papers = trial.optimizer in OPTIMIZERS and trial.activation in ACTIVATIONS
    if is_the_papers and not (in_keras or loss) and use_cpu_kernels():
        from fridgesnap_ml.classification.paper.fused_head import FusedHead

        if FusedHead.supports(*weights[0].shape):
            return FusedHead(trial, weights, features)
    from fridgesnap_ml.classification.paper.keras_head import KerasHead

    return KerasHead(trial, weights, features, loss)


def fit_head(
    trial: Trial,
    features: Features,
    manifest: Manifest,
    tracking: Tracking = UNTRACKED,
    loss: Loss | None = None,
) -> Fitted:
    """Train until validation accuracy stalls. `features` come from `features_with_views`."""
    features, by_photo = (
        _pooled(features, trial.pooling),
        photo_weights(manifest, trial.class_weights),
    )
    head = make_head(trial, features, len(manifest.classes), bool(tracking.callbacks), loss)
    train, val, targets = manifest.indices("train"), manifest.indices("val"), manifest.targets
    rng = np.random.default_rng([trial.seed, 1])
    history: list[dict[str, float]] = []
    weights: list[np.ndarray] = []
    best, best_epoch, stalled = (-1.0, 0.0), 0, 0
    steps = math.ceil(len(train) / trial.batch_size)
    # The fused head starts a thread for each core itself, so BLAS must start none.
    with (
        threadpool_limits(1),
        progress(None, trial.title, trial.max_epochs * len(train)) as bar,
        tracking.fit(trial.title, head.model, trial.max_epochs, steps) as events,
    ):
        for epoch in range(1, trial.max_epochs + 1):
            totals = np.zeros(2)
            rows = rows_in_epoch(train, len(targets), features, epoch)
            events.emit("epoch_begin", epoch - 1)
            for step, batch in enumerate(_batches(rng.permutation(train), trial.batch_size)):
                events.emit("train_batch_begin", step)
                accuracy, mean_loss = head.train_step(rows[batch], targets[batch], by_photo[batch])
                events.emit("train_batch_end", step, {"accuracy": accuracy, "loss": mean_loss})
                totals += len(batch) * np.array([accuracy, mean_loss])
                bar.update(len(batch))
            accuracy, mean_loss = (totals / len(train)).tolist()
            scores = split_scores("val", _logits(head, val), targets[val])
            if not math.isfinite(scores["val_loss"]):
                raise InputError(f"training diverged in epoch {epoch}")
            history.append({"train_accuracy": accuracy, "train_loss": mean_loss, **scores})
            stalled = 0 if scores["val_accuracy"] > best[0] else stalled + 1
            if (score := (scores["val_accuracy"], -scores["val_loss"])) > best:
                best, best_epoch = score, epoch
                weights = head.get_weights()
            events.end_epoch(epoch - 1, history[-1])
            if stalled >= trial.patience or events.should_stop:
                break
        head.set_weights(weights)
        return Fitted(weights, history, best_epoch, _logits(head, np.arange(len(targets))))


def photo_weights(manifest: Manifest, balanced: bool) -> np.ndarray:
    """How much each photo counts in the loss."""
    targets, classes = manifest.targets, len(manifest.classes)
    if not balanced:
        return np.ones(len(targets), np.float32)
    counts = np.bincount(targets[manifest.indices("train")], minlength=classes)
    return balanced_weights(counts)[targets]


def _pooled(maps: Features, pooling: str) -> Features:
    if pooling == "flatten" or len(maps.shape) == 1:
        return maps
    reduce, rows = np.mean if pooling == "avg" else np.max, np.arange(len(maps))
    parts = thread_map(lambda part: reduce(np.float32(maps[part]), (1, 2)), _batches(rows, 64))
    return Features(np.concatenate(list(parts), dtype=np.float16), rows)


def _batches(index: np.ndarray, size: int) -> list[np.ndarray]:
    return [index[start : start + size] for start in range(0, len(index), size)]


def _logits(head: Head, index: np.ndarray) -> np.ndarray:
    return np.concatenate([head.logits(batch) for batch in _batches(index, _SCORING_BATCH)])
