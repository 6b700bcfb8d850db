"""A sequence of recipes, from data to report: one model with its parents, or the ablation."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from data_tools.datasets.folds import folds_of
from data_tools.datasets.mask_set import MaskSet, load_masks
from data_tools.datasets.sources import Data, read_source
from data_tools.datasets.training_photos import TrainingPhotos
from data_tools.support.console import say
from data_tools.support.errors import InputError
from data_tools.support.files import fingerprint
from data_tools.support.scratch import atomic
from fridgesnap_ml.core.backbones.registry import describe_weights, registered_weights
from fridgesnap_ml.core.features.extract import fastest_spec
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.record import Record
from fridgesnap_ml.core.serving.card import Card, attach_card
from fridgesnap_ml.core.serving.engines import engine_after_training
from fridgesnap_ml.core.training.cluster import extracting_on
from fridgesnap_ml.core.training.driver import Experiment, drive
from fridgesnap_ml.core.training.losses import Loss
from fridgesnap_ml.core.training.own_network import (
    Builder,
    checked_rows,
    network_digest,
    users_part,
)
from fridgesnap_ml.core.training.tracking import Callbacks, Tracking
from segmentation import config
from segmentation.config import Recipe
from segmentation.reports.page import example_pictures, write_report
from segmentation.serving.evaluation import score_model
from segmentation.serving.segmenter import Segmenter, load_segmenter
from segmentation.training.customise import recipes_for
from segmentation.training.own_model import flat_segmenter

_ABLATION = "segmentation.ablation"


def train(
    data: Data,
    out: str | Path | None = None,
    recipe: str | Builder | None = None,
    *,
    classes: Sequence[str] = (),
    backbones: str | Sequence[str] | None = None,
    loss: Loss | None = None,
    class_weights: bool = False,
    folds: int | None = None,
    size: int | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    limit: int | None = None,
    augment: bool = False,
    seed: int = 0,
    split_seed: int = 0,
    ray: str | None = None,
    callbacks: Callbacks | None = None,
    tensorboard: bool = False,
) -> Run:
    """Train one segmenter into `out`, and first any model that it starts from.

    A setting that is None keeps the recipe's value.

    Args:
        data: Any data set with masks or outlines.
        out: The run folder. By default, one in `runs/` that is named after the settings and data.
        recipe: "best", one of the paper's models such as "unet", or your own function
            `build(classes, size)`, which returns a Keras model that takes RGB in 0-255. The
            default is "best", or "unet" with `backbones`.
        classes: What the values mean in masks that are given in memory, background first.
        backbones: A convolutional backbone, as the U-Net's encoder.
        loss: "cross-entropy", "dice", "focal", a sum such as "dice+focal", or a Keras loss. A
            function of your own is given class indices and logits.
        class_weights: Weigh each pixel so that all classes count alike.
        folds: Also cross-validate with this many folds, into the table "folds".
        size: The side of the model's input, in pixels.
        epochs: How many each model trains for.
        learning_rate: The schedule's peak. A model that goes on from another takes a tenth.
        batch_size: Photos in each step.
        limit: Use at most this many photos in all.
        augment: Flip and crop for the paper's segmenters, which the paper does not.
        seed: Decides the starting weights and the batches.
        split_seed: Decides the split.
        ray: The address of a Ray cluster that extracts the features of "best", or "local".
        callbacks: Keras callbacks, or a function from each model's name to new ones.
        tensorboard: Write each epoch's scores to `out/tensorboard`.

    Returns:
        The finished run, with its `model_path`, `report_path` and tables.

    >>> train("trays", "runs/trays", "fcn", size=32, epochs=1).model_path.name
    'model.keras'
    """
    wanted = recipes_for(recipe, backbones, loss, class_weights)
    last = wanted[-1]
    if augment and not last.may_augment:
        raise InputError("augmenting is a choice for the paper's segmenters only; best always does")
    settings: dict[str, Any] = {"model": last.name, "size": size, "epochs": epochs, "limit": limit}
    settings |= {"learning_rate": learning_rate, "batch_size": batch_size, "augment": augment}
    settings |= {"seed": seed, "split_seed": split_seed}
    settings |= {name: last.columns.get(name) for name in ("backbone", "loss", "class_weights")}
    settings |= {"folds": folds, **registered_weights([last.backbone])}
    if last.build:
        settings["network"] = network_digest(last.build, size or last.size)
    if not isinstance(data, str | Path):
        data = read_source(data, "outlines", classes)
    elif classes:
        raise InputError("classes= is for masks in memory; a data set on disk has its own list")
    tracking = Tracking.of(callbacks, tensorboard)
    return _run("segmentation.train", wanted, data, out, settings, tracking, ray)


def ablation(
    data: Data,
    out: str | Path | None = None,
    *,
    own: Mapping[str, Builder] | None = None,
    size: int | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    limit: int | None = None,
    seed: int = 0,
    split_seed: int = 0,
    callbacks: Callbacks | None = None,
    tensorboard: bool = False,
) -> Run:
    """Run the paper's experiments and our two controls.

    Args:
        data: Any data set with masks or outlines.
        out: As in `train`.
        own: Your own networks as further rows of Table 4, each a name with a function as `train`
            takes it. They train as the U-Net does.
        size: The side of every model's input, in place of the paper's 256 and 512 px.
        epochs: How many each model trains for, in place of the paper's 50.
        learning_rate: As in `train`.
        batch_size: As in `train`.
        limit: As in `train`.
        seed: As in `train`.
        split_seed: As in `train`.
        callbacks: As in `train`.
        tensorboard: As in `train`.

    Returns:
        The finished run, whose tables include "table4", "table5" and "averages".

    >>> run = ablation("sample", **SCALES["smallest"])
    >>> run.table("table4").model[0]
    'fcn'
    """
    settings = {"size": size, "epochs": epochs, "limit": limit, "learning_rate": learning_rate}
    settings |= {"batch_size": batch_size, "seed": seed, "split_seed": split_seed}
    tracking = Tracking.of(callbacks, tensorboard)
    wanted, networks = [*config.TABLE_4, *config.TABLE_5], checked_rows(own, (*config.RECIPES,))
    return _run(_ABLATION, wanted, data, out, settings, tracking, None, networks)


def _run(
    command: str,
    wanted: Sequence[Recipe],
    data: Data,
    out: str | Path | None,
    settings: dict[str, Any],
    tracking: Tracking,
    ray: str | None = None,
    own: Mapping[str, Builder] | None = None,
) -> Run:
    changes = {name: settings[name] for name in ("size", "epochs", "learning_rate", "batch_size")}
    customised = [recipe.with_settings(**changes) for recipe in wanted]

    def plan(dataset: MaskSet) -> list[Recipe]:
        return [recipe.for_photos(len(dataset.part("train"))) for recipe in customised]

    def execute(run: Run, dataset: MaskSet) -> None:
        with extracting_on(ray, run):
            winner = _execute(run, dataset, plan(dataset), tracking.inside(run.folder))
        others = {}
        for name, build in (own or {}).items():
            digest = fingerprint(network_digest(build, customised[0].size))[:8]
            split, folder = run.folder / "split.csv", run.folder / "own" / f"{name}-{digest}"
            others[name] = train(split, folder, build, seed=settings["seed"], **changes).records()[
                0
            ]
        write_report(run, winner, others)

    load = partial(load_masks, data, settings["limit"], settings["split_seed"])
    experiment = Experiment(
        command,
        settings,
        load,
        execute,
        lambda dataset: [recipe.columns for recipe in plan(dataset)],
        # The user's functions may have changed, which only their own runs can tell.
        lambda run: run.is_finished and not own,
        [partial(load, fold=fold) for fold in folds_of(settings.get("folds"))],
        "test_multilabel_f1" if wanted[-1].network == "multilabel" else "test_miou",
    )
    return drive(experiment, data, out)


def _execute(run: Run, dataset: MaskSet, plan: list[Recipe], tracking: Tracking) -> str:
    """Train what the run lacks, and return the name of the model that becomes `model.keras`."""
    left = []
    for recipe in plan:
        record = run.record(recipe.name)
        if not (record and run.trial_path(recipe.name, ".keras").exists()):
            left.append(recipe)
        elif left and not recipe.columns.items() <= record.settings.items():
            raise InputError(f"{run.folder} holds {recipe.name} from another recipe")
    if len(left) > 1:
        from segmentation.training.estimate import estimate_seconds

        seconds = estimate_seconds(left, len(dataset.part("train")), len(dataset.classes))
        hours, minutes = divmod(1 + int(seconds // 60), 60)
        say(f"{len(left)} models to train, in roughly {hours} h {minutes} min")
    for recipe in left:
        _train_one(run, recipe, dataset, tracking)
    winner = plan[-1].name
    if run.command == _ABLATION:
        winner = max(run.records(), key=lambda record: record.results.get("val_miou", -1)).trial
    with atomic(run.model_path) as draft:
        shutil.copyfile(run.trial_path(winner, ".keras"), draft)
    return winner


def _train_one(run: Run, recipe: Recipe, dataset: MaskSet, tracking: Tracking) -> None:
    import keras

    from segmentation.models.zoo import network_of
    from segmentation.training.stages import fit_in_stages

    keras.backend.clear_session()
    seed, checkpoints = run.settings["seed"], run.folder / "checkpoints" / recipe.name
    parent = None
    if recipe.starts_from:
        parent = load_segmenter(run.trial_path(recipe.starts_from, ".keras")).keras_model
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
        training_photos=TrainingPhotos.of(
            pair.photo for pair in dataset.pairs if pair.photo.split != "test"
        ),
    )
    with atomic(run.trial_path(recipe.name, ".keras")) as draft:
        model.save(draft)
        segmenter = Segmenter(card, engine_after_training(draft, card, model))
        tested = score_model(segmenter, dataset)
        scores = {f"test_{name}": value for name, value in tested.scores.items()}
        attach_card(draft, replace(card, scores=scores))
    if tested.per_class is not None:
        run.write_table(f"trials/{recipe.name}", tested.per_class)
    results = {"parameters": model.count_params(), "seconds": sum(e["seconds"] for e in history)}
    results |= scores | {name: value for name, value in kept.items() if name.startswith("val_")}
    pictures = example_pictures(segmenter, dataset)
    settings = recipe.columns | {"seed": seed}
    run.write_record(Record(recipe.name, settings, "ok", results, history, pictures))
    shutil.rmtree(checkpoints.parent)
