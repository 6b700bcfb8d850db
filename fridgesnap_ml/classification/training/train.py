"""One recipe, from data to report."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from data_tools.datasets.corrections import Corrections
from data_tools.datasets.folds import Fold, folds_of
from data_tools.datasets.manifest import Manifest, load_manifest
from data_tools.datasets.sources import Data, read_source
from data_tools.datasets.unlabelled import unlabelled_photos
from data_tools.support.errors import InputError, option
from data_tools.support.files import fingerprint, printable
from data_tools.support.names import class_key
from fridgesnap_ml.classification.linear.config import Probe
from fridgesnap_ml.classification.paper.cluster import executor_for
from fridgesnap_ml.classification.paper.config import Trial
from fridgesnap_ml.classification.paper.scheduler import TrialScheduler
from fridgesnap_ml.classification.reports.page import write_report
from fridgesnap_ml.classification.settings import as_tuple
from fridgesnap_ml.classification.training.customise import Recipe, customise
from fridgesnap_ml.classification.training.own_network import OwnNetwork, run_own_network
from fridgesnap_ml.classification.training.probe_run import run_probe
from fridgesnap_ml.classification.training.recipes import Distillation
from fridgesnap_ml.core.backbones.registry import registered_weights
from fridgesnap_ml.core.class_names import Classes, read_classes
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.training.cluster import extracting_on
from fridgesnap_ml.core.training.driver import Experiment, drive
from fridgesnap_ml.core.training.losses import Loss, describe_loss
from fridgesnap_ml.core.training.own_network import Builder, name_of, network_digest
from fridgesnap_ml.core.training.tracking import Callbacks, Tracking


def train(
    data: Data | None,
    out: str | Path | None = None,
    recipe: str | Builder = "best",
    *,
    classes: Classes | None = None,
    corrections: str | Path | None = None,
    unlabelled: str | Path | None = None,
    backbones: str | Sequence[str] | None = None,
    size: int | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    hidden_units: int | None = None,
    patience: int | None = None,
    optimizer: str | None = None,
    dropout: float | None = None,
    activation: str | None = None,
    pooling: str | None = None,
    class_weights: bool | None = None,
    augment: bool | None = None,
    fine_tune: bool | None = None,
    distil: bool = False,
    loss: Loss | None = None,
    folds: int | None = None,
    seed: int = 0,
    limit_per_class: int | None = None,
    split_seed: int = 0,
    ray: str | None = None,
    callbacks: Callbacks | None = None,
    tensorboard: bool = False,
) -> Run:
    """Train one classifier into `out`, going on from whatever is finished there.

    A setting that is None keeps the recipe's value.

    Args:
        data: Any data set with labels or boxes. None builds a model from `classes` alone.
        out: The run folder. By default, one in `runs/` that is named after the settings and data.
        recipe: "best", "mobile", "paper-baseline", "paper-optimal" or "paper-extended". Or your own
            function `build(classes, size)`, which returns a Keras model that takes RGB in 0-255.
        classes: Names with or without photos: a file with one a line, a list of such lines, or a
            mapping from each name to its descriptions. Labels in memory that are whole numbers are
            positions in this list.
        corrections: A file that `review` wrote.
        unlabelled: A folder of more photos, which distilling learns from without labels.
        backbones: One name or, for our recipes, several to join.
        size: The side of the model's input, in pixels.
        epochs: At most this many, for the paper's recipes, your own, and distilling.
        learning_rate: For the same. Distilling peaks at it.
        batch_size: For the same.
        hidden_units: The width of the paper's head.
        patience: The epochs without a better validation accuracy after which training stops.
        optimizer: That of the paper's head: "sgd", "adam", "rmsprop", "adagrad", "adamax", "nadam".
        dropout: The share of the head's units to drop.
        activation: The head's: "relu", "sigmoid", "tanh", "swish" or "gelu".
        pooling: What the head reads: "flatten" as in the paper, or the map's "avg" or "max".
        class_weights: Weigh each photo so that all classes count alike.
        augment: Train on random crops and flips too.
        fine_tune: Go on to train the backbone's last blocks under the paper's head.
        distil: Train the last blocks of our recipes' backbones, taught by "best", as "mobile" does.
        loss: A Keras loss or its name, for the paper's recipes and your own. A function of your own
            is given class indices and what the model outputs.
        folds: Also cross-validate with this many folds, into the table "folds".
        seed: Decides the starting weights and the order of the batches.
        limit_per_class: Use at most this many photos of each class.
        split_seed: Decides the split.
        ray: The address of a Ray cluster that extracts the features, or "local" to start one.
        callbacks: Keras callbacks, or a function from a trial's name to new ones.
        tensorboard: Write each epoch's scores to `out/tensorboard`.

    Returns:
        The finished run, with its `model_path`, `report_path` and tables.

    >>> train("photos", "runs/best").model_path.name
    'model.keras'
    """
    given: dict[str, Any] = {"max_epochs": epochs, "learning_rate": learning_rate}
    given |= {"batch_size": batch_size, "hidden_units": hidden_units, "patience": patience}
    given |= {"optimizer": optimizer, "dropout": dropout, "activation": activation}
    given |= {"pooling": pooling, "class_weights": class_weights, "augment": augment}
    given["fine_tune"] = fine_tune
    given = {name: value for name, value in given.items() if value is not None}
    names = tuple(dict.fromkeys(as_tuple(backbones or ())))
    chosen, tuning = customise(recipe, names, size, given, distil, seed)
    tracking = Tracking.of(callbacks, tensorboard)

    is_ours = isinstance(chosen, Probe)
    reads_names = isinstance(chosen, Probe) and chosen.reader is not None and not tuning
    if loss and is_ours:
        raise InputError(
            f"{recipe} has a loss of its own; loss= is for the paper's recipes and yours"
        )
    if folds and data is None:
        raise InputError("cross-validation needs photos")
    described = read_classes(classes) if classes is not None else {}
    decisions = Corrections.read(corrections) if corrections else None
    if data is None and classes is None:
        raise InputError(
            f"give photos with {option('data')}, names with {option('classes')}, or both"
        )
    is_in_memory = not isinstance(data, str | Path | None)
    if is_in_memory:
        data = read_source(data, classes=list(described))
    if classes is not None and not (reads_names or is_in_memory or (tuning and data)):
        raise InputError("only the best recipe, on its own backbone, learns from class names alone")
    if unlabelled and not tuning:
        raise InputError("unlabelled photos are for the mobile recipe and for distilling")

    def load(folder: Path | None, fold: Fold | None = None) -> Manifest:
        named = list(described) if reads_names else None
        options: dict[str, Any] = {"corrections": decisions, "named": named, "fold": fold}
        options["few_photos"] = is_ours
        manifest = load_manifest(data, limit_per_class, split_seed, folder, **options)
        if unlabelled:
            return replace(
                manifest,
                unlabelled=unlabelled_photos(Path(unlabelled), manifest.photos, manifest.root),
            )
        return manifest

    def execute(run: Run, manifest: Manifest) -> None:
        run.keep_corrections(decisions)
        followed = tracking.inside(run.folder)
        if isinstance(chosen, OwnNetwork):
            run_own_network(run, manifest, chosen, followed, loss)
            return
        if isinstance(chosen, Trial):
            with executor_for(ray, run, followed, loss) as executor:
                scheduler = TrialScheduler(run, manifest, executor)
                scheduler.score([chosen], [seed])
                write_report(run, scheduler.save_winner())
            return
        by_key: dict[str, list[str]] = defaultdict(list)
        for name, others in described.items():
            by_key[class_key(decisions.merged(name) if decisions else name)] += others
        descriptions = {name: by_key.get(class_key(name), []) for name in manifest.classes}
        with extracting_on(ray, run):
            key = run_probe(run, manifest, chosen, tuning, descriptions, followed)
        write_report(run, key)

    settings = _settings(recipe, chosen, tuning, given) | registered_weights(names)
    settings |= {"seed": seed, "limit_per_class": limit_per_class, "split_seed": split_seed}
    settings["classes"] = fingerprint(described) if described else None
    settings["unlabelled"] = unlabelled and printable(Path(unlabelled).name)
    settings |= {"loss": loss and describe_loss(loss), "folds": folds}
    loads = [partial(load, fold=fold) for fold in folds_of(folds)]
    experiment = Experiment("train", settings, load, execute, folds=loads, score="test_accuracy")
    return drive(experiment, data, out)


def _settings(
    recipe: str | Builder, chosen: Recipe, tuning: Distillation | None, given: dict[str, Any]
) -> dict[str, Any]:
    """What the run folder stores of the recipe."""
    if isinstance(chosen, OwnNetwork):
        network = network_digest(chosen.build, chosen.size)
        return {"recipe": name_of(chosen.build), **chosen.stored, "network": network}
    if isinstance(chosen, Trial):
        return {"recipe": recipe, **chosen.stored, "fine_tune_epochs": 0}
    settings = {"recipe": recipe, **asdict(chosen)}
    settings |= {name: value for name, value in given.items() if value and name != "max_epochs"}
    return settings | {"fine_tune_epochs": tuning.max_epochs if tuning else 0}
