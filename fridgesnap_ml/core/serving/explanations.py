"""Heat maps for many photos."""

from collections.abc import Iterator
from pathlib import Path

from data_tools.images.inputs import Images
from fridgesnap_ml.core.serving.batch import PhotoBatch, Pictures
from fridgesnap_ml.core.serving.model import SavedModel
from fridgesnap_ml.core.serving.results import Explanation, each_result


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
    pattern = f"{{}}-{method or 'gradcam'}.png"
    batch = PhotoBatch(images, out, [Pictures(pattern)])
    results = each_result(lambda x: model.explain(x, label, method), batch.images, Explanation, 1)
    for result in batch.written(results, model.classes, "Explaining"):
        yield Path(out, pattern.format(batch.stems[result.image])), result
