"""What `predict` writes: masks, overlays, each food's share, and polygons to correct by hand."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, overload

import numpy as np
import pandas as pd
from PIL import Image

from data_tools.images.inputs import Images, InputImage
from data_tools.support.errors import InputError
from data_tools.support.files import write_csv, write_json, write_text
from data_tools.support.outputs import Outputs
from fridgesnap_ml.core.serving.batch import PhotoBatch
from fridgesnap_ml.core.serving.results import collected
from segmentation.serving.segmenter import Segmentation, Segmenter, load_segmenter

_SMALLEST_SHAPE = 2e-4  # of the photo's area
_OUTLINE_TOLERANCE = 1.5e-3  # of its diagonal, which leaves few enough points to drag


@overload
def predict(
    model: str | Path | Segmenter,
    images: Images,
    out: str | Path | None = ...,
    labelme: bool = ...,
    *,
    stream: Literal[False] = ...,
) -> list[Segmentation]: ...
@overload
def predict(
    model: str | Path | Segmenter,
    images: Images,
    out: str | Path | None = ...,
    labelme: bool = ...,
    *,
    stream: Literal[True],
) -> Iterator[Segmentation]: ...
def predict(
    model: str | Path | Segmenter,
    images: Images,
    out: str | Path | None = None,
    labelme: bool = False,
    *,
    stream: bool = False,
) -> list[Segmentation] | Iterator[Segmentation]:
    """Outline the foods in each photo.

    Args:
        model: A segmenter's file or folder, or a loaded segmenter.
        images: One or many photos.
        out: A folder in which to write `masks/`, `overlays/`, `shares.csv` and `classes.txt`.
        labelme: Also write `labelme/`, with each mask as polygons that LabelMe can edit.
        stream: Yield each result as it is made, and keep none. A mask takes a byte a pixel.

    Returns:
        A `Segmentation` for each photo, in order.

    >>> list(predict("runs/trays", "lunch.jpg")[0].shares.columns)
    ['food', 'pixels', 'share', 'share_of_photo']
    """
    patterns = ["masks/{}.png", "overlays/{}.jpg"]
    if labelme:
        patterns.append("labelme/{}.json")
    batch = PhotoBatch(images, out, patterns, ["shares.csv", "classes.txt"])
    if labelme and not (batch.outputs and all(image.path for image in batch.images)):
        raise InputError("labelme= needs out=, and photos that are files for LabelMe to open")
    # Never mix predictions into a folder of drawn masks, where they would look like ground truth.
    if batch.outputs:
        batch.outputs.require_only_ours("masks")
    segmenter = load_segmenter(model, ("segmenter",))
    if batch.outputs:
        return collected(_written(segmenter, batch, batch.outputs), stream)
    return collected(batch.map(segmenter.predict, Segmentation, "Segmenting", None), stream)


def _written(segmenter: Segmenter, batch: PhotoBatch, outputs: Outputs) -> Iterator[Segmentation]:
    classes, tables = segmenter.classes, []

    def write(image: InputImage) -> Segmentation:
        result = segmenter.predict(image)
        mask_name, overlay_name, *labelme_names = batch.files_of(image)
        batch.save(mask_name, Image.fromarray(result.mask))
        batch.save(overlay_name, result.plot())
        for name in labelme_names:
            assert image.path is not None
            with outputs.write(name) as draft:
                write_json(
                    draft, as_labelme(result.mask, classes, image.path, outputs.folder / "labelme")
                )
        return result

    for result in batch.map(write, Segmentation, "Segmenting", workers=None):
        if not result.problem:
            mask_name = Path(batch.files_of(result.image)[0]).name
            tables.append(result.shares.assign(path=result.image.name, mask=mask_name))
        yield result
    columns = ["path", "mask", "food", "pixels", "share", "share_of_photo"]
    with outputs.write("shares.csv") as draft:
        write_csv(draft, pd.concat(tables or [pd.DataFrame()]).reindex(columns=columns))
    with outputs.write("classes.txt") as draft:
        write_text(draft, "".join(f"{at} {name}\n" for at, name in enumerate(classes)))


def as_labelme(labels: np.ndarray, classes: Sequence[str], photo: Path, folder: Path) -> dict:
    """A mask as LabelMe's JSON. LabelMe has no holes, so a hole becomes a background polygon."""
    import cv2  # only here, since the small install for inference lacks it

    tolerance, shapes = _OUTLINE_TOLERANCE * np.hypot(*labels.shape), []
    for at in np.flatnonzero(Image.fromarray(labels).histogram()).tolist():
        outlines, nesting = cv2.findContours(
            (labels == at).astype(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE
        )
        for outline, (*_, parent) in zip(outlines, nesting[0], strict=True):
            points = cv2.approxPolyDP(outline, tolerance, True)[:, 0]
            at_edge = points.min() == 0 or (points + 1 == labels.shape[::-1]).any()
            is_large = cv2.contourArea(outline) >= _SMALLEST_SHAPE * labels.size and len(points) > 2
            if parent < 0 and is_large and (at or not at_edge):
                label = classes[at] if at else "_background_"
                shapes.append({"label": label, "points": points.tolist(), "shape_type": "polygon"})
    return {
        "version": "5.0.0",
        "flags": {},
        "shapes": [
            s | {"group_id": None, "description": "model-drafted", "flags": {}} for s in shapes
        ],
        "imagePath": Path(os.path.relpath(photo.resolve(), folder.resolve())).as_posix(),
        "imageData": None,
        "imageHeight": labels.shape[0],
        "imageWidth": labels.shape[1],
    }
