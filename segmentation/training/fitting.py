"""Fit one model of a run, score it, and commit it with its record."""

import gc
import shutil
import time
from dataclasses import replace
from typing import Any

from data_tools.datasets.mask_set import MaskSet, Pair
from data_tools.datasets.photo_set import unchanged_image
from data_tools.datasets.training_photos import TrainingPhotos
from data_tools.support.console import progress
from data_tools.support.parallel import thread_map
from data_tools.support.scratch import atomic
from fridgesnap_ml.core.backbones.registry import describe_weights
from fridgesnap_ml.core.features.extract import fastest_spec
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.record import Record
from fridgesnap_ml.core.serving.card import Card
from fridgesnap_ml.core.serving.model import SavedModel
from fridgesnap_ml.core.tasks.registry import get_task, load_model
from fridgesnap_ml.core.training.own_network import users_part
from fridgesnap_ml.core.training.tracking import Tracking
from segmentation.config import NAMES, ModelConfig
from segmentation.reports.page import example_pictures
from segmentation.serving.from_names import NamesSegmenter, names_card
from segmentation.training.material import Material
from segmentation.training.own_model import flat_segmenter
from segmentation.zero_shot import learning
from segmentation.zero_shot.head import Head
from segmentation.zero_shot.scene import SIZE, read_scene
from segmentation.zero_shot.storage import head_model

_MOST_MASKS = 100  # a head from names gains little from more


def fit_network(run: Run, recipe: ModelConfig, dataset: MaskSet, tracking: Tracking) -> None:
    from segmentation.models.zoo import network_of
    from segmentation.training.stages import fit_in_stages

    gc.collect()  # a Keras model refers to itself, so the last one is still in memory
    seed, checkpoints = run.settings["seed"], run.folder / "checkpoints" / recipe.name
    parent = None
    if recipe.starts_from:
        parent = load_model(run.trial_path(recipe.starts_from, ".keras")).keras_model
    augment = run.settings.get("augment", False)
    model, kept, history = fit_in_stages(
        recipe, dataset, parent, checkpoints, seed, augment, tracking
    )

    network = network_of(recipe)
    cam_layers = [network.cam_layer]
    if recipe.build:
        trained = users_part(model.layers[1])
        model, cam_layers = flat_segmenter(trained, len(dataset.classes), "none", recipe.size)
    spec = network.cached and fastest_spec(network.cached, recipe.size)
    card = Card(
        network.objective.kind,
        dataset.classes,
        recipe.size,
        cam_layers,
        dataset.title,
        weights=describe_weights(network.backbones),
        quantize=network.quantize,
        compiled_backbone=spec.key if spec and spec.int8 else "",
        training_photos=_training_photos(dataset),
    )

    results = {"parameters": model.count_params(), "seconds": sum(e["seconds"] for e in history)}
    results |= {name: value for name, value in kept.items() if name.startswith("val_")}
    record = Record(recipe.name, recipe.columns | {"seed": seed}, "ok", results, history)
    commit(run, record, model, card, dataset)
    shutil.rmtree(checkpoints.parent)


def fit_names(run: Run, material: Material) -> None:
    """A segmenter from the class names, corrected by any masks."""
    assert material.descriptions is not None
    start, seed = time.perf_counter(), run.settings["seed"]
    (_, backgrounds), *foods = material.descriptions.items()
    head = Head.from_names(dict(foods), backgrounds)
    # Validation photos are held out only where they must choose between two models.
    pairs = material.part("train") + ([] if material.has_many_masks else material.part("val"))
    pairs = sorted(pairs, key=lambda pair: pair.photo.digest)[:_MOST_MASKS]

    def sample(pair: Pair) -> learning.Sample:
        scene = read_scene(unchanged_image(pair.photo))
        return learning.sample(head, scene, pair.labels(), len(pairs), seed)

    if pairs:
        samples = progress(thread_map(sample, pairs), "Learning from masks", len(pairs))
        head = learning.corrected(head, list(samples))
    results = {"seconds": time.perf_counter() - start}
    card = names_card(material.classes, material.title, _training_photos(material))
    segmenter = NamesSegmenter(card, head)
    if material.has_many_masks:
        held = [replace(photo, split="test") for photo in material.only("val").photos]
        tally = get_task(card.kind).tallied(segmenter, replace(material, photos=held))
        results["val_miou"] = tally.overall
    settings = {"name": NAMES, "size": SIZE, "masks": len(pairs), "seed": seed}
    record = Record(NAMES, settings, "ok", results)
    commit(run, record, head_model(head), card, material, segmenter)


def _training_photos(dataset: MaskSet) -> TrainingPhotos:
    return TrainingPhotos.of(dataset.only("train", "val").photos)


def commit(
    run: Run,
    record: Record,
    graph: Any,
    card: Card,
    dataset: MaskSet,
    model: SavedModel | None = None,
) -> SavedModel:
    """Save a Keras graph with its card, and its record with any test scores."""
    path = run.trial_path(record.trial, ".keras")
    model, tally, scores = get_task(card.kind).save_scored(path, graph, card, dataset, model)
    if tally:
        run.write_table(f"trials/{record.trial}", tally.per_class())
        if (confusion := tally.confusion()) is not None:
            run.write_table(f"trials/{record.trial}-confusion", confusion)
    pictures = example_pictures(model, dataset)
    run.write_record(replace(record, results=record.results | scores, pictures=pictures))
    return model


def choose_model(run: Run, trial: str) -> None:
    """Make a trial's model the run's."""
    with atomic(run.model_path) as draft:
        shutil.copyfile(run.trial_path(trial, ".keras"), draft)
