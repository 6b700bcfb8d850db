"""Mask files as class indices that lie on the upright photo."""

from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from data_tools.images.decode import open_image, read_square
from data_tools.support.errors import InputError

IGNORE = 255
_OUTLINE_SIDE = 192


def read_labels(path: Path, orientation: int = 1) -> np.ndarray:
    """A mask's values, turned by its own EXIF orientation and then by `orientation`."""
    with open_image(path) as image:
        if image.format == "JPEG":
            raise InputError(f"{path}: JPEG compression alters labels; save masks as PNG")
        values = np.asarray(ImageOps.exif_transpose(image))  # a palette's indices, not its colours
    if values.ndim == 3:
        colours = values[..., : 1 if values.shape[2] == 2 else 3]
        if (colours != colours[..., :1]).any():
            raise InputError(
                f"{path}: an RGB mask cannot be read as labels; save class indices in a grey or "
                "palette PNG"
            )
        values = values[..., 0]
    if values.max() > IGNORE:
        raise InputError(f"{path}: the label {values.max()} is outside the class list")
    return oriented(values.astype(np.uint8), orientation)


def oriented(labels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation == 1:
        return labels
    image = Image.fromarray(labels)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return np.asarray(ImageOps.exif_transpose(image))


def resize_labels(labels: np.ndarray, size: int) -> np.ndarray:
    return np.asarray(Image.fromarray(labels).resize((size, size), Image.Resampling.NEAREST))


def orientation_for(photo: Path, mask: Path, labels: np.ndarray) -> int:
    """How to turn a mask onto its upright photo.

    Some labelling tools draw on the upright photo and others on its stored pixels. The size shows
    which, except for a square or upside-down photo; there the mask's outlines must follow edges.
    """
    with open_image(photo) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        width, height = image.size[::-1] if orientation in (5, 6, 7, 8) else image.size
    options = {turn: oriented(labels, turn) for turn in (1, orientation)}
    fitting = [turn for turn, turned in options.items() if turned.shape == (height, width)]
    if not fitting:
        size = f"{labels.shape[1]}x{labels.shape[0]}"
        raise InputError(
            f"{mask}: size mismatch: the mask is {size} and its photo {width}x{height}"
        )
    if len(fitting) == 1:
        return fitting[0]
    square = np.ones((3, 3), np.uint8)
    edges = cv2.morphologyEx(read_square(photo, _OUTLINE_SIDE), cv2.MORPH_GRADIENT, square).sum(
        axis=2
    )

    def edge_strength(turn: int) -> float:
        small = resize_labels(options[turn], _OUTLINE_SIDE)
        return edges[cv2.morphologyEx(small, cv2.MORPH_GRADIENT, square) > 0].sum()

    return max(fitting, key=edge_strength)
