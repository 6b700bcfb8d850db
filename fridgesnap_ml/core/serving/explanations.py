"""Heat maps for many photos."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from data_tools.images.inputs import Images
from data_tools.support.files import printable
from fridgesnap_ml.core.serving.batch import PhotoBatch
from fridgesnap_ml.core.serving.model import SavedModel
from fridgesnap_ml.core.serving.results import Explanation


def write_explanations(
    model: SavedModel,
    images: Images,
    out: str | Path,
    label: str | None = None,
    method: str | None = None,
) -> list[Explanation]:
    """Write `<stem>-gradcam.png` for each photo, or `<stem>-<method>.png` if you choose one.

    Args:
        model: A classifier or a segmenter, loaded from a `.keras` file.
        images: One or many photos.
        out: The folder to write.
        label: The class to explain. By default, the model's own answer.
        method: As in `explain`.

    Returns:
        An `Explanation` for each photo.

    >>> write_explanations(load_classifier("runs/best"), "lunch.jpg", "explained")[0].label
    'tomato'
    """
    return [result for _, result in explain_into(model, images, out, label, method)]


def explain_into(
    model: SavedModel, images: Images, out: str | Path, label: str | None, method: str | None
) -> Iterator[tuple[Path, Explanation]]:
    """Write each photo's explanation, and yield it with the picture's path."""
    batch = PhotoBatch(images, out, [f"{{}}-{method or 'gradcam'}.png"])
    for result in batch.map(lambda x: model.explain(x, label, method), Explanation, "Explaining"):
        (name,) = batch.files_of(result.image)
        if not result.problem:
            batch.save(name, result.plot())
        yield Path(out, name), result


def print_explanations(model: SavedModel, **options: Any) -> bool:
    """What both `explain` commands do. Returns whether every photo could be read."""
    all_read = True
    for path, result in explain_into(model, **options):
        if result.problem:
            all_read = False
        else:
            print(f"{printable(path)}: {result.caption}")
    return all_read
