"""Training a run's models in turn, each only if the run folder lacks it."""

from dataclasses import replace

from data_tools.datasets.mask_set import MaskSet
from data_tools.support.console import say
from data_tools.support.errors import InputError
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.tasks.registry import load_model
from fridgesnap_ml.core.training.tracking import Tracking
from segmentation import config
from segmentation.config import ModelConfig
from segmentation.training.drafts import with_drafts
from segmentation.training.fitting import fit_names, fit_network
from segmentation.training.material import Material


def train_all(run: Run, material: Material, plan: list[ModelConfig], tracking: Tracking) -> str:
    """Train what the run lacks, and return the name of the last model."""
    if material.descriptions is not None:
        return _with_names(run, material, plan[0], tracking)
    _train_missing(run, material, plan, tracking)
    return plan[-1].name


def _with_names(run: Run, material: Material, small: ModelConfig, tracking: Tracking) -> str:
    """Fit the zero-shot model and, with many masks, the decoder.

    The better one is distilled if there are unlabelled photos.
    """
    if not _is_trained(run, config.NAMES):
        fit_names(run, material)
    if material.has_many_masks:
        _train_missing(run, material, [small], tracking)
    teacher = best_on_validation(run)
    if not material.unlabelled:
        return teacher
    if not _is_trained(run, config.STUDENT):
        segmenter = load_model(run.trial_path(teacher, ".keras"))
        taught = with_drafts(run, segmenter, material, list(material.unlabelled))
        _train_missing(run, taught, [replace(small, name=config.STUDENT)], tracking)
    return config.STUDENT


def _train_missing(run: Run, dataset: MaskSet, plan: list[ModelConfig], tracking: Tracking) -> None:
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


def best_on_validation(run: Run) -> str:
    return max(run.records(), key=lambda record: record.results.get("val_miou", -1)).trial
