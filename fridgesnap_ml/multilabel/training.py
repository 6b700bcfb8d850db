"""Fitting our multi-label model, and saving a run's model with its scores."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from data_tools.datasets.photo_set import PhotoSet
from data_tools.datasets.training_photos import TrainingPhotos
from data_tools.images.decode import read_photo
from data_tools.support.console import say
from data_tools.support.names import class_key
from data_tools.support.pages import photo_uri
from data_tools.support.scratch import atomic
from fridgesnap_ml.classification.linear.config import Probe
from fridgesnap_ml.classification.linear.names import Names
from fridgesnap_ml.classification.linear.open_set import dense
from fridgesnap_ml.classification.linear.probe import compiled_backbone_key, probe_features
from fridgesnap_ml.core.backbones.registry import describe_weights, get_backbone
from fridgesnap_ml.core.numerics import sigmoid
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.record import Record
from fridgesnap_ml.core.serving.card import Card, attach_card
from fridgesnap_ml.core.serving.engines import engine_after_training, with_answer
from fridgesnap_ml.core.tasks.registry import get_task
from fridgesnap_ml.core.tasks.tally import Tally
from fridgesnap_ml.core.tools.evaluate import tallied
from fridgesnap_ml.multilabel.data import LabelSets
from fridgesnap_ml.multilabel.head import fit_head
from fridgesnap_ml.multilabel.model import MultiLabelClassifier
from fridgesnap_ml.multilabel.report import write_report
from fridgesnap_ml.multilabel.scores import LabelSetTally

if TYPE_CHECKING:
    import keras

KIND, _TRIAL = "multi-label", "probe"
_PICTURES = 18


def fit(run: Run, data: LabelSets, probe: Probe, descriptions: Mapping[str, Sequence[str]]) -> None:
    from fridgesnap_ml.classification.linear.model import attach_probe

    features, start = probe_features(probe, data.photos), time.perf_counter()
    true = np.array([data.target(at) for at in range(len(data.photos))])
    names = np.zeros((features.shape[1], len(data.classes)), np.float32)
    if probe.reader:
        by_key = {class_key(name): others for name, others in descriptions.items()}
        described = {name: by_key.get(class_key(name), ()) for name in data.classes}
        names = Names(probe.reader, described, features.shape[1]).head().kernel
    seen = data.indices("train", "val")
    head = fit_head(features[seen], true[seen], data.groups[seen], names)
    run.write_table("tuning", head.tuning)
    settings = {"backbone": "+".join(probe.backbones), "size": probe.size}
    record = Record(_TRIAL, settings, "ok", {"seconds": time.perf_counter() - start})

    say("Saving the model")
    pixels, pooled = attach_probe(probe)
    graph = with_answer(pixels, dense(pooled, head.linear, "logits"), activation="sigmoid")
    card = Card(
        KIND,
        data.classes,
        probe.size,
        [get_backbone(name).map_layer for name in probe.backbones],
        data.title,
        weights=describe_weights(probe.backbones),
        quantize=probe.quantize,
        compiled_backbone=compiled_backbone_key(probe),
        training_photos=TrainingPhotos.of(data.only("train", "val").photos),
        extras={"thresholds": head.thresholds.round(4).tolist()},
    )
    # The test photos' features are at hand, so the backbone need not see them again.
    tally = LabelSetTally(data, data.classes)
    for at in data.indices("test"):
        chances = sigmoid(head.linear.logits(features[at]))
        tally.add(data.photos[at], np.stack([chances, chances >= card.extras["thresholds"]]))
    write_model(run, data, graph, card, record, tally)
    write_report(run)


def write_model(
    run: Run,
    data: PhotoSet,
    graph: "keras.Model",
    card: Card,
    record: Record,
    tally: Tally | None = None,
) -> MultiLabelClassifier:
    """Save the model, and its record with its scores on any test photos."""
    scores, pictures = {}, []
    with atomic(run.model_path) as draft:
        graph.save(draft)
        model = MultiLabelClassifier(card, engine_after_training(draft, card, graph))
        if len(data.indices("test")):
            tally = tally or tallied(get_task(KIND), model, data)
            scores = {f"test_{name}": value for name, value in tally.summary().items()}
            run.write_table("per_class", tally.per_class().assign(threshold=model.thresholds))
            pictures = [_write_predictions(run, tally)]
        attach_card(draft, replace(card, scores=scores))
    run.write_record(replace(record, results=record.results | scores, pictures=pictures))
    return model


def _write_predictions(run: Run, tally: Tally) -> list[tuple[str, str]]:
    """Write each test photo's labels, and return pictures of the worst answers."""
    rows = [
        (photo.name, "; ".join(tally.dataset.shown(photo)), said, tally.main_score(np.array([at])))
        for at, (photo, said) in enumerate(zip(tally.photos, tally.said, strict=True))
    ]
    table = pd.DataFrame(rows, columns=["path", "label", "predicted", "f1"])
    run.write_table("predictions", table)
    return [
        (
            photo_uri(read_photo(tally.photos[row.Index].path, 192), 160),
            f"{row.path}\nlabelled: {row.label or 'none'}\nsaid: {row.predicted or 'none'}",
        )
        for row in table.query("f1 < 1").nsmallest(_PICTURES, "f1").itertuples()
    ]
