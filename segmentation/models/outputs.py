"""What `predict` writes: masks, overlays and each food's share."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
from PIL import Image

from data_tools.images.decode import read_square
from data_tools.masks.decode import IGNORE
from data_tools.support.files import printable, write_csv
from fridgesnap_ml.models.drawing import for_display, for_each_photo, save_picture, with_legend
from segmentation.models.segmenter import labels_at, load_segmenter

_LEGEND_ENTRIES = 12
_COLOURS = np.vstack(
    [
        mpl.colormaps[name](range(n), bytes=True)[:, :3]
        for name, n in (("Set1", 8), ("tab20b", 20), ("Set2", 7), ("tab20", 20))
    ]
)


def food_shares(labels: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
    """Each food that a mask shows, largest first, with its share of the area that is food."""
    pixels = np.bincount(labels.ravel(), minlength=IGNORE + 1)[: len(classes)]
    table = pd.DataFrame({"food": classes, "pixels": pixels})[1:].query("pixels > 0")
    return table.assign(share=table.pixels / table.pixels.sum()).sort_values(
        "pixels", ascending=False
    )


def overlay(photo: Image.Image, labels: np.ndarray, classes: Sequence[str]) -> Image.Image:
    shown = for_display(photo)
    small = np.asarray(Image.fromarray(labels).resize(shown.size, Image.Resampling.NEAREST))
    palette = np.roll(np.resize(_COLOURS, (IGNORE + 1, 3)), 1, axis=0)
    opacity = Image.fromarray(np.where((small > 0) & (small != IGNORE), 140, 0).astype(np.uint8))
    rows = food_shares(labels, classes).head(_LEGEND_ENTRIES).itertuples()
    entries: list = [(f"{r.food} {r.share:.0%}", tuple(palette[r.Index].tolist())) for r in rows]
    tinted = Image.composite(Image.fromarray(palette[small]), shown, opacity)
    return with_legend(tinted, entries or [("no food found", None)])


def predict(model: str | Path, paths: Iterable[str | Path], out: str | Path) -> int:
    """Write `masks/`, `overlays/` and `shares.csv` into `out`, and count the unreadable files.

    >>> predict("runs/trays/model.keras", ["lunch.jpg"], "predicted")
    0
    """
    segmenter = load_segmenter(model, ("segmenter",))
    rows: list[list] = []
    classes, size = segmenter.card.classes, segmenter.card.size

    def write(path: Path, photo: Image.Image, files: list[Path]) -> None:
        labels = labels_at(segmenter.logits(read_square(path, size)), photo.size[::-1])
        save_picture(Image.fromarray(labels), files[0])
        save_picture(overlay(photo, labels, classes), files[1])
        foods = food_shares(labels, classes).values.tolist() or [["", 0, None]]
        rows.extend([printable(path), printable(files[0].name), *food] for food in foods)

    unreadable = for_each_photo(paths, Path(out), ["masks/{}.png", "overlays/{}.jpg"], write)
    write_csv(
        Path(out, "shares.csv"),
        pd.DataFrame(rows, columns=["path", "mask", "food", "pixels", "share"]),
    )
    return unreadable
