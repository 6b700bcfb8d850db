"""Train one recipe, stage by stage, on every local GPU."""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from data_tools.datasets.mask_set import MaskSet
from fridgesnap_ml.core.runs.record import History
from fridgesnap_ml.core.runtime.hardware import gpu_count, keep_freed_memory, set_precision
from fridgesnap_ml.core.training.loop import Batch, FitConfig, fit_resumably
from fridgesnap_ml.core.training.schedules import ScheduledAdam
from fridgesnap_ml.core.training.tracking import Tracking
from segmentation.config import Recipe
from segmentation.models import paper, zoo
from segmentation.models.feeds import batches
from segmentation.models.gradients import speed_up_gradients


def local_strategy() -> tf.distribute.Strategy:
    return tf.distribute.MirroredStrategy() if gpu_count() > 1 else tf.distribute.get_strategy()


def fit_in_stages(
    recipe: Recipe,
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
    strategy, network = local_strategy(), zoo.NETWORKS[recipe.network]
    make_feed = partial(network.feed, size=recipe.size, classes=classes, augment=augment)
    make_feed([*train, *val])  # this fills the feature cache before the model is built
    train_feed, val_feed = make_feed(train), make_feed(val)
    random.seed(seed)  # Keras draws each new layer's seed from this generator
    if network.trained_part:
        with strategy.scope():
            train_model = network.trained_part(classes, recipe.size, True)
        eval_model = network.trained_part(classes, recipe.size, False)
        finished = zoo.build(recipe.network, classes, recipe.size)
    else:
        with strategy.scope():
            train_model = zoo.build(recipe.network, classes)
        eval_model = finished = zoo.build(recipe.network, classes)
    if parent is not None:
        zoo.copy_matching(
            parent,
            train_model,
            skip="logits" if len(parent.output.shape) != len(train_model.output.shape) else "",
        )
    if gpu_count():
        set_precision(train_model, "mixed_float16")
    else:
        speed_up_gradients(train_model)

    def validate() -> dict[str, float]:
        zoo.copy_matching(train_model, eval_model)
        scored = batches(val_feed, recipe.batch_size)
        return network.objective.validate((eval_model.predict_on_batch(x), y) for x, y in scored)

    history: History = []
    steps = -(-len(train) // recipe.batch_size)
    shares = np.array_split(np.arange(recipe.epochs), len(recipe.frozen))
    for stage, (frozen, share) in enumerate(zip(recipe.frozen, shares, strict=True)):
        if not len(share):
            continue
        paper.freeze(train_model, frozen)
        with strategy.scope():
            _compile(train_model, recipe, len(share) * steps)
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
    zoo.copy_matching(train_model, finished)
    return finished, kept, history


def _compile(model: keras.Model, recipe: Recipe, steps: int) -> None:
    warmup = steps // 20
    rate = keras.optimizers.schedules.CosineDecay(
        recipe.learning_rate / 10,
        steps - warmup,
        0.01,
        warmup_target=recipe.learning_rate,
        warmup_steps=warmup,
    )
    network = zoo.NETWORKS[recipe.network]
    optimizer = ScheduledAdam(rate, weight_decay=network.weight_decay)
    if gpu_count():
        optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
    model.compile(optimizer, network.objective.loss)
