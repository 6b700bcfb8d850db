"""Training a classifier that the user's own function builds."""

import random
import shutil
import time
from typing import Any

import numpy as np

from data_tools.datasets.manifest import Manifest
from data_tools.images.decode import read_for_model
from data_tools.images.index import read_unchanged
from data_tools.images.views import WHOLE, View
from data_tools.support.parallel import thread_map
from fridgesnap_ml.classification.feed import Feed
from fridgesnap_ml.classification.paper.augment import AugmentedView
from fridgesnap_ml.classification.paper.early_stopping import photo_weights
from fridgesnap_ml.classification.paper.keras_head import compile_classifier
from fridgesnap_ml.classification.training.own_model import write_own_model
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.record import Record
from fridgesnap_ml.core.serving.flat_graph import flat_logits_model
from fridgesnap_ml.core.training.loop import Batch
from fridgesnap_ml.core.training.losses import Loss
from fridgesnap_ml.core.training.own_network import (
    Builder,
    build_own,
    ends_in_softmax,
    name_of,
    users_part,
)
from fridgesnap_ml.core.training.schedules import scheduled
from fridgesnap_ml.core.training.tracking import Tracking


def run_own_network(
    run: Run,
    manifest: Manifest,
    build: Builder,
    loss: Loss | None,
    tracking: Tracking,
    **settings: Any,
) -> str:
    """Train it with the `settings` of `OwnNetwork`, and write its record and model."""
    start, size, targets = time.perf_counter(), settings["size"], manifest.targets
    weights = photo_weights(manifest, settings["class_weights"])
    random.seed(settings["seed"])  # Keras draws each new layer's seed from this generator
    model = build_own(build, len(manifest.classes), size)

    def pixels(index: np.ndarray, view: View = WHOLE) -> np.ndarray:
        def read(at: int) -> np.ndarray:
            photo = manifest.photos[at]
            picture = read_for_model(read_unchanged(photo.path, photo.digest), size)
            return view.pixels(picture, photo.digest, size)

        return np.array(list(thread_map(read, index.tolist())), np.float32)

    def batch(index: np.ndarray, epoch: int) -> Batch:
        view = AugmentedView(1 + epoch) if settings["augment"] else WHOLE
        return pixels(index, view), targets[index], weights[index]

    train, folder = manifest.indices("train"), run.folder / "checkpoints"
    feed = Feed(manifest, train, batch, pixels, settings["batch_size"], [settings["seed"]])
    optimizer = scheduled(settings["optimizer"], settings["learning_rate"])
    compile_classifier(model, optimizer, loss, ends_in_softmax(model))
    options = {"patience": settings["patience"], "tracking": tracking}
    history, _ = feed.fit(model, folder, name_of(build), settings["max_epochs"], **options)
    results = {"epochs": len(history), "seconds": time.perf_counter() - start}
    graph = flat_logits_model(users_part(model), len(manifest.classes), "none", size)
    write_own_model(run, manifest, graph, Record("own", settings, "ok", results, history))
    shutil.rmtree(folder)
    return "own"
