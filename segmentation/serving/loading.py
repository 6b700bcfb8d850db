"""Opening a segmenter by its path, or the ready model `foods` by its name."""

from pathlib import Path

from fridgesnap_ml.core.serving.card import read_card
from fridgesnap_ml.core.serving.model import is_ready_model, model_file
from segmentation.serving.segmenter import Segmenter


def load_segmenter(
    path: str | Path | Segmenter, kinds: tuple[str, ...] = Segmenter.kinds
) -> Segmenter:
    """Open a segmenter or a multi-label model.

    Args:
        path: "foods", a `.keras`, `.tflite` or `.onnx` file, or the folder that holds one.
        kinds: The kinds of model to accept.

    Returns:
        The `Segmenter`.

    >>> load_segmenter("runs/trays").classes[0]
    'background'
    """
    # A model from names needs SciPy and OpenCV, which the small install for inference lacks.
    if is_ready_model(path):
        from segmentation.serving.from_names import ready_segmenter

        return ready_segmenter()
    if isinstance(path, str | Path):
        file = model_file(path)
        if (card := read_card(file, *kinds)).from_names:
            from segmentation.serving.from_names import NamesSegmenter
            from segmentation.zero_shot.storage import load_head

            return NamesSegmenter(card, load_head(file, card), file)
    return Segmenter.load(path, *kinds)
