"""One trial's work, in a form that can run here or on another machine."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from data_tools.datasets.manifest import Manifest
from data_tools.support.errors import InputError
from data_tools.support.scratch import atomic
from fridgesnap_ml.classification.paper.augment import features_with_views
from fridgesnap_ml.classification.paper.config import Trial
from fridgesnap_ml.classification.paper.early_stopping import fit_head
from fridgesnap_ml.classification.paper.search import Score
from fridgesnap_ml.classification.reports.evidence import save_test_logits, score_splits
from fridgesnap_ml.core.backbones.registry import get_backbone
from fridgesnap_ml.core.features.store import Features, FeatureSpec
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.record import Record
from fridgesnap_ml.core.training.losses import Loss
from fridgesnap_ml.core.training.tracking import Tracking

HEAD_SUFFIX, VAL_SUFFIX = ".npz", ".val.npy"
POOLED = "pooled"  # the entry of a fine-tuned head's file that is not a weight

# Yields each trial's record as it ends. The caller commits it.
Executor = Callable[[Run, Manifest, Sequence[Trial]], Iterator[Record]]


def feature_spec(trial: Trial) -> FeatureSpec:
    backbone = get_backbone(trial.backbone)
    return FeatureSpec(backbone, trial.size, trial.scaling, pooled=backbone.ends_in_vector)


def head_features(trial: Trial, manifest: Manifest) -> Features:
    """With fine-tuning only that stage is augmented, which saves extracting each view twice."""
    augment = trial.augment and not trial.fine_tune
    return features_with_views(feature_spec(trial), manifest.photos, augment)


def validation_score(record: Record) -> Score:
    return max((epoch["val_accuracy"], -epoch["val_loss"]) for epoch in record.history)


def leader(run: Run) -> Record | None:
    """The finished trial that is best on validation."""
    finished = [record for record in run.records() if record.status == "ok"]
    return max(finished, key=lambda r: (validation_score(r), r.trial), default=None)


def failed(trial: Trial, error: Exception) -> Record:
    return Record(trial.key, asdict(trial) | trial.stored, "failed", cause=str(error))


def execute(
    run: Run, manifest: Manifest, trial: Trial, tracking: Tracking, loss: Loss | None
) -> Record:
    """Train one head. Its weights are written only if they could become the run's model."""
    checkpoints = run.folder / "checkpoints" / trial.key
    try:
        features = head_features(trial, manifest)
        start = time.perf_counter()
        fitted = fit_head(trial, features, manifest, tracking, loss)
        if trial.fine_tune:
            from fridgesnap_ml.classification.paper.fine_tuning import fine_tune

            fitted = fine_tune(trial, manifest, fitted, checkpoints, tracking, loss)
    except InputError as error:
        return failed(trial, error)
    results = {"epochs": len(fitted.history), "seconds": time.perf_counter() - start}
    record = Record(trial.key, asdict(trial) | trial.stored, "ok", results, fitted.history)
    save_test_logits(run, trial.key, fitted.logits[manifest.indices("test")])
    with atomic(run.trial_path(trial.key, VAL_SUFFIX)) as draft:
        np.save(draft, fitted.logits[manifest.indices("val")])
    best = leader(run)
    if (
        best is None
        or best.trial == trial.key
        or validation_score(record) >= validation_score(best)
    ):
        tuned: dict[str, Any] = {} if fitted.pooled is None else {POOLED: fitted.pooled}
        with atomic(run.trial_path(trial.key, HEAD_SUFFIX)) as draft:
            np.savez(draft, *fitted.weights, **tuned)
    shutil.rmtree(checkpoints, ignore_errors=True)
    return replace(record, results=results | score_splits(manifest, fitted.logits))


def local_executor(tracking: Tracking, loss: Loss | None = None) -> Executor:
    """Runs trials one after another in this process."""
    return lambda run, manifest, trials: (execute(run, manifest, t, tracking, loss) for t in trials)
