"""A user's own Keras classifier, saved as one of ours."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from data_tools.datasets.manifest import Manifest
from data_tools.datasets.training_photos import TrainingPhotos
from data_tools.images.decode import read_square
from data_tools.support.console import progress
from data_tools.support.errors import InputError
from data_tools.support.parallel import thread_map
from fridgesnap_ml.classification.linear.probe import fit_probe_on_tuned
from fridgesnap_ml.classification.reports import evidence
from fridgesnap_ml.classification.reports.page import write_report
from fridgesnap_ml.classification.serving.classifier import Classifier
from fridgesnap_ml.classification.serving.saving import write_classifier
from fridgesnap_ml.core.numerics import unit_length
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.record import Record
from fridgesnap_ml.core.runtime.host import building_models
from fridgesnap_ml.core.serving.card import UNKNOWN_DATA, checked_class_names
from fridgesnap_ml.core.serving.engines import ANSWER, with_answer
from fridgesnap_ml.core.training.dataset import Dataset
from fridgesnap_ml.core.training.driver import drive
from fridgesnap_ml.core.training.recipe import Storing

if TYPE_CHECKING:
    import keras

_TRIAL, _BATCH = "own", 32
_NO_DATA = "This model was saved without its data, so it has no score. `evaluate` gives it one."


@building_models()
def save_classifier(
    model: "keras.Model | str | Path",
    classes: Sequence[str],
    out: str | Path,
    *,
    trained_on: Dataset | None = None,
    preprocessing: str | Callable = "none",
    size: int | None = None,
) -> Run:
    """Save your own Keras classifier as a run folder, which every call and command then takes.

    Args:
        model: From a batch of RGB photos to logits or probabilities; or its `.keras` file.
        classes: The names of its outputs, in order.
        out: The run folder to write.
        trained_on: The `load_dataset` whose train and validation splits it was trained on. It is
            then scored on the test split, is never scored on the rest, and can say "none of these".
        preprocessing: What the model expects, as in `register_backbone`. By default, 0-255.
        size: The side of its input, if the model leaves that open.

    Returns:
        The finished run, with its `model_path` and `report_path`.

    >>> data = load_dataset("photos")
    >>> model = keras.Sequential([keras.Input((32, 32, 3)), keras.layers.Conv2D(8, 3)])
    >>> model.add(keras.layers.GlobalAveragePooling2D())
    >>> model.add(keras.layers.Dense(3, "softmax"))
    >>> model.compile("adam", "sparse_categorical_crossentropy")
    >>> history = model.fit(data.tf_dataset("train", size=32), verbose=0, shuffle=False)
    >>> run = save_classifier(model, data.classes, "runs/own", trained_on=data)
    """
    from fridgesnap_ml.core.backbones.custom import model_digest
    from fridgesnap_ml.core.serving.flat_graph import copy_of, flat_logits_model

    names = checked_class_names(classes)
    manifest = _manifest(trained_on, names)
    graph = copy_of(model)
    # One of ours that Keras saved again has its logits and its `known` already.
    is_ours = {ANSWER, "logits"} <= {layer.name for layer in graph.layers}
    if not is_ours or graph.output_shape[-1] != len(names):
        graph = flat_logits_model(model, len(names), preprocessing, size)
    if len(graph.output_shape) != 2:
        raise InputError("the model gives a map of classes; save it with save_segmenter")
    settings = {"recipe": _TRIAL, "size": graph.input_shape[1], "weights": model_digest(graph)}

    def execute(run: Run, manifest: Manifest) -> None:
        write_own_model(run, manifest, graph, Record(_TRIAL, settings))
        write_report(run, _TRIAL)

    storing = Storing(command="save_classifier", settings=settings, dataset=manifest, write=execute)
    return drive(storing, None, out)


def _manifest(trained_on: Dataset | None, classes: list[str]) -> Manifest:
    if trained_on is None:
        return Manifest(UNKNOWN_DATA, Path(), [], {}, False, (_NO_DATA,), "", (*classes,))
    if not (isinstance(trained_on, Dataset) and isinstance(trained_on.checked, Manifest)):
        raise InputError(
            "trained_on= takes what load_dataset returns, so that its splits are known"
        )
    if missing := set(trained_on.classes) - set(classes):
        raise InputError(f"the data has the class {min(missing)!r}, which classes= lacks")
    return replace(trained_on.checked, listed=tuple(classes))


def write_own_model(
    run: Run,
    manifest: Manifest,
    graph: "keras.Model",
    record: Record,
    title: str = "your own model",
    **card_fields: Any,
) -> Classifier:
    """Score a flat graph that has a `logits` layer, and write its record, model and evidence."""
    import keras

    from fridgesnap_ml.core.serving.flat_graph import last_feature_map

    start, logits_tensor = time.perf_counter(), graph.get_layer("logits").output
    ours = [x for x in graph.layers if x.name.endswith(".features") and len(x.output.shape) == 4]
    maps = ours or list(filter(None, [last_feature_map(graph)]))
    pooled = keras.layers.GlobalAveragePooling2D()(maps[-1].output) if maps else logits_tensor
    features, logits = _run_on(keras.Model(graph.input, [pooled, logits_tensor]), manifest)
    features, seen = unit_length(features), manifest.indices("train", "val")
    results = {"seconds": time.perf_counter() - start} | record.results
    results |= evidence.score_splits(manifest, logits)
    held_out, known = logits[seen], None
    card_fields.setdefault("cam_layers", [layer.name for layer in maps])
    if len(seen):
        # The model has seen these photos, so a cross-validated linear head judges their labels.
        linear = fit_probe_on_tuned(features, manifest)[0]
        held_out = linear.blend.held_out_logits
    else:
        card_fields.setdefault("training_photos", TrainingPhotos(complete=False))
    if not any(layer.name == ANSWER for layer in graph.layers):
        if len(seen) and maps:
            results |= evidence.known_scores(manifest, linear.open_set, features, linear.kept)
            known = linear.open_set.layers(keras.layers.UnitNormalization()(pooled))
        graph = with_answer(graph.input, logits_tensor, known)

    evidence.save_test_logits(run, record.trial, logits[manifest.indices("test")])
    run.write_record(replace(record, results=results))
    classifier = write_classifier(run.model_path, graph, manifest, [], results, **card_fields)
    evidence.write_evidence(run, manifest, record.trial, title, classifier, features, held_out)
    return classifier


def _run_on(model: "keras.Model", manifest: Manifest) -> list[np.ndarray]:
    """Each of a model's outputs for every photo."""
    photos, size = manifest.photos, model.input_shape[1]

    def decode(start: int) -> np.ndarray:
        return np.array([read_square(p.path, size) for p in photos[start : start + _BATCH]], "f4")

    starts = range(0, len(photos), _BATCH)
    batches = progress(thread_map(decode, starts), "Scoring", len(starts), "batch")
    empty = [np.empty((0, output.shape[-1]), np.float32) for output in model.outputs]
    return [
        np.concatenate(x) for x in zip(empty, *map(model.predict_on_batch, batches), strict=True)
    ]
