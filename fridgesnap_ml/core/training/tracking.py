"""Following a run from outside: users' Keras callbacks, and TensorBoard."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import keras

# The callbacks themselves, or a function that makes them from the name of each trial.
Callbacks = Sequence["keras.callbacks.Callback"] | Callable[[str], Sequence[Any]]


class FitEvents:
    """The events of one fit, which our own loops report as `Model.fit` would."""

    def __init__(self, callbacks: Any, model: Any, writer: Any) -> None:
        self._callbacks, self._model, self._writer = callbacks, model, writer
        self.logs: dict[str, float] = {}

    @property
    def should_stop(self) -> bool:
        return self._callbacks is not None and self._model.stop_training

    def emit(self, event: str, *arguments: Any) -> None:
        """Call the callbacks' `on_<event>`."""
        if self._callbacks is not None:
            getattr(self._callbacks, f"on_{event}")(*arguments)

    def end_epoch(self, epoch: int, scores: Mapping[str, float]) -> None:
        """Report an epoch, counted from 0. As in Keras, training scores have no prefix."""
        self.logs = {name.removeprefix("train_"): float(x) for name, x in scores.items()}
        if self._writer is not None:
            for name, value in self.logs.items():
                self._writer.add_scalar(name, value, epoch + 1)
            self._writer.flush()
        self.emit("epoch_end", epoch, dict(self.logs))


@dataclass(frozen=True)
class Tracking:
    """The observers of a run: users' `callbacks`, and TensorBoard if it is given a folder."""

    callbacks: Callbacks = ()
    tensorboard: Path | None = None

    @contextmanager
    def fit(
        self, name: str, model: "keras.Model | None", epochs: int, steps: int
    ) -> Iterator[FitEvents]:
        """Open the fit of the trial `name`. Only callbacks need its `model`."""
        with closing(self._writer(name)) if self.tensorboard else nullcontext() as writer:
            events = FitEvents(self._callback_list(name, model, epochs, steps), model, writer)
            events.emit("train_begin")
            yield events
            events.emit("train_end", events.logs)

    def _writer(self, name: str) -> Any:
        from tensorboard.summary import Writer

        return Writer(str(Path(self.tensorboard or "", name.replace(":", "-"))))

    def _callback_list(self, name: str, model: Any, epochs: int, steps: int) -> Any:
        if not self.callbacks:
            return None
        from keras import callbacks

        chosen = list(self.callbacks(name) if callable(self.callbacks) else self.callbacks)
        for callback in chosen:
            # Keras keeps its best score from one fit to the next, which would slow later trials.
            if isinstance(callback, callbacks.ReduceLROnPlateau):
                callback.best = None
        model.stop_training = False
        return callbacks.CallbackList(chosen, model=model, epochs=epochs, steps=steps, verbose=0)


UNTRACKED = Tracking()
