"""Training one model of any task, and its data for a user's own training code."""

from pathlib import Path
from typing import Any

from data_tools.datasets.sources import Data
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.tasks.registry import DEFAULT_TASK, switched
from fridgesnap_ml.core.training.dataset import Dataset
from fridgesnap_ml.core.training.driver import drive
from fridgesnap_ml.core.training.own_network import Builder


def train(
    data: Data | None = None,
    out: str | Path | None = None,
    recipe: str | Builder | None = None,
    *,
    task: str = DEFAULT_TASK,
    **settings: Any,
) -> Run:
    """Train one model into `out`, going on from whatever is finished there.

    Args:
        data: Any data set. With `classes`, the default recipe needs none.
        out: The run folder. By default, one in `runs/` that is named after the settings and data.
        recipe: Its name, by default "best". "detector" and "mobile-detector" learn boxes. Or
            your own function `build(classes, size)`, which returns a Keras model that takes RGB in
            0-255. An optimiser and a loss that it compiles in are used.
        settings: Any of the recipe's, as below. One that is None keeps the recipe's value.

    Returns:
        The finished run, with its `model_path`, `report_path` and tables.

    >>> train("photos", "runs/best").model_path.name
    'model.keras'
    """
    return drive(switched(task, recipe, settings).recipe(recipe, settings), data, out)


def load_dataset(data: Data, *, task: str = DEFAULT_TASK, **settings: Any) -> Dataset:
    """Read and split a data set, with copies and series kept on one side.

    Args:
        data: Any data set.
        settings: Those of `train` that concern the data, such as `split_seed`, `limit_per_class`
            or `limit`, `classes` and `multilabel`.

    Returns:
        A `Dataset`, whose splits are those that `train` makes. An unlabelled pixel is 255.

    >>> images, labels = load_dataset("photos").arrays("test", size=64)
    >>> images.shape[1:]
    (64, 64, 3)
    """
    chosen = switched(task, None, settings)
    recipe, source = chosen.recipe(chosen.plain_recipe, settings).prepared(data, None)
    return Dataset(recipe.load(source, None, None))
