"""One recipe, from data to report."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from data_tools.datasets.corrections import Corrections
from data_tools.datasets.manifest import Manifest, load_manifest
from data_tools.datasets.sources import Data, read_source
from data_tools.support.errors import InputError, option
from data_tools.support.files import fingerprint, printable
from data_tools.support.names import class_key
from fridgesnap_ml.classification.linear.class_names import Classes, read_classes
from fridgesnap_ml.classification.linear.config import Probe
from fridgesnap_ml.classification.linear.probe import unlabelled_photos
from fridgesnap_ml.classification.paper.cluster import executor_for
from fridgesnap_ml.classification.paper.config import Trial
from fridgesnap_ml.classification.paper.scheduler import TrialScheduler
from fridgesnap_ml.classification.reports.page import write_report
from fridgesnap_ml.classification.settings import as_tuple
from fridgesnap_ml.classification.training.probe_run import run_probe
from fridgesnap_ml.classification.training.recipes import FINE_TUNED, RECIPES, FineTuning
from fridgesnap_ml.core.backbones.registry import get_backbone, registered_weights
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.training.cluster import extracting_on
from fridgesnap_ml.core.training.driver import Experiment, drive
from fridgesnap_ml.core.training.tracking import Callbacks, Tracking


def train(
    data: Data | None,
    out: str | Path,
    recipe: str = "best",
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
    fine_tune: bool = False,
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
        out: The run folder.
        recipe: "best", "mobile", "paper-baseline" or "paper-optimal".
        classes: Names with or without photos: a file with one a line, a list of such lines, or a
            mapping from each name to its descriptions. Labels in memory that are whole numbers are
            positions in this list.
        corrections: A file that `review` wrote.
        unlabelled: A folder of more photos, which fine-tuning learns from without labels.
        backbones: One name or, for our recipes, several to join.
        size: The side of the model's input, in pixels.
        epochs: At most this many, for the paper's recipes and for fine-tuning.
        learning_rate: For the same. Fine-tuning peaks at it.
        batch_size: For the same.
        hidden_units: The width of the paper's head.
        patience: The epochs without a better validation accuracy after which training stops.
        fine_tune: Also train the backbones' last blocks, taught by "best". "mobile" always does.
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
    given = {name: value for name, value in given.items() if value is not None}
    names = tuple(dict.fromkeys(as_tuple(backbones or ())))
    chosen, tuning = _customise(recipe, names, size, given, fine_tune, seed)
    tracking = Tracking.of(callbacks, tensorboard, out)

    is_ours = isinstance(chosen, Probe)
    reads_names = isinstance(chosen, Probe) and chosen.reader is not None and not tuning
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
        raise InputError("unlabelled photos are for the mobile recipe and for fine-tuning")

    def load(folder: Path | None) -> Manifest:
        named = list(described) if reads_names else None
        options: dict[str, Any] = {"corrections": decisions, "few_photos": is_ours, "named": named}
        manifest = load_manifest(data, limit_per_class, split_seed, folder, **options)
        if unlabelled:
            return replace(manifest, unlabelled=unlabelled_photos(Path(unlabelled), manifest))
        return manifest

    def execute(run: Run, manifest: Manifest) -> None:
        run.keep_corrections(decisions)
        if isinstance(chosen, Trial):
            with executor_for(ray, run, tracking) as executor:
                scheduler = TrialScheduler(run, manifest, executor)
                scheduler.score([chosen], [seed])
                write_report(run, scheduler.save_winner())
            return
        by_key: dict[str, list[str]] = defaultdict(list)
        for name, others in described.items():
            by_key[class_key(decisions.merged(name) if decisions else name)] += others
        descriptions = {name: by_key.get(class_key(name), []) for name in manifest.classes}
        with extracting_on(ray, run):
            key = run_probe(run, manifest, chosen, tuning, descriptions, tracking)
        write_report(run, key)

    settings = {"recipe": recipe, **given, **asdict(chosen), **registered_weights(names)}
    if tuning:
        settings.pop("max_epochs", None)
    settings |= {"fine_tune_epochs": tuning.max_epochs if tuning else 0, "seed": seed}
    settings |= {"limit_per_class": limit_per_class, "split_seed": split_seed}
    settings["classes"] = fingerprint(described) if described else None
    settings["unlabelled"] = unlabelled and printable(Path(unlabelled).name)
    return drive(Experiment("train", settings, load, execute), data, out)


def _customise(
    name: str,
    backbones: tuple[str, ...],
    size: int | None,
    given: dict[str, Any],
    fine_tune: bool,
    seed: int,
) -> tuple[Trial | Probe, FineTuning | None]:
    """The named recipe with the user's settings, and how it is fine-tuned, if it is."""
    if name not in RECIPES:
        raise InputError(f"unknown recipe {name!r}; choose from {', '.join(RECIPES)}")
    recipe = RECIPES[name]
    size = size or recipe.size
    if isinstance(recipe, Trial):
        if fine_tune or len(backbones) > 1:
            raise InputError(
                f"{name} has one frozen backbone, as in the paper; fine-tuning and joined "
                "backbones are for best and mobile"
            )
        backbone = backbones[0] if backbones else recipe.backbone
        return replace(recipe, backbone=backbone, size=size, seed=seed, **given), None
    fine_tune |= name in FINE_TUNED
    if "hidden_units" in given:
        raise InputError(f"{name} has a linear head; hidden units are for the paper's recipes")
    if given and not fine_tune:
        setting = next(iter(given)).removeprefix("max_").replace("_", " ")
        raise InputError(
            f"{name} is solved exactly, and has no {setting} unless it is fine-tuned; add "
            f"{option('fine_tune')}, or choose one of the paper's recipes"
        )
    probe = replace(recipe, backbones=backbones or recipe.backbones, size=size)
    if probe.quantize == "int8" and not all(get_backbone(each).int8 for each in probe.backbones):
        probe = replace(probe, quantize="none")
    return probe, FineTuning(**given) if fine_tune else None
