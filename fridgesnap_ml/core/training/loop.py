"""Training a whole Keras model epoch by epoch, so that a kill costs at most one epoch."""

import time
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import keras
import numpy as np

from data_tools.support.console import progress, say
from data_tools.support.errors import InputError
from data_tools.support.files import read_json, write_json
from data_tools.support.scratch import atomic
from fridgesnap_ml.core.runs.record import History
from fridgesnap_ml.core.training.schedules import schedule_of
from fridgesnap_ml.core.training.tracking import UNTRACKED, Tracking

Batch = tuple  # the inputs, the targets and, optionally, each example's weight


@dataclass(frozen=True)
class FitConfig:
    """What to train on and how to score it. A higher `monitor` is better."""

    title: str
    epochs: int
    steps: int
    batches: Callable[[int], Iterable[Batch]]  # an epoch's batches, decided by its number alone
    validate: Callable[[], dict[str, float]]
    monitor: str
    patience: int | None = None
    keep_start: bool = False  # whether the starting weights may be kept as the best
    keep_last: bool = False  # whether the last epoch counts as the best, whatever its score
    tracking: Tracking = UNTRACKED


def fit_resumably(model: keras.Model, config: FitConfig, folder: Path) -> tuple[History, int]:
    """Train a model whose optimiser is `scheduled`, with checkpoints in `folder`.

    It is left at its best epoch. Returns the history and that epoch's number, which is 0 for the
    starting weights.
    """
    strategy = getattr(model, "distribute_strategy", None)  # only TensorFlow has one
    with strategy.scope() if strategy else nullcontext():
        model.optimizer.build(model.trainable_variables)
    state_path, variables = folder / "state.json", [*model.variables, *model.optimizer.variables]

    def checkpoint(epoch: int) -> Path:
        return folder / f"epoch-{epoch}.npz"

    def commit() -> None:
        with atomic(checkpoint(len(state["history"]))) as draft:
            np.savez(draft, *(variable.numpy() for variable in variables))
        write_json(state_path, state)
        for stale in set(folder.glob("*.npz")) - set(
            map(checkpoint, (len(state["history"]), state["best"]))
        ):
            stale.unlink()

    def restore(epoch: int) -> None:
        with np.load(checkpoint(epoch)) as arrays:
            for variable, name in zip(variables, arrays.files, strict=True):
                variable.assign(arrays[name])

    def fits_model(epoch: int) -> bool:
        with np.load(checkpoint(epoch)) as arrays:
            return [arrays[name].shape for name in arrays.files] == [v.shape for v in variables]

    state = read_json(state_path) if state_path.exists() else {}
    if state and fits_model(len(state["history"])):
        restore(len(state["history"]))
    else:
        state = {"history": [], "best": 0, "score": -1.0}
        if config.keep_start:
            state["score"] = config.validate()[config.monitor]
            commit()

    history: History = state["history"]
    schedule = schedule_of(model)
    schedule.scale = compiled_scale = state.get("rate_scale", 1.0)
    steps_left = (config.epochs - len(history)) * config.steps
    with (
        progress(None, config.title, steps_left, "step") as bar,
        config.tracking.fit(config.title, model, config.epochs, config.steps) as events,
    ):

        def end_batch(batch: int, logs: dict) -> None:
            bar.update()
            events.emit("train_batch_end", batch, logs)

        # Each epoch is a separate `fit` call, so we report the epochs to users' callbacks
        # ourselves.
        tick = keras.callbacks.LambdaCallback(
            on_train_batch_begin=lambda batch, logs: events.emit("train_batch_begin", batch),
            on_train_batch_end=end_batch,
        )
        while len(history) < config.epochs and not events.should_stop:
            if config.patience and len(history) - state["best"] >= config.patience:
                break
            start = time.perf_counter()
            events.emit("epoch_begin", len(history))
            if schedule.scale != compiled_scale:  # a callback has set the learning rate
                model.make_train_function(force=True)
                compiled_scale = schedule.scale
            batches = partial(config.batches, len(history))
            if strategy:
                data = _dataset(batches, config.steps, strategy.num_replicas_in_sync)
            else:
                data = (batch for batch in batches())
            options = {"steps_per_epoch": config.steps, "verbose": 0, "shuffle": False}
            logs = model.fit(data, callbacks=[tick], **options).history
            if not np.isfinite(logs["loss"][0]):
                raise InputError(f"{config.title} diverged in epoch {len(history) + 1}")
            scores = {f"train_{name}": float(values[0]) for name, values in logs.items()}
            history.append(scores | config.validate() | {"seconds": time.perf_counter() - start})
            if (score := history[-1][config.monitor]) > state["score"] or config.keep_last:
                state |= {"best": len(history), "score": score}
            commit()
            events.end_epoch(len(history) - 1, history[-1])
            if schedule.scale != state.get("rate_scale", 1.0):
                state["rate_scale"] = schedule.scale
                write_json(state_path, state)
            say(f"{config.title} {len(history)}/{config.epochs}: {config.monitor} {score:.3f}")
    restore(state["best"])
    return history, state["best"]


def _dataset(batches: Callable[[], Iterable[Batch]], steps: int, devices: int) -> object:
    """A re-iterable dataset: with several devices, Keras reads a batch before training starts."""
    import tensorflow as tf

    first = next(iter(batches()))
    signature = tf.nest.map_structure(lambda x: tf.TensorSpec((None, *x.shape[1:]), x.dtype), first)
    data = tf.data.Dataset.from_generator(batches, output_signature=signature)
    # Keras needs a batch that divides evenly among the devices, so some examples repeat.
    if devices > 1:

        def filled(x: tf.Tensor) -> tf.Tensor:
            count = tf.shape(x)[0]
            return tf.gather(x, tf.range(count + -count % devices) % count)

        data = data.map(lambda *batch: tf.nest.map_structure(filled, batch))
    options = tf.data.Options()
    # Turn tf.data's autotuner off. It has nothing to tune here, and would delay the end of each
    # epoch.
    options.autotune.enabled = False
    data = data.apply(tf.data.experimental.assert_cardinality(steps))
    return data.prefetch(2).with_options(options)


def shuffled_batches(index: np.ndarray, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Batches of nearly one size, so that none is too small for BatchNorm."""
    return np.array_split(rng.permutation(index), -(-len(index) // size))
