"""Shapes drawn as pixels."""

import warnings
from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw

from data_tools.formats.shapes import UNLABELLED, Annotated, Shape, Size, corners_of
from data_tools.images.masks import IGNORE, turned


def draw_mask(annotated: Annotated, indices: Mapping[str, int]) -> np.ndarray:
    """Upright class indices, at the size that the shapes were drawn at.

    Where shapes overlap, the smaller one lies on top. A shape that has only a box is unlabelled,
    since nobody knows which of its pixels are food.
    """
    size, shapes = annotated.size, annotated.shapes
    assert size is not None
    labels = np.zeros(size[::-1], np.uint8)
    areas = [shape_pixels(shape, size).sum() if shape.has_area else np.inf for shape in shapes]
    for at in np.argsort(np.negative(areas), kind="stable"):
        shape = shapes[at]
        is_labelled = shape.has_area and not UNLABELLED.fullmatch(shape.label)
        labels[shape_pixels(shape, size)] = indices.get(shape.label, 0) if is_labelled else IGNORE
    return turned(labels, annotated.orientation)


def shape_pixels(shape: Shape, size: Size) -> np.ndarray:
    """Whether each pixel of a picture of `size` lies in the shape."""
    reach = 2 * max(size)  # a stray point far outside must not cost memory
    if not shape.segmentation:
        sheet = Image.new("1", size)
        outline = shape.outline or corners_of(shape.box)
        if len(outline) > 1:
            ImageDraw.Draw(sheet).polygon(np.clip(outline, -reach, reach).ravel().tolist(), 1, 1)
        return np.asarray(sheet)
    from pycocotools import mask as coco

    encoded = shape.segmentation
    if isinstance(encoded, list):
        polygons = [np.clip(part, -reach, reach).tolist() for part in encoded if len(part) >= 6]
        if not polygons:
            return np.zeros(size[::-1], bool)
        encoded = coco.merge(coco.frPyObjects(polygons, size[1], size[0]))
    elif tuple(encoded["size"]) != size[::-1]:
        raise ValueError("a run-length mask has another size than its picture")
    elif isinstance(encoded["counts"], list):
        encoded = coco.frPyObjects(encoded, size[1], size[0])
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return coco.decode(encoded) > 0


def patch_shape(label: str, patch: np.ndarray, left: int, top: int, size: Size) -> Shape:
    """The shape of a painted patch whose corner lies at `left` and `top` of a picture."""
    from pycocotools import mask as coco

    whole = np.zeros(size[::-1], np.uint8, order="F")
    place = whole[top:, left:][: len(patch), : patch.shape[1]]
    place[:] = patch[: len(place), : place.shape[1]]
    box = (left, top, left + patch.shape[1], top + len(patch))
    return Shape(label, box, segmentation=coco.encode(whole))
