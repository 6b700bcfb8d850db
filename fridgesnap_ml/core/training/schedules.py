"""Optimisers that follow a schedule, and whose learning rate a Keras callback may still set.

Keras refuses to set the rate of an optimiser that has a schedule, so `ReduceLROnPlateau` and
`LearningRateScheduler` would fail. Here, setting it scales the rest of the schedule.
"""

from typing import Any

import keras


class ScaledSchedule(keras.optimizers.schedules.LearningRateSchedule):
    """Another schedule, times a `scale` that may change between epochs."""

    def __init__(self, schedule: keras.optimizers.schedules.LearningRateSchedule) -> None:
        self.schedule, self.scale = schedule, 1.0

    def __call__(self, step: Any) -> Any:
        return self.schedule(step) * self.scale

    def get_config(self) -> dict[str, Any]:
        return {"schedule": keras.optimizers.schedules.serialize(self.schedule)}


class ScheduledAdam(keras.optimizers.Adam):
    """Adam on a schedule. With `weight_decay` it is AdamW, as Keras's own Adam is."""

    def __init__(self, schedule: Any, **options: Any) -> None:
        scaled = ScaledSchedule(schedule)
        super().__init__(scaled, **options)
        self.schedule = scaled

    @property
    def learning_rate(self) -> Any:
        return self.schedule(self.iterations)

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        if current := float(self.learning_rate):
            self.schedule.scale *= float(rate) / current


def schedule_of(model: keras.Model) -> ScaledSchedule:
    """The schedule of a model's `ScheduledAdam`, which may be inside a `LossScaleOptimizer`."""
    return getattr(model.optimizer, "inner_optimizer", model.optimizer).schedule


def warm_cosine(peak: float, steps: int) -> keras.optimizers.schedules.LearningRateSchedule:
    """A rate that rises to `peak` over the first tenth of the steps, and then falls to zero."""
    return keras.optimizers.schedules.CosineDecay(
        peak / 25, steps - steps // 10, warmup_target=peak, warmup_steps=steps // 10
    )
