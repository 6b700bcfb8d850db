"""One of our recipes in a run folder: its record, its model and the evidence for its report."""

import shutil
import time
from typing import TYPE_CHECKING, Any

import numpy as np

from data_tools.datasets.manifest import Manifest
from data_tools.support.console import say
from fridgesnap_ml.classification.linear.config import BEST, Distillation, Probe
from fridgesnap_ml.classification.linear.probe import (
    Descriptions,
    compiled_backbone_key,
    fit_probe,
    probe_features,
)
from fridgesnap_ml.classification.metrics import split_scores
from fridgesnap_ml.classification.reports import evidence
from fridgesnap_ml.classification.serving.saving import write_classifier
from fridgesnap_ml.core.backbones.registry import describe_weights
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.record import History, Record
from fridgesnap_ml.core.training.tracking import Tracking

if TYPE_CHECKING:
    import keras


def run_probe(
    run: Run,
    manifest: Manifest,
    recipe: Probe,
    distillation: Distillation | None,
    descriptions: Descriptions,
    tracking: Tracking,
) -> str:
    """Write the record, model and evidence, and return the trial's key."""
    from fridgesnap_ml.classification.linear.model import attach_probe, probe_model

    seen, val, seed = (
        manifest.indices("train", "val"),
        manifest.indices("val"),
        run.settings["seed"],
    )
    if distillation and not len(val):
        say("There are too few photos to distil on, so the backbone stays frozen")
        distillation = None
    key, history = "fine-tuned" if distillation else "probe", History()
    settings = {"backbone": "+".join(recipe.backbones), "size": recipe.size, "optimizer": "lda"}
    if distillation:
        from fridgesnap_ml.classification.training.distillation import distil

        start, folder = time.perf_counter(), run.folder / "checkpoints"
        student = distil(recipe, distillation, manifest, descriptions, folder, seed, tracking)
        fitted, features, history = student.probe, student.features, student.history
        graph = student.graph
        settings |= {"teacher": BEST.backbones[0], **vars(distillation)}
        settings["optimizer"] = distillation.optimizer or "adamw"
    else:
        features = probe_features(recipe, manifest.photos)
        start = time.perf_counter()
        fitted = fit_probe(recipe.reader, features, manifest, seen, descriptions)
        graph = attach_probe(recipe)
    model = probe_model(*graph, fitted.blend.head, fitted.open_set)

    logits, held_out = fitted.blend.head.logits(features), fitted.blend.held_out_logits
    results = {"seconds": time.perf_counter() - start, **evidence.score_splits(manifest, logits)}
    if "val_accuracy" in results:  # the head was fitted on validation too, so use its folds
        results |= split_scores("val", held_out[np.isin(seen, val)], manifest.targets[val])
    results |= evidence.known_scores(manifest, fitted.open_set, features, fitted.kept)
    if history:
        results |= {"epochs": len(history), "frozen_val_accuracy": student.frozen_accuracy}
    else:
        _report_as_one_epoch(model, results, tracking)
    if len(fitted.blend.tuning):
        run.write_table("tuning", fitted.blend.tuning)
        settings["penalty"] = fitted.blend.tuning.penalty[0]
    record = Record(key, settings | {"seed": seed}, "ok", results, history)
    evidence.save_test_logits(run, key, logits[manifest.indices("test")])
    run.write_record(record)

    say("Saving the model")
    card_fields: dict[str, Any] = {"quantize": recipe.quantize}
    if distillation:
        teacher = {f"teacher {n}": terms for n, terms in describe_weights(BEST.backbones).items()}
        card_fields["weights"] = describe_weights(recipe.backbones) | teacher
    else:
        card_fields["compiled_backbone"] = compiled_backbone_key(recipe)
    classifier = write_classifier(
        run.model_path, model, manifest, recipe.backbones, results, **card_fields
    )
    how = "fine-tuned" if distillation and student.is_tuned else "frozen"
    if distillation and student.is_tuned:
        how += f" with {settings['teacher']} as its teacher"
    title = f"{settings['backbone']} at {recipe.size} px, {how}, under a linear layer"
    evidence.write_evidence(run, manifest, key, title, classifier, features, held_out)
    shutil.rmtree(run.folder / "checkpoints", ignore_errors=True)
    return key


def _report_as_one_epoch(
    model: "keras.Model", results: dict[str, float], tracking: Tracking
) -> None:
    """Report the closed-form fit to callbacks as one epoch.

    Callbacks expect the model to have an optimiser, so it gets a placeholder.
    """
    import keras

    view = keras.Model(model.input, model.output)
    view.compile(keras.optimizers.Optimizer(0.0, name="lda"))
    with tracking.fit("probe", view, 1, 1) as events:
        events.emit("epoch_begin", 0)
        events.end_epoch(0, {k: v for k, v in results.items() if k.startswith(("train", "val"))})
