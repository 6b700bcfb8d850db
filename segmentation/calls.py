"""The tools, bound to segmentation: its recipes, and its ready model for "foods"."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from data_tools.images.inputs import Images
from fridgesnap_ml.core.tasks.registry import Model, load_model
from fridgesnap_ml.core.tools import predict as predicting
from segmentation.recipes import Ablation
from segmentation.serving.segmenter import Segmenter

if TYPE_CHECKING:
    from data_tools.datasets.sources import Data
    from fridgesnap_ml.core.export.report import Export
    from fridgesnap_ml.core.runs.folder import Run
    from fridgesnap_ml.core.runs.report import Evaluation
    from fridgesnap_ml.core.training.dataset import Dataset
    from fridgesnap_ml.core.training.own_network import Builder

_TASK = "segmenter"


def train(
    data: "Data | None" = None,
    out: str | Path | None = None,
    recipe: "str | Builder | None" = None,
    **settings: Any,
) -> "Run":
    """Train one segmenter into `out`, and first any model that it starts from.

    Args:
        data: Any data set with masks, outlines or boxes. With `classes`, there need be none.
        out: The run folder. By default, one in `runs/` that is named after the settings and data.
        recipe: "best", one of the paper's models such as "unet", or your own function as
            `fridgesnap_ml.train` takes it. The default is "best", or "unet" with `backbones`.
        settings: Any of the recipe's, as below. A model that goes on from another takes a tenth of
            the learning rate.

    Returns:
        The finished run, with its `model_path`, `report_path` and tables.

    >>> train("trays", "runs/trays", "fcn", size=32, epochs=1).model_path.name
    'model.keras'
    """
    from fridgesnap_ml.core.tools.train import train

    return train(data, out, recipe, task=_TASK, **settings)


def ablation(data: "Data", out: str | Path | None = None, **settings: Any) -> "Run":
    """Run the paper's experiments and our two controls.

    Args:
        data: Any data set with masks or outlines.
        out: As in `train`.
        settings: As below. The paper's sizes are 256 and 512 px, and it trains for 50 epochs.

    Returns:
        The finished run, whose tables include "table4", "table5" and "averages".

    >>> run = ablation("sample", **SCALES["smallest"])
    >>> run.table("table4").model[0]
    'fcn'
    """
    from fridgesnap_ml.core.training.driver import drive

    return drive(Ablation().with_settings(**settings), data, out)


def load_dataset(
    data: "Data", *, classes: Sequence[str] = (), limit: int | None = None, split_seed: int = 0
) -> "Dataset":
    """Read and split photos with masks or outlines, with copies and series kept on one side.

    Args:
        data: Any data set with masks or outlines.
        classes: What the values mean in masks that are given in memory, background first.
        limit: Use at most this many photos in all.
        split_seed: Decides the splits that the data does not give.

    Returns:
        A `Dataset`, whose masks are 255 where they are unlabelled.

    >>> images, masks = next(iter(load_dataset("trays").tf_dataset("train", 64, batch_size=2)))
    >>> tuple(masks.shape)
    (2, 64, 64)
    """
    from data_tools.datasets.mask_set import load_masks
    from data_tools.datasets.sources import read_source
    from fridgesnap_ml.core.training.dataset import Dataset

    return Dataset(load_masks(read_source(data, "outlines", classes), limit, split_seed))


def load_segmenter(path: Model, kinds: tuple[str, ...] = (_TASK, "multi-label")) -> Segmenter:
    """Open a segmenter, or the paper's multi-label model as a `MultiLabelClassifier`.

    Args:
        path: "foods", a `.keras`, `.tflite` or `.onnx` file, or the folder that holds one.
        kinds: The kinds of model to accept.

    Returns:
        The `Segmenter`.

    >>> load_segmenter("runs/trays").classes[0]
    'background'
    """
    return load_model(path, _TASK, *kinds)


def predict(
    model: Model,
    images: Images,
    out: str | Path | None = None,
    labelme: bool = False,
    *,
    stream: bool = False,
    **settings: Any,
) -> Any:
    """Outline the foods in each photo.

    Args:
        model: "foods", the file or folder of any task's model, or a loaded one.
        images: One or many photos.
        out: A folder in which to write `masks/`, `overlays/`, `shares.csv`, `to_correct.csv`
            and `classes.txt`.
        labelme: Also write `labelme/`, a data set of the photos with polygons that LabelMe edits.
        stream: Yield each result as it is made, and keep none. A mask takes a byte a pixel.
        settings: `coco=True` also writes `coco/`, a data set of the photos with their exact masks.
            `csv` is a file for the shares.

    Returns:
        A result for each photo, in order. A segmenter's is a `Segmentation`.

    >>> list(predict("runs/trays", "lunch.jpg")[0].shares.columns)
    ['food', 'pixels', 'share', 'share_of_photo']
    """
    return predicting.predict(model, images, _TASK, stream, out=out, labelme=labelme, **settings)


def evaluate(
    model: Model, data: "Data", limit: int | None = None, split_seed: int = 0
) -> "Evaluation":
    """As `fridgesnap_ml.evaluate`. The model may also be a folder of `<stem>.png` masks.

    >>> evaluate("trays/masks", "trays").scores["miou"]
    1.0
    """
    from fridgesnap_ml.core.tools.evaluate import evaluate

    return evaluate(model, data, limit, split_seed, task=_TASK)


def export(model: Model, out: str | Path, **options: Any) -> "Export":
    """As `fridgesnap_ml.export`.

    >>> export("runs/trays", "phone-segmenter").path.name
    'model.tflite'
    """
    from fridgesnap_ml.core.tools.export import export

    return export(model, out, task=_TASK, **options)
