"""Several runs' models as one model, which averages their probabilities."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from data_tools.datasets.photo_set import PhotoSet
from data_tools.datasets.shared_test import shared_test_photos
from data_tools.datasets.training_photos import TrainingPhotos
from data_tools.support.console import counted, say
from data_tools.support.errors import InputError
from data_tools.support.files import printable
from data_tools.support.names import class_key
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.record import Record
from fridgesnap_ml.core.serving.card import Card
from fridgesnap_ml.core.serving.engines import content_key
from fridgesnap_ml.core.serving.model import SavedModel
from fridgesnap_ml.core.tasks.task import Task
from fridgesnap_ml.core.tools.compare import open_runs
from fridgesnap_ml.core.training.driver import drive
from fridgesnap_ml.core.training.recipe import Storing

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
    """Join models into one ordinary model, scored on the photos that no member trained on.

    Args:
        runs: Two or more run folders, whose models have the same task and classes.
        out: The run folder. By default, one in `runs/` that is named after the members.

    Returns:
        The finished run. Its table "members" has the ensemble's paired gain over each member.

    >>> ensemble(["runs/small", "runs/small"]).table("members").member.tolist()
    ['runs/small', 'runs/small']
    """
    if isinstance(runs, str | Path) or len(runs) < 2:
        raise InputError("an ensemble needs at least two runs")
    opened, task, members = open_runs(runs)
    classes = members[0].classes
    for run, member in zip(opened, members, strict=True):
        if odd := set(map(class_key, classes)) ^ set(map(class_key, member.classes)):
            raise InputError(
                f"{opened[0].folder} and {run.folder} differ in the class {min(odd)!r}"
            )

    def write(run: Run, dataset: PhotoSet) -> None:
        graph, cam_layers = _averaged(task, members)
        card = Card(
            members[0].card.kind,
            classes,
            graph.input_shape[1],
            cam_layers,
            dataset.title,
            weights={name: terms for m in members for name, terms in m.card.weights.items()},
            training_photos=TrainingPhotos.joined([member.training_photos for member in members]),
            extras=members[0].averaged_extras(members),
        )
        test = dataset.only("test")
        record = Record(_TRIAL, {"backbone": _TRIAL, "size": card.size})
        model = task.write_model(run, test, graph, card, record)
        if test.photos:
            joint, *alone = (task.tallied(each, test) for each in (model, *members))
            rows = [
                (
                    printable(name.folder if isinstance(name, Run) else name),
                    tally.overall,
                    *joint.gain_over(tally),
                )
                for name, tally in zip(runs, alone, strict=True)
            ]
            columns = ["member", f"test_{joint.score}", "gain", "gain_low", "gain_high"]
            run.write_table("members", pd.DataFrame(rows, columns=columns))
        task.write_report(run, _TRIAL)

    for member in members:
        member.keras_model  # noqa: B018  (an export, or a segmenter from names, is refused here)
    keys = [content_key(Path(member.path or ""), member.card) for member in members]
    settings = {"recipe": _TRIAL, "members": keys}
    dataset = _all_photos(opened, list(map(task.run_data, opened)), members)
    return drive(
        Storing(command=_TRIAL, settings=settings, dataset=dataset, write=write), None, out
    )


def _all_photos(runs: list[Run], datasets: list[PhotoSet], members: list[SavedModel]) -> PhotoSet:
    """All the runs' photos. One is in test only if it is new to every member."""
    joined = reduce(lambda first, second: first.joined(second), datasets)
    seen = TrainingPhotos.joined([each.training_photos for each in members])
    new = shared_test_photos([each.photos for each in datasets]) if seen.complete else set()
    distinct = {photo.digest: photo for photo in joined.photos}.values()
    unseen = [photo for photo in distinct if photo.digest in new]
    test = {photo.digest for photo in unseen and seen.unseen(unseen)}
    # The run names photos from the first member's folder, and any others by their whole paths.
    has_one_root = len({run.data.root for run in runs}) == 1
    firsts = {photo.path for photo in datasets[0].photos}
    photos = [
        replace(
            photo,
            name=photo.name
            if has_one_root or photo.crop or photo.path in firsts
            else str(photo.path),
            split="test" if photo.digest in test else "train",
        )
        for photo in distinct
    ]
    no_test = _NO_TEST if seen.complete else _NOT_KNOWN
    summary = f"{counted(len(test), 'test photo')} that no member was trained on."
    say(summary if test else no_test)
    return replace(
        joined,
        title=" and ".join(dict.fromkeys(run.data.title for run in runs)),
        photos=photos,
        left_out={},
        generated=any(run.data.generated for run in runs),
        notes=() if test else (no_test,),
        summary=summary,
    ).with_classes(members[0].classes)


def _averaged(task: Task, members: list[SavedModel]) -> tuple["keras.Model", list[str]]:
    """One flat graph at the largest member's size, and the layers that Grad-CAM reads."""
    import keras
    from keras import layers, ops

    from fridgesnap_ml.core.backbones.builders import inline
    from fridgesnap_ml.core.serving.flat_graph import copy_of

    size = max(member.card.size for member in members)
    pixels = keras.Input((size, size, 3), name="pixels")
    outputs, cam_layers = [], []
    for number, member in enumerate(members, start=1):
        graph, side = copy_of(member.keras_model), member.card.size
        wanted = {x.name: x.output for x in graph.layers if x.name in task.averaged_layers}
        for operation in graph.operations:
            operation.name = f"member{number}.{operation.name}"
        cam_layers += [f"member{number}.{name}" for name in member.card.cam_layers]
        x = pixels
        if size // side > 1:  # bilinear resizing alone would alias
            x = layers.AveragePooling2D(size // side, padding="same")(x)
        if x.shape[1] != side:
            x = layers.Resizing(side, side)(x)
        own = dict(zip(wanted, inline(graph, list(wanted.values()), x), strict=True))
        keys = list(map(class_key, member.classes))
        order = np.array([keys.index(class_key(name)) for name in members[0].classes], "int32")
        own[member.class_layer] = ops.take(own[member.class_layer], order, axis=-1)
        outputs.append(own)
    # A copy, so that each layer belongs to this graph alone.
    return copy_of(task.averaged(pixels, outputs)), cam_layers
