"""Fitting our multi-label model."""

import time
from collections.abc import Mapping, Sequence

import numpy as np

from data_tools.datasets.training_photos import TrainingPhotos
from data_tools.support.console import say
from data_tools.support.names import class_key
from fridgesnap_ml.classification.linear.config import Probe
from fridgesnap_ml.classification.linear.names import Names
from fridgesnap_ml.classification.linear.open_set import dense
from fridgesnap_ml.classification.linear.probe import compiled_backbone_key, probe_features
from fridgesnap_ml.core.backbones.registry import describe_weights, get_backbone
from fridgesnap_ml.core.numerics import sigmoid
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.record import Record
from fridgesnap_ml.core.serving.card import Card
from fridgesnap_ml.core.serving.engines import with_answer
from fridgesnap_ml.core.tasks.one_model import OneModelTask
from fridgesnap_ml.multilabel.data import LabelSets
from fridgesnap_ml.multilabel.head import fit_head
from fridgesnap_ml.multilabel.model import decided
from fridgesnap_ml.multilabel.scores import LabelSetTally

KIND, _TRIAL = "multi-label", "probe"


def fit(
    task: OneModelTask,
    run: Run,
    data: LabelSets,
    probe: Probe,
    descriptions: Mapping[str, Sequence[str]],
) -> None:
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
    tally, thresholds = LabelSetTally(data, data.classes), card.extras["thresholds"]
    for at in data.indices("test"):
        tally.add(data.photos[at], decided(sigmoid(head.linear.logits(features[at])), thresholds))
    task.write_model(run, data, graph, card, record, tally)
    if tally.photos:
        run.write_table("per_class", run.table("per_class").assign(threshold=thresholds))
    task.write_report(run, _TRIAL)
