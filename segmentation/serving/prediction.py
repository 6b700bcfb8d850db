"""What `predict` writes: masks, overlays, each food's share, and polygons to correct by hand."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from data_tools.images.decode import to_square, upright_size
from data_tools.images.overlay import food_shares, overlay
from data_tools.support.files import printable, write_csv, write_json, write_text
from fridgesnap_ml.core.serving.batch import PhotoBatch
from segmentation.serving.segmenter import labels_at, load_segmenter

_SMALLEST_SHAPE = 2e-4  # of the photo's area
_OUTLINE_TOLERANCE = 1.5e-3  # of its diagonal, which leaves few enough points to drag


def predict(
    model: str | Path, paths: Iterable[str | Path], out: str | Path, labelme: bool = False
) -> int:
    """Write `masks/`, `overlays/`, `shares.csv` and `classes.txt` into `out`.

    Args:
        model: A segmenter's file, or the folder that holds it.
        paths: Photos, or folders of them.
        out: The folder to write.
        labelme: Also write `labelme/`, with each mask as polygons that LabelMe can edit.

    Returns:
        The number of files that could not be read.

    >>> predict("runs/trays/model.keras", ["lunch.jpg"], "predicted")
    0
    """
    patterns = ["masks/{}.png", "overlays/{}.jpg"] + ["labelme/{}.json"] * labelme
    batch = PhotoBatch(paths, out, patterns, ["shares.csv", "classes.txt"])
    # Among masks that someone drew, a predicted one would pass for the truth.
    batch.outputs.require_only_ours("masks")
    segmenter = load_segmenter(model, ("segmenter",))
    classes, size = segmenter.card.classes, segmenter.card.size

    def write(path: Path, photo: Image.Image, names: list[str]) -> pd.DataFrame:
        labels = labels_at(segmenter.logits(to_square(photo, size)), upright_size(path)[::-1])
        batch.save(names[0], Image.fromarray(labels))
        batch.save(names[1], overlay(photo, labels, classes))
        if labelme:
            with batch.outputs.write(names[2]) as draft:
                write_json(draft, as_labelme(labels, classes, path, Path(out, "labelme")))
        return food_shares(labels, classes).assign(
            path=printable(path), mask=printable(Path(names[0]).name)
        )

    tables = list(batch.map(write, size))
    columns = ["path", "mask", "food", "pixels", "share", "share_of_photo"]
    with batch.outputs.write("shares.csv") as draft:
        write_csv(draft, pd.concat(tables or [pd.DataFrame()]).reindex(columns=columns))
    with batch.outputs.write("classes.txt") as draft:
        write_text(draft, "".join(f"{at} {name}\n" for at, name in enumerate(classes)))
    return batch.unreadable


def as_labelme(labels: np.ndarray, classes: Sequence[str], photo: Path, folder: Path) -> dict:
    """LabelMe has no holes, so one that shows the background is a shape of that class."""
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
