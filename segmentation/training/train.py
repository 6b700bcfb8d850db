"""A sequence of recipes, from data to report: one model with its parents, or the ablation."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from data_tools.datasets.folds import folds_of
from data_tools.datasets.mask_set import MaskSet
from data_tools.datasets.sources import Data, read_source
from data_tools.support.console import say
from data_tools.support.errors import InputError, option
from data_tools.support.files import fingerprint
from data_tools.support.outputs import require_outside
from data_tools.support.scratch import atomic
from fridgesnap_ml.core.backbones.registry import registered_weights
from fridgesnap_ml.core.class_names import Classes
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.training.cluster import extracting_on
from fridgesnap_ml.core.training.driver import Experiment, drive
from fridgesnap_ml.core.training.losses import Loss
from fridgesnap_ml.core.training.own_network import (
    Builder,
    checked_rows,
    network_digest,
)
from fridgesnap_ml.core.training.tracking import Callbacks, Tracking
from segmentation import config
from segmentation.config import Recipe
from segmentation.reports.page import write_report
from segmentation.serving.loading import load_segmenter
from segmentation.training.customise import recipes_for
from segmentation.training.drafts import with_drafts
from segmentation.training.fitting import fit_names, fit_network
from segmentation.training.material import Material, load_material

_ABLATION = "segmentation.ablation"


def train(
    data: Data | None = None,
    out: str | Path | None = None,
    recipe: str | Builder | None = None,
    *,
    classes: Classes | None = None,
    unlabelled: str | Path | None = None,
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
        data: Any data set with masks, outlines or boxes. With `classes`, there need be none.
        out: The run folder. By default, one in `runs/` that is named after the settings and data.
        recipe: "best", one of the paper's models such as "unet", or your own function
            `build(classes, size)`, which returns a Keras model that takes RGB in 0-255. The
            default is "best", or "unet" with `backbones`.
        classes: The foods' names, to learn from them too: a file with a name a line, a list, or a
            mapping to descriptions. For masks in memory, what their values mean, background first.
        unlabelled: A folder of photos, on which the model then teaches a small one that exports.
        backbones: A convolutional backbone, as the U-Net's encoder.
        loss: "cross-entropy", "dice", "focal", a sum such as "dice+focal", or a Keras loss. A
            function of your own is given class indices and what the model outputs.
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
    if not (data is None or isinstance(data, str | Path)):
        if isinstance(classes, str | Path | Mapping):
            raise InputError("for masks in memory, classes= is the list of what their values mean")
        data, classes = read_source(data, "outlines", classes or ()), None
    if data is None or classes is not None or unlabelled is not None:
        _check_with_names(settings, data, classes, unlabelled, out)
        settings["names"] = True
    load = partial(load_material, data, classes, unlabelled)
    tracking = Tracking.of(callbacks, tensorboard)
    return _run("segmentation.train", wanted, data, load, out, settings, tracking, ray)


def _check_with_names(
    settings: Mapping[str, Any],
    data: Data | None,
    classes: Classes | None,
    unlabelled: str | Path | None,
    out: str | Path | None,
) -> None:
    if data is None and classes is None:
        raise InputError(f"give {option('data')}, {option('classes')} or both")
    if settings["model"] != config.DEFAULT:
        raise InputError(
            f"{option('classes')} and {option('unlabelled')} are for the recipe {config.DEFAULT}"
        )
    if unlabelled is not None and out is not None:
        require_outside(Path(out), Path(unlabelled))
    unused = [] if data is not None else ["folds", "limit"]
    if data is None and unlabelled is None:
        unused += ["size", "epochs", "learning_rate", "batch_size", "loss", "class_weights"]
    if given := next((name for name in unused if settings[name]), None):
        raise InputError(f"{option(given)} does nothing without {option('data')}")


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
    load = partial(load_material, data, None, None)
    return _run(_ABLATION, wanted, data, load, out, settings, tracking, None, networks)


def _run(
    command: str,
    wanted: Sequence[Recipe],
    data: Data | None,
    load: Callable[..., Material],
    out: str | Path | None,
    settings: dict[str, Any],
    tracking: Tracking,
    ray: str | None = None,
    own: Mapping[str, Builder] | None = None,
) -> Run:
    changes = {name: settings[name] for name in ("size", "epochs", "learning_rate", "batch_size")}
    customised = [recipe.with_settings(**changes) for recipe in wanted]

    def resolved(dataset: Material) -> list[dict[str, Any]]:
        photos = len(dataset.part("train")) + len(dataset.unlabelled)
        return [recipe.for_photos(max(photos, 1)).columns for recipe in customised]

    def execute(run: Run, dataset: Material) -> None:
        with extracting_on(ray, run):
            winner = _execute(run, dataset, customised, tracking.inside(run.folder))
        others = {}
        for name, build in (own or {}).items():
            digest = fingerprint(network_digest(build, customised[0].size))[:8]
            split, folder = run.folder / "split.csv", run.folder / "own" / f"{name}-{digest}"
            others[name] = train(split, folder, build, seed=settings["seed"], **changes).records()[
                0
            ]
        write_report(run, winner, others)

    load = partial(load, settings["limit"], settings["split_seed"])
    experiment = Experiment(
        command,
        settings,
        load,
        execute,
        resolved,
        # The user's functions may have changed, which only their own runs can tell.
        lambda run: run.is_finished and not own,
        [partial(load, fold=fold) for fold in folds_of(settings.get("folds"))],
        "test_multilabel_f1" if wanted[-1].network == "multilabel" else "test_miou",
    )
    return drive(experiment, data, out)


def _execute(run: Run, material: Material, plan: list[Recipe], tracking: Tracking) -> str:
    """Train what the run lacks, and return the name of the model that becomes `model.keras`."""
    if material.descriptions is not None:
        winner = _with_names(run, material, plan[0], tracking)
    else:
        _train_missing(run, material, plan, tracking)
        winner = _best_on_validation(run) if run.command == _ABLATION else plan[-1].name
    with atomic(run.model_path) as draft:
        shutil.copyfile(run.trial_path(winner, ".keras"), draft)
    return winner


def _with_names(run: Run, material: Material, small: Recipe, tracking: Tracking) -> str:
    """The model from names, or the small one if many masks make it better; then any student."""
    if not _is_trained(run, config.NAMES):
        fit_names(run, material)
    if material.has_many_masks:
        _train_missing(run, material, [small], tracking)
    teacher = _best_on_validation(run)
    if not material.unlabelled:
        return teacher
    if not _is_trained(run, config.STUDENT):
        segmenter = load_segmenter(run.trial_path(teacher, ".keras"))
        taught = with_drafts(run, segmenter, material, list(material.unlabelled))
        _train_missing(run, taught, [replace(small, name=config.STUDENT)], tracking)
    return config.STUDENT


def _train_missing(run: Run, dataset: MaskSet, plan: list[Recipe], tracking: Tracking) -> None:
    left, photos = [], len(dataset.part("train"))
    for recipe in (each.for_photos(photos) for each in plan):
        record = run.record(recipe.name)
        if not (record and _is_trained(run, recipe.name)):
            left.append(recipe)
        elif left and not recipe.columns.items() <= record.settings.items():
            raise InputError(f"{run.folder} holds {recipe.name} from another recipe")
    if len(left) > 1:
        from segmentation.training.estimate import estimate_seconds

        seconds = estimate_seconds(left, photos, len(dataset.classes))
        hours, minutes = divmod(1 + int(seconds // 60), 60)
        say(f"{len(left)} models to train, in roughly {hours} h {minutes} min")
    for recipe in left:
        fit_network(run, recipe, dataset, tracking)


def _is_trained(run: Run, name: str) -> bool:
    return bool(run.record(name)) and run.trial_path(name, ".keras").exists()


def _best_on_validation(run: Run) -> str:
    return max(run.records(), key=lambda record: record.results.get("val_miou", -1)).trial
