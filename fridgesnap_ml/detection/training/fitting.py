"""Fitting a detector, and then its confidence."""

import random
import time
from functools import partial

import keras
import numpy as np
import pandas as pd

from data_tools.datasets.training_photos import TrainingPhotos
from data_tools.support.console import say
from fridgesnap_ml.classification.serving.classifier import likeliest
from fridgesnap_ml.core.backbones.registry import describe_weights
from fridgesnap_ml.core.features.extract import fastest_spec
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.record import Record
from fridgesnap_ml.core.runtime.hardware import keep_freed_memory
from fridgesnap_ml.core.serving.card import Card
from fridgesnap_ml.core.training.loop import FitConfig, fit_resumably
from fridgesnap_ml.core.training.schedules import scheduled, warm_cosine
from fridgesnap_ml.core.training.tracking import Tracking
from fridgesnap_ml.detection.boxes import corners
from fridgesnap_ml.detection.config import DetectorConfig
from fridgesnap_ml.detection.data import BoxSet
from fridgesnap_ml.detection.evaluation import is_ignored, rank
from fridgesnap_ml.detection.findings import Found
from fridgesnap_ml.detection.model import KIND
from fridgesnap_ml.detection.training import networks
from fridgesnap_ml.detection.training.confidence import Confidence
from fridgesnap_ml.detection.training.decoding import Peaks, with_boxes
from fridgesnap_ml.detection.training.feed import BoxFeed
from fridgesnap_ml.detection.training.likeness import Examples, box_embeddings, scene_embeddings
from fridgesnap_ml.detection.training.loss import cell_loss

_WEIGHT_DECAY = 0.05
_SCORING_BATCH = 4
_FAINTEST_BOX = 0.01  # less likely boxes change neither the AP nor the calibration
_LIKENESS_VIEWS = 400  # more change neither the axes nor the limits


def fit_detector(
    run: Run, data: BoxSet, config: DetectorConfig, seed: int, tracking: Tracking
) -> tuple[keras.Model, Card, Record]:
    """Train on the split "train". Validation photos only calibrate the probabilities."""
    start, spec = time.perf_counter(), fastest_spec(config.cached, config.size)
    keep_freed_memory()
    random.seed(seed)  # Keras draws each new layer's seed from this generator
    pixels = keras.Input((config.size, config.size, 3), name="pixels")
    network = getattr(networks, config.network)(pixels, len(data.classes))
    peaks = Peaks(network.cells)
    confidence = Confidence(peaks, network.embeddings)
    graph = with_boxes(pixels, peaks.boxes, confidence.scores)
    trained = keras.Model(network.features, network.cells)
    answering = keras.Model(network.features, [network.cells, graph.output])

    train, val = data.only("train"), data.only("val")
    feed = BoxFeed(train, spec, network, config.views_for(len(train.photos)))
    held_out = BoxFeed(val, spec, network) if val.photos else None

    def validate() -> dict[str, float]:
        if not held_out:
            return {}
        (found, loss), every = _answers(held_out, answering, data.classes), np.arange(len(held_out))
        scores = [
            rank(x, held_out.boxes, found, 0.5).average_precision(every) for x in data.classes
        ]
        return {"val_ap50": float(pd.Series(scores).dropna().mean()), "val_loss": loss}

    length = config.epoch_length(len(train.photos))
    steps = -(-length // config.batch_size)
    rate = warm_cosine(config.learning_rate, config.epochs * steps)
    trained.compile(scheduled(config.optimizer, rate, _WEIGHT_DECAY), cell_loss)
    batches = partial(
        feed.epoch, length=length, batch_size=config.batch_size, seed=seed,
        turned=config.turns_features,
    )  # fmt: skip
    monitor = "val_ap50" if held_out else "train_loss"
    fitting = FitConfig(
        config.name,
        config.epochs,
        steps,
        batches,
        validate,
        monitor,
        keep_last=True,
        tracking=tracking,
    )
    history, _ = fit_resumably(trained, fitting, run.folder / "checkpoints")

    say("Calibrating")
    boxes, scenes = _training_embeddings(feed, network, data.classes)
    confidence.of_box.fit(boxes)
    confidence.of_scene.fit(scenes)
    if held_out:
        confidence.calibrate(_answers(held_out, answering, data.classes)[0], held_out.boxes)
    card = Card(
        KIND,
        data.classes,
        config.size,
        [networks.MEANING],
        data.title,
        weights=describe_weights([config.backbone]),
        quantize=config.quantize,
        compiled_backbone=spec.key if spec.int8 else "",
        training_photos=TrainingPhotos.of(data.only("train", "val").photos),
    )
    results = {"parameters": graph.count_params(), "seconds": time.perf_counter() - start}
    results |= {name: value for name, value in history[-1].items() if name.startswith("val_")}
    return graph, card, Record(config.name, config.columns | {"seed": seed}, "ok", results, history)


def _batches(index: np.ndarray) -> list[np.ndarray]:
    return np.array_split(index, -(-len(index) // _SCORING_BATCH))


def _answers(
    feed: BoxFeed, answering: keras.Model, classes: list[str]
) -> tuple[list[list[Found]], float]:
    """Each example's boxes, in the form that `Confidence.calibrate` takes, and the mean loss."""

    def found(row: np.ndarray) -> Found:
        total = float(row[4:].sum())
        return Found(likeliest(classes, row[4:] / total, 1), tuple(corners(row[:4])), total)

    boxes, losses = [], []
    for index in _batches(np.arange(len(feed))):
        cells, answers = answering.predict_on_batch(feed.inputs(index))
        losses.append(float(cell_loss(feed.targets([feed.boxes[at] for at in index]), cells)))
        boxes += [[found(row) for row in own if row[4:].sum() > _FAINTEST_BOX] for own in answers]
    return boxes, float(np.mean(losses))


def _training_embeddings(
    feed: BoxFeed, network: networks.Network, classes: list[str]
) -> tuple[Examples, Examples]:
    """Those of the boxes, and of the whole scenes, in a sample of the views."""
    to_grids = keras.Model(network.features, keras.layers.Identity()(network.embeddings))
    wanted = [[box for box in own if not is_ignored(box)] for own in feed.boxes]
    shown = np.random.default_rng(0).permutation([at for at, own in enumerate(wanted) if own])
    boxes, scenes = [], []
    for index in _batches(shown[:_LIKENESS_VIEWS]):
        for at, grid in zip(index, to_grids.predict_on_batch(feed.inputs(index)), strict=True):
            places = np.array([[box.box for box in wanted[at]]], np.float32)
            rows = np.asarray(box_embeddings(grid[np.newaxis], places))[0]
            boxes += [
                (row, classes.index(x.label), feed.groups[at])
                for row, x in zip(rows, wanted[at], strict=True)
            ]
            scenes.append((np.ravel(scene_embeddings(grid[np.newaxis])), 0, feed.groups[at]))
    return Examples(*map(np.array, zip(*boxes, strict=True))), Examples(
        *map(np.array, zip(*scenes, strict=True))
    )
