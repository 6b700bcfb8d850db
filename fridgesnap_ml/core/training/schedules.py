"""Optimisers that follow a schedule, and whose learning rate a Keras callback may still set.

Keras refuses to set the rate of an optimiser that has a schedule, so `ReduceLROnPlateau` and
`LearningRateScheduler` would fail. Here, setting it scales the rest of the schedule.
"""

from typing import Any

import keras

from fridgesnap_ml.core.training.keras_objects import optimizer_parts


class ScaledSchedule(keras.optimizers.schedules.LearningRateSchedule):
    """Another schedule, times a `scale` that may change between epochs."""

    def __init__(self, schedule: Any) -> None:
        self.schedule, self.scale = schedule, 1.0

    def __call__(self, step: Any) -> Any:
        return self.schedule(step) * self.scale

    def get_config(self) -> dict[str, Any]:
        return {"schedule": keras.optimizers.schedules.serialize(self.schedule)}


class _SettableRate:
    schedule: ScaledSchedule
    iterations: Any

    @property
    def learning_rate(self) -> Any:
        return self.schedule(self.iterations)

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        if current := float(self.learning_rate):
            self.schedule.scale *= float(rate) / current


def scheduled(
    name: str | None, rate: Any, weight_decay: float | None = None
) -> keras.optimizers.Optimizer:
    """The optimiser of this name, at a rate that is a number or a schedule.

    Without a name it is Adam with `weight_decay`, which makes it AdamW.
    """
    kind, arguments = optimizer_parts(name or "adam", rate)
    if name is None:
        arguments["weight_decay"] = weight_decay
    rate = arguments["learning_rate"]
    if not callable(rate):
        rate = keras.optimizers.schedules.ExponentialDecay(rate, 1, 1.0)
    schedule = ScaledSchedule(rate)
    optimizer = type(kind.__name__, (_SettableRate, kind), {})(
        **arguments | {"learning_rate": schedule}
    )
    optimizer.schedule = schedule
    return optimizer


def schedule_of(model: keras.Model) -> ScaledSchedule:
    """The schedule of a model's `scheduled` optimiser, which may be in a `LossScaleOptimizer`."""
    return getattr(model.optimizer, "inner_optimizer", model.optimizer).schedule


def warm_cosine(peak: float, steps: int) -> keras.optimizers.schedules.LearningRateSchedule:
    """A rate that rises to `peak` over the first tenth of the steps, and then falls to zero."""
    return keras.optimizers.schedules.CosineDecay(
        peak / 25, steps - steps // 10, warmup_target=peak, warmup_steps=steps // 10
    )
