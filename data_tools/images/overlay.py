"""A mask drawn over its photo, and each food's share of it."""

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
import pandas as pd
from PIL import Image

from data_tools.images.drawing import for_display, with_legend
from data_tools.images.masks import IGNORE

_LEGEND_ENTRIES = 12
_COLOURS = np.vstack(
    [
        mpl.colormaps[name](range(n), bytes=True)[:, :3]
        for name, n in (("Set1", 8), ("tab20b", 20), ("Set2", 7), ("tab20", 20))
    ]
)


def food_shares(labels: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
    """Every food, largest first, with its share of the area that is food, and of the photo."""
    pixels = Image.fromarray(labels).histogram()[: len(classes)]
    table = pd.DataFrame({"food": classes, "pixels": pixels})[1:]
    shares = {
        "share": table.pixels / max(1, table.pixels.sum()),
        "share_of_photo": table.pixels / labels.size,
    }
    return table.assign(**shares).sort_values("pixels", ascending=False, kind="stable")


def overlay(photo: Image.Image, labels: np.ndarray, classes: Sequence[str]) -> Image.Image:
    shown = for_display(photo)
    small = np.asarray(Image.fromarray(labels).resize(shown.size, Image.Resampling.NEAREST))
    palette = np.roll(np.resize(_COLOURS, (IGNORE + 1, 3)), 1, axis=0)
    opacity = Image.fromarray(np.where((small > 0) & (small != IGNORE), 140, 0).astype(np.uint8))
    rows = food_shares(labels, classes).query("pixels > 0").head(_LEGEND_ENTRIES).itertuples()
    entries: list = [(f"{r.food} {r.share:.0%}", tuple(palette[r.Index].tolist())) for r in rows]
    tinted = Image.composite(Image.fromarray(palette[small]), shown, opacity)
    return with_legend(tinted, entries or [("no food found", None)])
