"""Training a classifier that the user's own function builds."""

import random
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from data_tools.datasets.manifest import Manifest
from data_tools.images.decode import read_for_model
from data_tools.images.index import read_unchanged
from data_tools.images.views import WHOLE, View
from data_tools.support.parallel import thread_map
from fridgesnap_ml.classification.metrics import split_scores
from fridgesnap_ml.classification.paper.augment import AugmentedView
from fridgesnap_ml.classification.paper.early_stopping import photo_weights
from fridgesnap_ml.classification.reports.page import write_report
from fridgesnap_ml.classification.settings import require_positive
from fridgesnap_ml.classification.training.own_model import write_own_model
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.record import Record
from fridgesnap_ml.core.training.losses import Loss
from fridgesnap_ml.core.training.own_network import (
    Builder,
    build_own,
    ends_in_softmax,
    name_of,
    users_part,
)
from fridgesnap_ml.core.training.tracking import Tracking


@dataclass(frozen=True)
class OwnNetwork:
    """A user's network, and how it is trained with Adam. The defaults are close to the paper's."""

    build: Builder = field(repr=False)
    size: int = 160
    batch_size: int = 32
    learning_rate: float = 0.001
    max_epochs: int = 50
    patience: int = 5
    class_weights: bool = False
    augment: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        require_positive(self, "size", "batch_size", "learning_rate", "max_epochs", "patience")

    @property
    def stored(self) -> dict[str, Any]:
        settings = {name: value for name, value in vars(self).items() if name != "build"}
        return {"backbone": name_of(self.build), "optimizer": "adam", **settings}


def run_own_network(
    run: Run, manifest: Manifest, recipe: OwnNetwork, tracking: Tracking, loss: Loss | None
) -> None:
    """Train it, and write its record, model and report."""
    import keras

    from fridgesnap_ml.classification.paper.keras_head import head_loss
    from fridgesnap_ml.core.serving.flat_graph import flat_logits_model
    from fridgesnap_ml.core.training.loop import Batch, FitConfig, fit_resumably, shuffled_batches
    from fridgesnap_ml.core.training.schedules import ScheduledAdam

    start, classes, targets = time.perf_counter(), len(manifest.classes), manifest.targets
    train, val = manifest.indices("train"), manifest.indices("val")
    weights = photo_weights(manifest, recipe.class_weights)
    random.seed(recipe.seed)  # Keras draws each new layer's seed from this generator
    model = build_own(recipe.build, classes, recipe.size)

    def pixels(index: np.ndarray, view: View = WHOLE) -> np.ndarray:
        def read(at: int) -> np.ndarray:
            photo = manifest.photos[at]
            picture = read_for_model(read_unchanged(photo.path, photo.digest), recipe.size)
            return view.pixels(picture, photo.digest, recipe.size)

        return np.array(list(thread_map(read, index.tolist())), np.float32)

    def batches(epoch: int) -> Iterator[Batch]:
        view = AugmentedView(1 + epoch) if recipe.augment else WHOLE
        rng = np.random.default_rng([recipe.seed, epoch])
        for batch in shuffled_batches(train, recipe.batch_size, rng):
            yield pixels(batch, view), targets[batch], weights[batch]

    def validate() -> dict[str, float]:
        parts = np.array_split(val, -(-len(val) // recipe.batch_size))
        logits = np.concatenate([model.predict_on_batch(pixels(part)) for part in parts])
        return split_scores("val", logits, targets[val])

    constant = keras.optimizers.schedules.ExponentialDecay(recipe.learning_rate, 1, 1.0)
    accuracy = keras.metrics.SparseCategoricalAccuracy("accuracy")
    model.compile(
        ScheduledAdam(constant),
        head_loss(loss, classes, ends_in_softmax(model)),
        metrics=[accuracy],
    )
    name, steps = name_of(recipe.build), -(-len(train) // recipe.batch_size)
    config = FitConfig(
        name, recipe.max_epochs, steps, batches, validate, "val_accuracy", recipe.patience,
        tracking=tracking,
    )  # fmt: skip
    history, _ = fit_resumably(model, config, run.folder / "checkpoints")
    results = {"epochs": len(history), "seconds": time.perf_counter() - start}
    graph = flat_logits_model(users_part(model), classes, "none", recipe.size)
    write_own_model(run, manifest, graph, Record("own", recipe.stored, "ok", results, history))
    write_report(run, "own")
    shutil.rmtree(run.folder / "checkpoints")
