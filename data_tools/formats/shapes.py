"""Labelled shapes on photos, as the readers of annotation files find them."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from data_tools.images.decode import MAX_PIXELS
from data_tools.support.errors import InputError, TextEncodingError, one_line
from data_tools.support.names import class_key, class_name

BACKGROUND = re.compile(r"_*background_*", re.I)
UNLABELLED = re.compile(r"_*(ignored?|void)_*", re.I)
Box = tuple[float, float, float, float]  # left, top, right, bottom
Size = tuple[int, int]  # width, height

_MALFORMED = (ValueError, TypeError, IndexError, AttributeError, SyntaxError, OverflowError)
# For each EXIF orientation: whether it swaps the axes, and then whether it mirrors x and y.
_EXIF_TURNS = {
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


@dataclass(frozen=True)
class Shape:
    """One object. It has an `outline` through pixels, a COCO `segmentation`, or only its box."""

    label: str
    box: Box
    outline: list[tuple[float, float]] = field(default_factory=list)
    segmentation: Any = None
    crowd: bool = False  # many objects in one region
    difficult: bool = False  # too hard to see for a miss to count

    def __post_init__(self) -> None:
        object.__setattr__(self, "label", label_text(self.label))
        if not np.isfinite(self.box).all():
            raise ValueError("a coordinate is not a number")

    @classmethod
    def polygon(cls, label: Any, points: Any) -> "Shape":
        corners = np.array(points, float).reshape(-1, 2)
        return cls(label, bounds(corners), list(map(tuple, corners.tolist())))

    @classmethod
    def rectangle(cls, label: Any, left: float, top: float, right: float, bottom: float) -> "Shape":
        return cls.polygon(label, corners_of((left, top, right, bottom)))

    @classmethod
    def ellipse(cls, label: Any, centre: Any, radii: Any, radians: float = 0.0) -> "Shape":
        around = np.linspace(0, 2 * np.pi, 64, endpoint=False)
        points = np.column_stack([np.cos(around), np.sin(around)]) * radii
        return cls.polygon(label, _rotated(points, radians) + centre)

    @property
    def has_area(self) -> bool:
        return bool(self.outline or self.segmentation)

    def with_box_rotated(self, degrees: float) -> "Shape":
        """The shape with the bounds of its box turned clockwise about its centre, as in CVAT."""
        if not degrees:
            return self
        corners = corners_of(self.box)
        centre = corners.mean(axis=0)
        return replace(self, box=bounds(_rotated(corners - centre, np.radians(degrees)) + centre))


@dataclass(frozen=True)
class Annotated:
    """A photo with its shapes.

    Attributes:
        photo: The photo's file.
        source: The annotation's file.
        shapes: In the pixels of a picture of `size`.
        size: What the annotation states, if anything. `placement.place` fills it in.
        split: Where the annotations state one.
        orientation: The EXIF orientation that turns the shapes onto the upright photo.
        in_shares: Whether the file holds shares, so that `size` says nothing of the picture.
        file_bytes: The length of the photo's file when it was labelled, where that is stated.
    """

    photo: Path
    source: Path
    shapes: list[Shape]
    size: Size | None = None
    split: str = ""
    orientation: int = 1
    in_shares: bool = False
    file_bytes: int | None = None

    def spelt_as(self, spellings: Mapping[str, str]) -> "Annotated":
        """The same, with each label in the spelling that its `class_key` has in `spellings`."""
        shapes = [replace(s, label=spellings.get(class_key(s.label), s.label)) for s in self.shapes]
        return replace(self, shapes=shapes)

    def boxes(self) -> list[tuple[Shape, Box]]:
        """Each food's box on the upright photo, in shares of its width and height."""
        swaps, *mirrors = _EXIF_TURNS.get(self.orientation, (False, False, False))
        found = []
        for shape in self.shapes:
            corners = (np.reshape(shape.box, (2, 2)) / self.size).clip(0, 1)
            if swaps:
                corners = corners[:, ::-1]
            left, top, right, bottom = box = bounds(np.where(mirrors, 1 - corners, corners))
            if is_food(shape.label) and right > left and bottom > top:
                found.append((shape, box))
        return found


@dataclass
class Annotations:
    """What a reader of shapes finds.

    `shows_upright` says that the tool is known to show photos upright while they are labelled.
    `stretches` says that it may nevertheless state the size of the stored pixels.
    """

    photos: list[Annotated] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    split_origin: str = ""
    shows_upright: bool = False
    stretches: bool = False

    @contextmanager
    def reading(self, name: object) -> Iterator[None]:
        """Leave out, under `name`, an entry that cannot be read."""
        try:
            yield
        except TextEncodingError:
            raise
        except InputError as error:
            self.left_out[str(name)] = getattr(error, "cause", str(error))
        except KeyError as error:
            self.left_out[str(name)] = f"its annotation lacks {error}"
        except _MALFORMED as error:
            self.left_out[str(name)] = f"its annotation is malformed ({one_line(error)})"


def label_text(label: object) -> str:
    if label is None or not (text := " ".join(str(label).split())):
        raise ValueError("a shape has no label")
    return class_name(text)


def is_food(label: str) -> bool:
    return not (BACKGROUND.fullmatch(label) or UNLABELLED.fullmatch(label))


def declared_size(width: Any, height: Any) -> Size | None:
    """The size that an annotation states. Some tools write none, or a size of 0."""
    size = int(float(width or 0)), int(float(height or 0))
    if size[0] * size[1] > MAX_PIXELS:
        raise ValueError(f"a picture of {size[0]}x{size[1]} is too large")
    return size if min(size) > 0 else None


def bounds(points: Any) -> Box:
    """The smallest box around some points."""
    corners = np.array(points, float).reshape(-1, 2)
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    return left, top, right, bottom


def corners_of(box: Box) -> np.ndarray:
    left, top, right, bottom = box
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def _rotated(points: np.ndarray, radians: float) -> np.ndarray:
    cosine, sine = np.cos(radians), np.sin(radians)
    return points @ np.array([[cosine, sine], [-sine, cosine]])
