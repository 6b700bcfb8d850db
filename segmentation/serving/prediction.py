"""What `predict` writes: masks, overlays, each food's share, and polygons to correct by hand."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, overload

import pandas as pd
from PIL import Image

from data_tools.formats.drafts import mask_mark
from data_tools.formats.writers import DraftWriter, draft_writer
from data_tools.images.inputs import Images, InputImage
from data_tools.support.errors import InputError
from data_tools.support.files import read_csv, write_csv
from data_tools.support.outputs import Outputs
from fridgesnap_ml.core.serving.batch import PhotoBatch
from fridgesnap_ml.core.serving.results import collected
from segmentation.serving.loading import load_segmenter
from segmentation.serving.segmenter import Segmentation, Segmenter

_MASK, _OVERLAY = "masks/{}.png", "overlays/{}.jpg"
_TABLES = ("shares.csv", "to_correct.csv", "classes.txt")


@overload
def predict(
    model: str | Path | Segmenter,
    images: Images,
    out: str | Path | None = ...,
    labelme: bool = ...,
    *,
    coco: bool = ...,
    stream: Literal[False] = ...,
) -> list[Segmentation]: ...
@overload
def predict(
    model: str | Path | Segmenter,
    images: Images,
    out: str | Path | None = ...,
    labelme: bool = ...,
    *,
    coco: bool = ...,
    stream: Literal[True],
) -> Iterator[Segmentation]: ...
def predict(
    model: str | Path | Segmenter,
    images: Images,
    out: str | Path | None = None,
    labelme: bool = False,
    *,
    coco: bool = False,
    stream: bool = False,
) -> list[Segmentation] | Iterator[Segmentation]:
    """Outline the foods in each photo.

    Args:
        model: "foods", a segmenter's file or folder, or a loaded segmenter.
        images: One or many photos.
        out: A folder in which to write `masks/`, `overlays/`, `shares.csv`, `to_correct.csv`
            and `classes.txt`.
        labelme: Also write `labelme/`, a data set of the photos with polygons that LabelMe edits.
        coco: Also write `coco/`, a data set of the photos with their exact masks.
        stream: Yield each result as it is made, and keep none. A mask takes a byte a pixel.

    Returns:
        A `Segmentation` for each photo, in order.

    >>> list(predict("runs/trays", "lunch.jpg")[0].shares.columns)
    ['food', 'pixels', 'share', 'share_of_photo']
    """
    writers = [draft_writer(name) for name, on in (("labelme", labelme), ("coco", coco)) if on]
    if writers and out is None:
        raise InputError("labelme= and coco= need out=, the folder to write them in")
    patterns = [_MASK, _OVERLAY, *(name for writer in writers for name in writer.patterns)]
    others = [*_TABLES, *(name for writer in writers for name in writer.shared_files)]
    batch = PhotoBatch(images, out, patterns, others)
    # Never mix predictions into a folder of drawn masks, where they would look like ground truth.
    if batch.outputs:
        batch.outputs.require_only_ours("masks")
    segmenter = load_segmenter(model, ("segmenter",))
    if batch.outputs:
        names = "".join(f"{at} {name}\n" for at, name in enumerate(segmenter.classes))
        batch.outputs.write_class_list("classes.txt", names, "masks", batch.all_files)
        for writer in writers:
            writer.start(batch.outputs, segmenter.classes[1:], batch.all_files)
        return collected(_written(segmenter, batch, batch.outputs, writers), stream)
    return collected(batch.map(segmenter.predict, Segmentation, "Segmenting", None), stream)


def _written(
    segmenter: Segmenter, batch: PhotoBatch, outputs: Outputs, writers: Sequence[DraftWriter]
) -> Iterator[Segmentation]:
    classes, shares, doubts = segmenter.classes, [], []

    def write(image: InputImage) -> Segmentation:
        result, stem = segmenter.predict(image), batch.stem_of(image)
        batch.save(_MASK.format(stem), Image.fromarray(result.mask), pnginfo=mask_mark(result.mask))
        names = {"path": image.name, "mask": f"{stem}.png"}
        shares.append(result.shares.assign(**names))
        doubts.append(pd.DataFrame([names | {"uncertainty": result.uncertainty}]))
        batch.save(_OVERLAY.format(stem), result.plot())
        for writer in writers:
            from segmentation.serving import shapes  # the small install for inference lacks OpenCV

            trace = shapes.as_polygons if writer.format == "labelme" else shapes.as_run_lengths
            writer.add(stem, image, trace(result.mask, classes))
        return result

    def updated(name: str, new: list[pd.DataFrame], *columns: str) -> pd.DataFrame:
        """The table's rows on the masks of earlier runs, and then the new rows in order."""
        order = {f"{batch.stem_of(image)}.png": at for at, image in enumerate(batch.images)}
        parts = sorted(new, key=lambda rows: order[rows["mask"].iloc[0]])
        if outputs.has_written(name):
            earlier = read_csv(outputs.folder / name, ["path", "mask", "food"])
            masks = set(earlier["mask"]) - {rows["mask"].iloc[0] for rows in new}
            kept = [mask for mask in masks if outputs.has_written(f"masks/{mask}")]
            parts = [earlier[earlier["mask"].isin(kept)], *parts] if kept else parts
        return pd.concat(parts or [pd.DataFrame()]).reindex(columns=["path", "mask", *columns])

    try:
        yield from batch.map(write, Segmentation, "Segmenting", workers=None)
    finally:  # after Ctrl-C too, so that the tables cover every mask
        for writer in writers:
            writer.finish()
        table = updated("shares.csv", shares, "food", "pixels", "share", "share_of_photo")
        with outputs.write("shares.csv") as draft:
            write_csv(draft, table)
        table = updated("to_correct.csv", doubts, "uncertainty")
        with outputs.write("to_correct.csv") as draft:
            write_csv(draft, table.sort_values("uncertainty", ascending=False, kind="stable"))
