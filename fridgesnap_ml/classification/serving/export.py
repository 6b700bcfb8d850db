"""Exporting a classifier, and the photos on which the export is checked."""

from pathlib import Path

import numpy as np

from data_tools.datasets import stored
from data_tools.datasets.crops import with_one_label_each
from data_tools.datasets.inspection import inspect_listing
from data_tools.datasets.sources import Data, read_source
from data_tools.formats.listing import Listing, Photo
from fridgesnap_ml.classification.serving.classifier import Classifier
from fridgesnap_ml.classification.serving.evaluation import held_out_photos
from fridgesnap_ml.classification.serving.loading import load_classifier
from fridgesnap_ml.core.export.checked import Check, Export, export_model
from fridgesnap_ml.core.export.source import Interface

_CHECK_PHOTOS = 500


def export(
    model: str | Path | Classifier,
    out: str | Path,
    *,
    format: str = "litert",
    quantize: str | None = None,
    input_range: str = "255",
    data: Data | None = None,
) -> Export:
    """Write the model, `labels.txt` and `model-card.md` into `out`.

    Args:
        model: "foods", a `.keras` classifier, or its run folder.
        out: The folder to write.
        format: "litert" for `model.tflite`, "onnx" or "coreml".
        quantize: "none", "float16" or "int8". By default, what the model's recipe asks for.
        input_range: "255", or "unit" for a file that takes pixels in 0-1.
        data: Labelled photos to check on. By default, the test photos of the model's run.

    Returns:
        An `Export`, with the file's `path` and how it compared with the original.

    >>> export("runs/small", "phone").scores["agreement"]
    1.0
    """
    original = load_classifier(model)
    layers = {layer.name for layer in original.keras_model.layers}
    outputs = [name for name in ("probabilities", "known") if name in layers]
    return export_model(
        original,
        Interface(outputs, __package__, labels_whole_photo=True, pages={"onnx": "index.html"}),
        out,
        lambda: _find_check(original, data),
        format=format,
        quantize=quantize,
        input_range=input_range,
        data=data,
    )


def _find_check(original: Classifier, data: Data | None) -> Check:
    if data is not None:
        held_out = held_out_photos(with_one_label_each(read_source(data)), original)
        title, photos = held_out.title, held_out.photos
    else:
        title, photos = f"{original.card.data}, test photos", _photos_of_run(original, "test")
        photos = photos and original.training_photos.unseen(photos)
    calibration = [photo.path for photo in _photos_of_run(original, "train") or photos]
    if not photos:
        drawings = read_source("sample")
        return Check(drawings.title, [photo.path for photo in drawings.photos[::4]], calibration)
    targets = [original.card.class_index(photo.label) for photo in photos]
    paths = [photo.path for photo in photos]
    return Check(
        title,
        paths,
        calibration,
        lambda given: {"accuracy": float(np.equal(given, targets).mean())},
    )


def _photos_of_run(original: Classifier, part: str) -> list[Photo]:
    split = Path(original.path or "").parent / stored.FILE_NAME
    if not stored.data_root(split):
        return []
    photos = [photo for photo in stored.read_split(split) if photo.split == part]
    chosen = sorted(photos, key=lambda photo: photo.digest)[:_CHECK_PHOTOS]
    return inspect_listing(Listing("", split.parent, chosen))[0].photos
