"""Several runs' classifiers as one model, which averages their probabilities."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from data_tools.datasets.manifest import Manifest
from data_tools.datasets.shared_test import shared_test_photos
from data_tools.datasets.stored import read_split
from data_tools.datasets.training_photos import TrainingPhotos
from data_tools.formats.listing import Photo
from data_tools.images.inputs import one_image
from data_tools.support.console import counted, progress, say
from data_tools.support.errors import InputError
from data_tools.support.files import printable
from data_tools.support.names import class_key
from fridgesnap_ml.classification.metrics import paired_difference
from fridgesnap_ml.classification.reports.page import write_report
from fridgesnap_ml.classification.serving.classifier import Classifier
from fridgesnap_ml.classification.serving.loading import load_classifier
from fridgesnap_ml.classification.training.own_model import write_own_model
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.record import Record
from fridgesnap_ml.core.serving.engines import content_key
from fridgesnap_ml.core.training.driver import Experiment, drive

if TYPE_CHECKING:
    import keras

_TRIAL = "ensemble"
_NO_TEST = (
    "Each of these runs' photos was trained on by some member, so there is no score. `evaluate` "
    "gives one on other photos."
)
_NOT_KNOWN = (
    "A member was saved without trained_on=, and may have learnt from any of these photos, so "
    "there is no score. `evaluate` gives one on other photos."
)


def ensemble(runs: Sequence[str | Path | Run], out: str | Path | None = None) -> Run:
    """Join classifiers into one ordinary model, scored on the photos that no member trained on.

    Args:
        runs: Two or more run folders, whose models have the same classes.
        out: The run folder. By default, one in `runs/` that is named after the members.

    Returns:
        The finished run. Its table "members" has the ensemble's paired gain over each member.

    >>> ensemble(["runs/small", "runs/small"]).table("members").member.tolist()
    ['runs/small', 'runs/small']
    """
    if isinstance(runs, str | Path) or len(runs) < 2:
        raise InputError("an ensemble needs at least two runs")
    opened = [run if isinstance(run, Run) else Run(run) for run in runs]
    members = [load_classifier(run.model_path) for run in opened]
    classes = members[0].classes
    for run, member in zip(opened, members, strict=True):
        if odd := set(map(class_key, classes)) ^ set(map(class_key, member.classes)):
            raise InputError(
                f"{opened[0].folder} and {run.folder} differ in the class {min(odd)!r}"
            )

    def execute(run: Run, manifest: Manifest) -> None:
        test = replace(manifest, photos=[p for p in manifest.photos if p.split == "test"])
        graph, cam_layers = _averaged(members)
        record = Record(_TRIAL, {"backbone": _TRIAL, "size": graph.input_shape[1]})
        weights = {name: terms for m in members for name, terms in m.card.weights.items()}
        seen = TrainingPhotos.joined([member.training_photos for member in members])
        title = f"the mean of {len(members)} models' probabilities"
        fields = {"cam_layers": cam_layers, "weights": weights, "training_photos": seen}
        write_own_model(run, test, graph, record, title, **fields)
        if test.photos:
            run.write_table("members", _gains(run, opened, members, test))
        write_report(run, _TRIAL)

    keys = [content_key(run.model_path, m.card) for run, m in zip(opened, members, strict=True)]
    settings = {"recipe": _TRIAL, "members": keys}
    experiment = Experiment(_TRIAL, settings, lambda _: _manifest(opened, members), execute)
    return drive(experiment, None, out)


def _manifest(runs: list[Run], members: list[Classifier]) -> Manifest:
    """All the runs' photos. One is in test only if it is new to every member."""
    spelling = {class_key(name): name for name in members[0].classes}
    roots = {run.data.root for run in runs}
    listed: dict[str, Photo] = {}
    splits = [read_split(run.folder / "split.csv") for run in runs]
    for photo in itertools.chain(*splits):
        name = photo.name if len(roots) == 1 or photo.crop else str(photo.path)
        listed.setdefault(photo.digest, replace(photo, name=name))
    seen = TrainingPhotos.joined([each.training_photos for each in members])
    new = shared_test_photos(splits) if seen.complete else set()
    unseen = [photo for photo in listed.values() if photo.digest in new]
    unseen = unseen and seen.unseen(unseen)
    no_test = _NO_TEST if seen.complete else _NOT_KNOWN
    test = {photo.digest for photo in unseen}
    photos = [
        replace(
            p, label=spelling[class_key(p.label)], split="test" if p.digest in test else "train"
        )
        for p in listed.values()
    ]
    summary = f"{counted(len(test), 'test photo')} that no member was trained on."
    say(summary if test else no_test)
    return Manifest(
        " and ".join(dict.fromkeys(run.data.title for run in runs)),
        Path(runs[0].data.root),
        photos,
        {},
        any(run.data.generated for run in runs),
        () if test else (no_test,),
        listed=tuple(members[0].classes),
        summary=summary,
    )


def _averaged(members: list[Classifier]) -> tuple["keras.Model", list[str]]:
    """One flat graph at the largest member's size, and the layers that Grad-CAM reads."""
    import keras
    from keras import layers, ops

    from fridgesnap_ml.classification.linear.model import with_answer
    from fridgesnap_ml.core.backbones.builders import inline
    from fridgesnap_ml.core.serving.flat_graph import copy_of

    size = max(member.card.size for member in members)
    pixels = keras.Input((size, size, 3), name="pixels")
    probabilities, knowns, cam_layers = [], [], []
    for number, member in enumerate(members, start=1):
        graph, side = copy_of(member.keras_model), member.card.size
        wanted = [x.output for x in graph.layers if x.name == "known"] + [
            graph.get_layer("logits").output
        ]
        for operation in graph.operations:
            operation.name = f"member{number}.{operation.name}"
        cam_layers += [f"member{number}.{name}" for name in member.card.cam_layers]
        x = pixels
        if size // side > 1:  # bilinear resizing alone would alias
            x = layers.AveragePooling2D(size // side, padding="same")(x)
        *known, logits = inline(
            graph, wanted, x if x.shape[1] == side else layers.Resizing(side, side)(x)
        )
        keys = list(map(class_key, member.classes))
        order = [keys.index(class_key(name)) for name in members[0].classes]
        probabilities.append(ops.take(ops.softmax(logits), np.array(order, "int32"), axis=-1))
        knowns += known

    def mean(parts: list[keras.KerasTensor]) -> keras.KerasTensor:
        return sum(parts[1:], parts[0]) / len(parts)

    logits = layers.Identity(name="logits")(ops.log(mean(probabilities) + 1e-12))
    log_odds = ops.log((mean(knowns) + 1e-6) / (1 + 1e-6 - mean(knowns))) if knowns else None
    # A copy, so that each layer belongs to this graph alone.
    return copy_of(with_answer(pixels, logits, log_odds)), cam_layers


def _gains(run: Run, runs: list[Run], members: list[Classifier], test: Manifest) -> pd.DataFrame:
    """Each member's accuracy on the ensemble's test photos, and the paired gain over it."""
    is_right = np.load(run.trial_path(_TRIAL, ".npy")).argmax(axis=1) == test.targets
    rows = []
    for own, member in zip(runs, members, strict=True):
        results = member.predictions([one_image(photo.path) for photo in test.photos], top=1)
        labels = [
            class_key(each.label or "") for each in progress(results, "Scoring", len(is_right))
        ]
        alone = np.array(labels) == [class_key(photo.label) for photo in test.photos]
        rows.append((printable(own.folder), alone.mean(), *paired_difference(is_right, alone)))
    return pd.DataFrame(rows, columns=["member", "test_accuracy", "gain", "gain_low", "gain_high"])
