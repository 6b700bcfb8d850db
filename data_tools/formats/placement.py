"""Lays shapes on their upright photos, whatever picture the labelling tool drew them on.

A tool may ignore a photo's EXIF orientation, write shares in the place of pixels, or have been
shown a larger photo. The stated size settles most cases. For the rest we use the fact that a
shape in the right place holds other colours than its surroundings.
"""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from data_tools.formats.shape_masks import shape_pixels
from data_tools.formats.shapes import Annotated, Annotations, Shape, Size, corners_of
from data_tools.images.decode import read_square, size_and_orientation
from data_tools.images.masks import resize_labels, turned
from data_tools.support.console import counted, progress
from data_tools.support.errors import InputError

_ASPECT_TOLERANCE = 0.02
_LARGEST_SHARE = 1.5  # coordinates that all stay below this are shares, not pixels
_OVERFLOW = 1.05  # tools let a shape reach a little past its picture's edge
_OVERFLOWING_PHOTOS = 0.2  # this share of the photos is too many for slips of the hand
_OTHER_SCALES = (0.5, 0.6, 0.7, 0.8, 0.9, 1.25, 1.5, 2)
_PHOTOS_TO_JUDGE_SCALE = 30
_SIDE, _LEVELS = 96, 6
# Log ratios of two placements' contrasts. On real boxes and polygons, fewer than one photo in 200
# prefers a wrong placement by the first. The second is for a mean over photos.
_DECISIVE, _DECISIVE_ON_AVERAGE = 0.35, 0.2
_CONSENSUS = 0.8


def place(found: Annotations, root: Path) -> None:
    """Fill in each photo's `size` and `orientation`, and leave out those that fit in no way."""
    in_shares = _files_in_shares(found.photos)
    placed: list[Annotated] = []
    undecided: dict[int, tuple[Annotated, Annotated]] = {}
    votes: Counter[bool] = Counter()  # whether a turned photo was labelled on its stored pixels
    for each in progress(found.photos, "Placing shapes"):
        with found.reading(_name(each, root)):
            stored_size, orientation = size_and_orientation(each.photo)
            if each.source in in_shares:
                each = _from_shares(each, _upright(stored_size, orientation))
            options = _options(each, stored_size, orientation, found.stretches)
            if len(options) == 2:
                options = _better_fitting(*options)
            if len(options) == 2:
                undecided[len(placed)] = options[0], options[1]
            elif orientation != 1 and each.shapes:
                votes[options[0].orientation != 1] += 1
            placed.append(options[0])

    # One tool drew them all, so the photos that are clear decide for those that are not.
    if votes and max(votes.values()) >= _CONSENSUS * votes.total():
        for at, (on_upright, on_stored) in undecided.items():
            placed[at] = on_stored if votes[True] > votes[False] else on_upright
    elif votes or not found.shows_upright:
        for at in sorted(undecided, reverse=True):
            found.left_out[_name(placed.pop(at), root)] = (
                "its EXIF orientation turns it, and its annotation does not tell whether it was "
                "labelled before or after that; save the photo upright and check its shapes"
            )
    _refuse_resized_photos(placed, root)
    if on_stored_pixels := sum(each.orientation != 1 for each in placed):
        found.notes.append(
            f"The shapes of {counted(on_stored_pixels, 'photo')} were drawn without their EXIF "
            "orientation, and are turned with them."
        )
    found.photos = placed


def _name(annotated: Annotated, root: Path) -> str:
    is_inside = annotated.photo.is_relative_to(root)
    return (annotated.photo if is_inside else annotated.source).relative_to(root).as_posix()


def _upright(stored_size: Size, orientation: int) -> Size:
    return (stored_size[1], stored_size[0]) if orientation > 4 else stored_size


def _files_in_shares(photos: list[Annotated]) -> set[Path]:
    """The annotation files whose boxes all lie within a pixel or two of the corner."""
    largest: dict[Path, float] = defaultdict(float)
    for each in photos:
        for shape in each.shapes:
            largest[each.source] = max(largest[each.source], *shape.box)
    return {source for source, value in largest.items() if 0 < value <= _LARGEST_SHARE}


def _from_shares(annotated: Annotated, upright: Size) -> Annotated:
    size = annotated.size or upright

    def in_pixels(shape: Shape) -> Shape:
        box = tuple(np.multiply(shape.box, size * 2).tolist())
        outline = [(x * size[0], y * size[1]) for x, y in shape.outline]
        return replace(shape, box=box, outline=outline)

    shapes = list(map(in_pixels, annotated.shapes))
    return replace(annotated, shapes=shapes, size=size, in_shares=annotated.size is None)


def _options(
    annotated: Annotated, stored_size: Size, orientation: int, stretches: bool
) -> list[Annotated]:
    """The placements that the stated size allows: on the upright photo, or on its stored pixels."""
    upright = _upright(stored_size, orientation)
    on_upright = replace(annotated, size=annotated.size or upright)
    on_stored = replace(annotated, size=annotated.size or stored_size, orientation=orientation)
    if annotated.size is None or annotated.in_shares:
        options = [on_upright, on_stored]
    elif _has_shape_of(annotated.size, stored_size):
        may_be_upright = stretches or _has_shape_of(annotated.size, upright)
        options = [on_upright, on_stored] if may_be_upright else [on_stored]
    elif _has_shape_of(annotated.size, upright):
        options = [on_upright]
    else:
        raise InputError(
            f"{annotated.source.name} was drawn on a picture of {annotated.size[0]}x"
            f"{annotated.size[1]}, and the photo is {upright[0]}x{upright[1]}"
        )
    return options if orientation != 1 and annotated.shapes else options[:1]


def _has_shape_of(size: Size, other: Size) -> bool:
    return abs(size[0] * other[1] / (size[1] * other[0]) - 1) < _ASPECT_TOLERANCE


def _better_fitting(first: Annotated, second: Annotated) -> list[Annotated]:
    """The one placement that clearly fits the photo better, or both."""
    if _overflows(first) != _overflows(second):
        return [second] if _overflows(first) else [first]
    colours = _colour_bins(first.photo)
    lead = math.log(_contrast(colours, first) / _contrast(colours, second))
    if abs(lead) < _DECISIVE:
        return [first, second]
    return [first] if lead > 0 else [second]


def _overflows(annotated: Annotated) -> bool:
    limits = np.multiply(annotated.size or (0, 0), _OVERFLOW)
    return any((shape.box[2:] > limits).any() for shape in annotated.shapes)


def _refuse_resized_photos(photos: list[Annotated], root: Path) -> None:
    """Refuse shapes that were drawn on photos of another size than the annotations admit."""
    labelled = [each for each in photos if each.shapes and not each.in_shares]
    overflowing = list(filter(_overflows, labelled))
    saved_again = [
        each for each in labelled if each.file_bytes not in (None, each.photo.stat().st_size)
    ]
    example = None
    if len(overflowing) >= max(2, _OVERFLOWING_PHOTOS * len(labelled)):
        example = overflowing[0]
    elif saved_again and _fits_better_at_another_scale(saved_again[:_PHOTOS_TO_JUDGE_SCALE]):
        example = saved_again[0]
    if example:
        raise InputError(
            f"the shapes in {example.source} do not fit their photos, such as "
            f"{_name(example, root)}; the photos seem to have been resized after labelling, so "
            "use the originals"
        )


def _fits_better_at_another_scale(photos: list[Annotated]) -> bool:
    leads = []
    for each in photos:
        assert each.size is not None
        colours = _colour_bins(each.photo)
        sizes = [(round(each.size[0] / x), round(each.size[1] / x)) for x in _OTHER_SCALES]
        others = [_contrast(colours, replace(each, size=size)) for size in sizes]
        leads.append(np.log(np.divide(others, _contrast(colours, each))))
    return bool(np.mean(leads, axis=0).max() > _DECISIVE_ON_AVERAGE)


def _colour_bins(photo: Path) -> np.ndarray:
    """A small upright picture, in which each pixel is one of 216 colours."""
    levels = read_square(photo, _SIDE).astype(int) * _LEVELS // 256
    return levels @ [_LEVELS**2, _LEVELS, 1]


def _contrast(colours: np.ndarray, annotated: Annotated) -> float:
    """The mean chi-squared distance between the colours in each shape and those around it."""
    distances = []
    for shape in annotated.shapes:
        inside = turned(_small_mask(shape, annotated), annotated.orientation) > 0
        reach = max(2, int(inside.sum() ** 0.5 / 4))
        window = np.ones((2 * reach + 1,) * 2, np.uint8)
        around = (cv2.dilate(inside.astype(np.uint8), window) > 0) & ~inside
        if min(inside.sum(), around.sum()) < 4:
            distances.append(0.0)
            continue
        a, b = (np.bincount(colours[z], minlength=_LEVELS**3) / z.sum() for z in (inside, around))
        distances.append(float(((a - b) ** 2 / (a + b + 1e-9)).sum() / 2))
    return 0.02 + float(np.mean(distances))  # the floor keeps ratios of tiny values near 1


def _small_mask(shape: Shape, annotated: Annotated) -> np.ndarray:
    assert annotated.size is not None
    if isinstance(shape.segmentation, dict):  # a run-length mask only decodes at its own size
        return resize_labels(shape_pixels(shape, annotated.size).astype(np.uint8), _SIDE)
    outline = shape.outline or corners_of(shape.box)
    if shape.segmentation:
        outline = np.reshape(max(shape.segmentation, key=len), (-1, 2))
    small = Shape.polygon(shape.label, np.divide(outline, annotated.size) * _SIDE)
    return shape_pixels(small, (_SIDE, _SIDE)).astype(np.uint8)
