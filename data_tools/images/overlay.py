"""A mask drawn over its photo, and each food's share of it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from PIL import Image

from data_tools.images.drawing import above_legend, for_display
from data_tools.images.masks import IGNORE

# Red, blue, yellow, purple, cyan, orange, green, magenta, lime, teal, pink, navy, brown, mint.
_COLOURS = (
    (230, 25, 60), (0, 110, 230), (255, 225, 25), (140, 40, 190), (60, 230, 240), (250, 130, 30),
    (30, 160, 60), (240, 50, 220), (180, 245, 60), (0, 128, 128), (255, 175, 205), (20, 20, 130),
    (130, 70, 20), (170, 255, 200),
)  # fmt: skip
_TINT = 100  # of 255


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
    """The photo with each food tinted and outlined, above a legend."""
    shown = for_display(photo)
    small = np.asarray(Image.fromarray(labels).resize(shown.size, Image.Resampling.NEAREST))
    foods = food_shares(labels, classes).query("pixels > 0")
    palette = _palette(foods.index.tolist())
    padded = np.pad(small, 2, "edge")
    neighbours = padded[4:, 2:-2], padded[:-4, 2:-2], padded[2:-2, 4:], padded[2:-2, :-4]
    opacity = np.full(small.shape, _TINT, np.uint8)
    opacity[np.any([each != small for each in neighbours], axis=0)] = 255
    opacity[(small == 0) | (small == IGNORE)] = 0
    tinted = Image.composite(Image.fromarray(palette[small]), shown, Image.fromarray(opacity))
    rows = foods.head(len(_COLOURS)).itertuples()
    entries: list = [(f"{r.food} {r.share:.0%}", tuple(palette[r.Index].tolist())) for r in rows]
    return above_legend(tinted, entries or [("no food found", None)])


def _palette(present: Sequence[int]) -> np.ndarray:
    """A colour for each class: the same in every photo, unless a larger food has taken it."""
    palette, free = np.full((IGNORE + 1, 3), 127, np.uint8), list(_COLOURS)
    for at in present[: len(_COLOURS)]:
        own = _COLOURS[(at - 1) % len(_COLOURS)]
        palette[at] = colour = own if own in free else free[-1]
        free.remove(colour)
    return palette
