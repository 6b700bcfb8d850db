"""Where a sweep's trials run: in this process, or on a Ray cluster."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from data_tools.datasets.manifest import Manifest
from data_tools.support.errors import InputError
from fridgesnap_ml.classification.paper.config import Trial
from fridgesnap_ml.classification.paper.trial import (
    Executor,
    execute,
    failed,
    head_features,
    local_executor,
)
from fridgesnap_ml.core.backbones.registry import REGISTERED
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.record import Record
from fridgesnap_ml.core.training.cluster import extracting_on
from fridgesnap_ml.core.training.keras_objects import GIVEN
from fridgesnap_ml.core.training.losses import Loss
from fridgesnap_ml.core.training.tracking import Tracking


def _train(backbones: dict, objects: dict, folder: Path, *arguments: Any) -> Record:
    """A worker first learns the names that the user gave in the main process."""
    REGISTERED.update(backbones)
    GIVEN.update(objects)
    return execute(Run(folder), *arguments)


@contextmanager
def executor_for(
    address: str | None, run: Run, tracking: Tracking, loss: Loss | None = None
) -> Iterator[Executor]:
    if address and tracking.callbacks:
        raise InputError("callbacks cannot follow trials on a Ray cluster; use tensorboard")

    def on_cluster(run: Run, manifest: Manifest, trials: Sequence[Trial]) -> Iterator[Record]:
        assert cluster is not None
        photos = [replace(photo, path=photo.path.absolute()) for photo in manifest.photos]
        manifest, ready = replace(manifest, photos=photos), []
        for trial in trials:
            try:
                head_features(trial, manifest)
                ready.append(
                    (REGISTERED, GIVEN, run.folder.absolute(), manifest, trial, tracking, loss)
                )
            except InputError as error:
                yield failed(trial, error)
        yield from cluster.map(_train, ready, "Trials")

    with extracting_on(address, run) as cluster:
        yield on_cluster if cluster else local_executor(tracking, loss)
