"""How a whole classifier is fed, validated and trained, whichever network it is."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np

from data_tools.datasets.manifest import Manifest
from data_tools.support.console import progress
from fridgesnap_ml.classification.metrics import split_scores
from fridgesnap_ml.core.runs.record import History
from fridgesnap_ml.core.training.loop import Batch, FitConfig, fit_resumably, shuffled_batches

_SCORING_BATCH = 32


@dataclass(frozen=True)
class Feed:
    """A manifest's photos as a network takes them.

    Attributes:
        rows: The examples of one epoch.
        batch: Gives the training batch of some of those, in an epoch.
        inputs: Gives the inputs for some of the manifest's photos, to score them.
        seed: Decides the order of the examples, with the epoch's number.
    """

    manifest: Manifest
    rows: np.ndarray
    batch: Callable[[np.ndarray, int], Batch]
    inputs: Callable[[np.ndarray], Any]
    batch_size: int
    seed: Sequence[int]

    @property
    def steps(self) -> int:
        return -(-len(self.rows) // self.batch_size)

    def outputs(self, model: keras.Model, photos: np.ndarray) -> list[np.ndarray]:
        """Each of a model's outputs, for the photos at these positions."""
        parts = np.array_split(photos, -(-len(photos) // _SCORING_BATCH))
        answers = [
            keras.tree.flatten(model.predict_on_batch(self.inputs(part)))
            for part in progress(parts, "Scoring", unit="batch")
        ]
        return [np.concatenate(each, dtype=np.float32) for each in zip(*answers, strict=True)]

    def fit(
        self, model: keras.Model, folder: Path, title: str, epochs: int, **options: Any
    ) -> tuple[History, int]:
        """`fit_resumably`, for a model whose output begins with the classes' logits."""
        val, classes = self.manifest.indices("val"), len(self.manifest.classes)

        def batches(epoch: int) -> Iterator[Batch]:
            rng = np.random.default_rng([*self.seed, epoch])
            return (self.batch(x, epoch) for x in shuffled_batches(self.rows, self.batch_size, rng))

        def validate() -> dict[str, float]:
            logits = self.outputs(model, val)[0][:, :classes]
            return split_scores("val", logits, self.manifest.targets[val])

        config = FitConfig(title, epochs, self.steps, batches, validate, "val_accuracy", **options)
        return fit_resumably(model, config, folder)
