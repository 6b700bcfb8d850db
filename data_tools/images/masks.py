"""Mask files as class indices that lie on the upright photo."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from data_tools.images.decode import (
    ImageSource,
    open_image,
    oriented,
    read_square,
    stored_orientation,
    upright_size,
)
from data_tools.support.errors import InputError

IGNORE = 255
_OUTLINE_SIDE = 192
_SLIP = 2  # the pixels by which rounding may leave a mask's size off its photo's


def read_labels(
    source: ImageSource, orientation: int = 1, by_index: bool = False, name: str | None = None
) -> np.ndarray:
    """Read a mask's values, turned by its own EXIF orientation and then by `orientation`.

    A colour palette gives its indices. PNG optimisers turn grey files into grey palettes, so a grey
    palette gives its grey levels, unless `by_index` is set.
    """
    name = name or str(source)
    with open_image(source, name) as stored:
        if stored.format == "JPEG":
            raise InputError(f"{name}: JPEG compression alters labels; save masks as PNG")
        image = ImageOps.exif_transpose(stored)
        if not by_index and grey_palette(image):
            image = image.convert("RGBA")
        values = np.asarray(image)
    if values.ndim == 3:
        values = _from_channels(values, name)
    if values.max() > IGNORE:
        raise InputError(f"{name}: the label {values.max()} is outside the class list")
    return turned(values.astype(np.uint8), orientation)


def grey_palette(image: Image.Image) -> list[int]:
    """A palette's grey levels, or nothing if the image has no palette or shows any colour."""
    if image.mode != "P":
        return []
    palette = np.reshape(image.getpalette() or [], (-1, 3))
    used = palette[np.flatnonzero(image.histogram()[: len(palette)])]
    return palette[:, 0].tolist() if (used == used[:, :1]).all() else []


def _from_channels(values: np.ndarray, name: str) -> np.ndarray:
    if values.shape[2] in (2, 4):
        values, drawn = values[..., :-1], values[..., -1] > 127
        ink = values[drawn]
        # A single colour on a transparent background marks the food, unless that colour is itself a
        # class index.
        is_index = len(ink) and (ink == ink.flat[0]).all() and 0 < ink.flat[0] < 128
        if not drawn.all() and (ink == ink[:1]).all() and not is_index:
            return drawn * np.uint8(IGNORE)
        values = values * drawn[..., np.newaxis]
    if (values != values[..., :1]).any():
        raise InputError(
            f"{name}: an RGB mask needs each class's colour in the class list, as in "
            "'250,50,83 tomato'"
        )
    return values[..., 0]


def turned(labels: np.ndarray, orientation: int) -> np.ndarray:
    return np.asarray(oriented(Image.fromarray(labels), orientation))


def resize_labels(labels: np.ndarray, size: int) -> np.ndarray:
    return np.asarray(Image.fromarray(labels).resize((size, size), Image.Resampling.NEAREST))


def orientation_for(photo: Path, mask: Path, labels: np.ndarray) -> int:
    """How to turn a mask onto its upright photo.

    Some labelling tools draw on the upright photo and others on its stored pixels. The size shows
    which, except for a square or upside-down photo; there the mask's outlines must follow edges.
    """
    with open_image(photo) as image:
        orientation = stored_orientation(image)
    width, height = upright_size(photo)
    options = {turn: turned(labels, turn) for turn in (1, orientation)}
    fitting = [turn for turn, option in options.items() if option.shape == (height, width)]
    if not fitting:
        fitting = [t for t, x in options.items() if np.allclose(x.shape, (height, width), 0, _SLIP)]
    if not fitting:
        size = f"{labels.shape[1]}x{labels.shape[0]}"
        raise InputError(
            f"{mask}: size mismatch: the mask is {size} and its photo {width}x{height}"
        )
    if len(fitting) == 1:
        return fitting[0]
    import cv2  # only here, since the small install for inference lacks it

    square = np.ones((3, 3), np.uint8)
    edges = cv2.morphologyEx(read_square(photo, _OUTLINE_SIDE), cv2.MORPH_GRADIENT, square).sum(
        axis=2
    )

    def edge_strength(turn: int) -> float:
        small = resize_labels(options[turn], _OUTLINE_SIDE)
        return edges[cv2.morphologyEx(small, cv2.MORPH_GRADIENT, square) > 0].sum()

    return max(fitting, key=edge_strength)
