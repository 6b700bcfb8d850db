"""Train one recipe, stage by stage, on every local GPU."""

import random
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np

from data_tools.datasets.mask_set import MaskSet, Pair
from data_tools.images.masks import IGNORE, resize_labels
from data_tools.support.parallel import thread_map
from fridgesnap_ml.core.runs.record import History
from fridgesnap_ml.core.runtime.hardware import (
    gpu_count,
    keep_freed_memory,
)
from fridgesnap_ml.core.training.loop import Batch, FitConfig, fit_resumably
from fridgesnap_ml.core.training.losses import balanced_weights
from fridgesnap_ml.core.training.own_network import ends_in_softmax
from fridgesnap_ml.core.training.precision import use_fastest_precision
from fridgesnap_ml.core.training.schedules import scheduled
from fridgesnap_ml.core.training.tracking import Tracking
from segmentation.config import ModelConfig
from segmentation.models import paper, zoo
from segmentation.models.feeds import batches
from segmentation.models.objectives import own_pixel_loss, pixel_loss


def local_strategy() -> Any:
    """TensorFlow's strategy for several GPUs, or None for one device or another backend."""
    if gpu_count() < 2:
        return None
    import tensorflow as tf

    return tf.distribute.MirroredStrategy()


def fit_in_stages(
    recipe: ModelConfig,
    data: MaskSet,
    parent: keras.Model | None,
    folder: Path,
    seed: int,
    augment: bool,
    tracking: Tracking,
) -> tuple[keras.Model, dict[str, float], History]:
    """The model at the epoch that its recipe keeps, that epoch's scores, and every epoch's."""
    keep_freed_memory()
    classes, train, val = len(data.classes), data.part("train"), data.part("val")
    train = train * -(-recipe.shortest_epoch // len(train))
    strategy, network = local_strategy(), zoo.network_of(recipe)
    on_devices = strategy.scope if strategy else nullcontext
    make_feed = partial(network.feed, size=recipe.size, classes=classes, augment=augment)
    make_feed([*train, *val])  # this fills the feature cache before the model is built
    train_feed, val_feed = make_feed(train), make_feed(val)
    random.seed(seed)  # Keras draws each new layer's seed from this generator
    fixed_size = recipe.size if recipe.build else None
    if network.trained_part:
        with on_devices():
            train_model = network.trained_part(classes, recipe.size, True)
        eval_model = network.trained_part(classes, recipe.size, False)
        finished = zoo.build(network, classes, recipe.size)
    else:
        with on_devices():
            train_model = zoo.build(network, classes, fixed_size)
        eval_model = finished = zoo.build(network, classes, fixed_size)
    if parent is not None:
        zoo.copy_matching(
            parent,
            train_model,
            skip="logits" if len(parent.output.shape) != len(train_model.output.shape) else "",
        )
    # On a CPU, a small decoder's casts cost more than its products gain. A user's own layers may
    # not take bfloat16.
    if gpu_count() or not (network.trained_part or recipe.build):
        use_fastest_precision(train_model)
    loss = _loss_of(recipe, data, train_model)

    def copy_weights(target: keras.Model) -> None:
        if recipe.build:  # its layers may have automatic names, which differ in each copy
            target.set_weights(train_model.get_weights())
        else:
            zoo.copy_matching(train_model, target)

    def validate() -> dict[str, float]:
        copy_weights(eval_model)
        scored = batches(val_feed, recipe.batch_size)
        return network.objective.validate((eval_model.predict_on_batch(x), y) for x, y in scored)

    history: History = []
    steps = -(-len(train) // recipe.batch_size)
    shares = np.array_split(np.arange(recipe.epochs), len(recipe.frozen))
    for stage, (frozen, share) in enumerate(zip(recipe.frozen, shares, strict=True)):
        if not len(share):
            continue
        if not recipe.build:
            paper.freeze(train_model, frozen)
        with on_devices():
            _compile(train_model, recipe, loss, len(share) * steps)
        title = recipe.name if len(shares) == 1 else f"{recipe.name}, stage {stage + 1}"

        def epoch_batches(epoch: int, first: int = share[0]) -> Iterator[Batch]:
            return batches(train_feed, recipe.batch_size, [seed, first + epoch])

        config = FitConfig(
            title,
            len(share),
            steps,
            epoch_batches,
            validate,
            network.objective.monitor,
            keep_start=stage > 0,
            keep_last=recipe.keeps_last_epoch(len(val)),
            tracking=tracking,
        )
        epochs, best = fit_resumably(train_model, config, folder / f"stage-{stage + 1}")
        history += epochs
        if best:
            kept = epochs[best - 1]
    copy_weights(finished)
    return finished, kept, history


def _loss_of(recipe: ModelConfig, data: MaskSet, model: keras.Model) -> Callable:
    if not isinstance(recipe.loss, str):
        shape = (*(side or recipe.size for side in model.output_shape[1:3]), len(data.classes))
        has_softmax = bool(recipe.build) and ends_in_softmax(model.layers[1])
        return own_pixel_loss(recipe.loss, shape, has_softmax)
    loss = zoo.network_of(recipe).objective.loss
    if recipe.loss:
        loss = partial(pixel_loss, terms=recipe.loss.split("+"))
    if recipe.class_weights:

        def count(pair: Pair) -> np.ndarray:
            labels = resize_labels(pair.labels(), recipe.size)
            return np.bincount(labels.ravel(), minlength=IGNORE + 1)[: len(data.classes)]

        pixels = np.sum(list(thread_map(count, data.part("train"))), axis=0)
        loss = partial(loss, weights=balanced_weights(pixels))
    return loss


def _compile(model: keras.Model, recipe: ModelConfig, loss: Callable, steps: int) -> None:
    warmup = steps // 20
    rate = keras.optimizers.schedules.CosineDecay(
        recipe.learning_rate / 10,
        steps - warmup,
        0.01,
        warmup_target=recipe.learning_rate,
        warmup_steps=warmup,
    )
    optimizer = scheduled(recipe.optimizer, rate, zoo.network_of(recipe).weight_decay)
    if any(layer.compute_dtype == "float16" for layer in model.layers):
        optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
    # Keras divides a loss among the GPUs only if it has an axis left to average over.
    model.compile(optimizer, lambda truth, logits: keras.ops.reshape(loss(truth, logits), (-1,)))
