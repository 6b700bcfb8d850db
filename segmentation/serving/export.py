"""Exporting a segmenter, and the photos on which the export is checked."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from data_tools.datasets import stored
from data_tools.datasets.mask_set import load_masks
from data_tools.datasets.sources import Data
from data_tools.images.masks import resize_labels
from fridgesnap_ml.core.export.checked import Check, Export, export_model
from fridgesnap_ml.core.export.source import Interface
from fridgesnap_ml.core.export.tflite import Tables
from fridgesnap_ml.core.runs.folder import Run
from segmentation.metrics import counts, scores
from segmentation.serving.evaluation import held_out_pairs
from segmentation.serving.loading import load_segmenter
from segmentation.serving.segmenter import Segmenter

_CHECK_PHOTOS = 100
_MEDIAPIPE_SOFTMAX = 2  # the activation that MediaPipe should apply to the logits


def export(
    model: str | Path | Segmenter,
    out: str | Path,
    *,
    format: str = "litert",
    quantize: str | None = None,
    input_range: str = "255",
    data: Data | None = None,
) -> Export:
    """Write the model, `labels.txt` and `model-card.md` into `out`.

    Args:
        model: A `.keras` segmenter, or its run folder.
        out: The folder to write.
        format: "litert" for `model.tflite`, "onnx" or "coreml".
        quantize: "none", "float16" or "int8". By default, what the model's recipe asks for.
        input_range: "255", or "unit" for a file that takes pixels in 0-1.
        data: Annotated photos to check on. By default, the test photos of the model's run.

    Returns:
        An `Export`, with the file's `path` and how it compared with the original.

    >>> export("runs/trays", "phone-segmenter").path.name
    'model.tflite'
    """
    original = load_segmenter(model, ("segmenter",))
    tables = Tables()
    options = {"SEGMENTER_METADATA": tables.finish(tables(_MEDIAPIPE_SOFTMAX), b"V001")}
    return export_model(
        original,
        Interface(["logits"], __package__, labels_whole_photo=False, tflite_metadata=options),
        out,
        lambda: _find_check(original, data),
        format=format,
        quantize=quantize,
        input_range=input_range,
        data=data,
    )


def _on_drawings() -> Check:
    drawings = load_masks("sample")
    return Check(drawings.title, [pair.photo.path for pair in drawings.part("test")])


def _find_check(original: Segmenter, data: Data | None) -> Check:
    split = Path(original.path or "").parent / stored.FILE_NAME
    if data is None and not ((root := stored.data_root(split)) and root.exists()):
        return _on_drawings()
    if data is None and not (run := Run(split.parent)).photos("test"):
        drafted = map(Path, run.table("drafts").path) if run.has("drafts.csv") else []
        paths = list(filter(Path.exists, [*run.photos("train"), *drafted]))[:_CHECK_PHOTOS]
        return Check("the photos that it learnt from", paths) if paths else _on_drawings()
    dataset = held_out_pairs(original, split if data is None else data)[0]
    pairs, size, classes = dataset.pairs[:_CHECK_PHOTOS], original.card.size, len(dataset.classes)

    def miou(predicted: Sequence[np.ndarray]) -> dict[str, float]:
        tallies = [
            counts.count_pixels(resize_labels(pair.labels(), size), mask, classes)
            for pair, mask in zip(pairs, predicted, strict=True)
        ]
        return {"miou": scores.mean_iou(tallies)}

    paths = [pair.photo.path for pair in pairs]
    return Check(f"{dataset.title}, test photos", paths, paths, miou)
