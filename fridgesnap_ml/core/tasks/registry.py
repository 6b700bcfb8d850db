"""The tasks by name. A model's card has its task's name as its `kind`."""

import pkgutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from data_tools.support.errors import InputError
from fridgesnap_ml.core.serving.card import read_card
from fridgesnap_ml.core.serving.model import SavedModel, is_ready_model, model_file
from fridgesnap_ml.core.tasks.task import Task

# Named and not imported, since the core depends on no task.
TASKS = {
    "classifier": "fridgesnap_ml.classification.task:OneLabel",
    "multi-label": "fridgesnap_ml.multilabel.task:SeveralLabels",
    "detector": "fridgesnap_ml.detection.task:Boxes",
    "segmenter": "segmentation.task:Masks",
}
DEFAULT_TASK = "classifier"
Model = str | Path | SavedModel


@cache
def get_task(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"this is a {name} model, which is not known; upgrade fridgesnap-ml")
    return pkgutil.resolve_name(TASKS[name])()


def variants_of(task: str) -> list[Task]:
    """A task, and the others that its package's `train` trains."""
    first = get_task(task)
    return [
        first,
        *(x for x in map(get_task, TASKS) if x is not first and x.package == first.package),
    ]


def switched(task: str, recipe: object, settings: dict[str, Any]) -> Task:
    """The variant of a task that a switch or a recipe asks for. Switches leave the settings."""
    first, *others = variants_of(task)
    chosen = [each for each in others if each.switch and settings.pop(each.switch, None)]
    chosen += [
        each for each in (first, *others) if isinstance(recipe, str) and recipe in each.recipes
    ]
    if not chosen and isinstance(recipe, str):
        names = dict.fromkeys(name for each in (first, *others) for name in each.recipes)
        raise InputError(f"unknown recipe {recipe!r}; choose from {', '.join(names)}")
    return next(iter(chosen), first)


def find_model(model: Model, task: str, *kinds: str) -> tuple[Task, Callable[[], Any]]:
    """A model's task, and a function that loads it, so that cheap checks can come between.

    "foods" means the ready model of `task`. If there are `kinds`, the model must be one of them.
    """
    if isinstance(model, SavedModel) and model.card.kind in (kinds or TASKS):
        return get_task(model.card.kind), lambda: model
    if not isinstance(model, str | Path):
        raise InputError(
            f"a model is a path or a loaded {' or '.join(kinds) or 'one'}, got {model!r}"
        )
    if is_ready_model(model):
        return get_task(task), get_task(task).ready_model
    path = model_file(model)
    card = read_card(path, *kinds)
    return get_task(card.kind), lambda: get_task(card.kind).open(path, card)


def load_model(model: Model, task: str = DEFAULT_TASK, *kinds: str) -> Any:
    return find_model(model, task, *kinds)[1]()
