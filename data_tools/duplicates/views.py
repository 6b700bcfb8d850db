"""Perceptual hashes of many views of a photo: cropped, trimmed, mirrored and turned.

These are pHash's low-frequency DCT coefficients, kept as numbers. Its 64 bits cannot rank how
nearly a crop lines up, and the cosine between the coefficients can.
"""

import itertools
from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from data_tools.duplicates import thresholds as limit

Box = tuple[float, float, float, float]  # left, top, right, bottom, as shares of the sides

WHOLE: Box = (0, 0, 1, 1)
_GRID = 48
_FREQUENCIES = 8
HASH_WIDTH = _FREQUENCIES**2
# Weighting by frequency stops "dark blob on white" from deciding every match.
_WEIGHTS = (np.hypot(*np.indices((_FREQUENCIES, _FREQUENCIES))) ** 0.8).astype(np.float32)
# Parts that stay the same when a caption covers one edge.
_PARTS: tuple[Box, ...] = ((0.15, 0.15, 0.85, 0.85), (0, 0, 1, 0.75), (0, 0.25, 1, 1))
_SPANS = [
    (float(start), float(start + length))
    for length, steps in ((1, 1), (0.92, 3), (0.84, 4), (0.77, 5), (0.70, 6))
    for start in np.linspace(0, 1 - length, steps)
]
_CROPS: tuple[Box, ...] = tuple(
    (left, top, right, bottom)
    for (left, right), (top, bottom) in itertools.product(_SPANS, repeat=2)
    if (area := (right - left) * (bottom - top)) >= 0.69
    or (area > 0.58 and np.isclose(right - left, bottom - top))
)
# Whether to swap the axes, and then to reverse x and y.
TURNS = tuple(itertools.product((False, True), repeat=3))


@dataclass(frozen=True)
class Views:
    """Unit-length hashes, each with the box that it covers and its index in `TURNS`."""

    hashes: np.ndarray
    boxes: np.ndarray
    turns: np.ndarray


class Picture:
    """A photo's thumbnail, with the views under which it is looked for."""

    def __init__(self, thumbnail: bytes) -> None:
        pixels = cv2.imdecode(np.frombuffer(thumbnail, np.uint8), cv2.IMREAD_COLOR)
        self.pixels = np.asarray(pixels)
        self.grey = cv2.cvtColor(self.pixels, cv2.COLOR_BGR2GRAY).astype(np.float32)

    @cached_property
    def frames(self) -> list[Box]:
        """The whole picture, then what lies inside each of up to two plain borders."""
        height, width = self.grey.shape
        frames, (left, top, right, bottom) = [WHOLE], (0, 0, width, height)
        for _ in range(2):
            inner = self.pixels[top:bottom, left:right]
            corner = inner[0, 0].astype(float)
            plain = cv2.inRange(inner, corner - limit.BORDER_LEVELS, corner + limit.BORDER_LEVELS)
            rows, columns = (
                np.flatnonzero(cv2.reduce(plain, axis, cv2.REDUCE_AVG) < limit.BORDER_ROW)
                for axis in (1, 0)
            )
            if (
                min(len(rows), len(columns)) < limit.SMALLEST_INSIDE
                or len(rows) * len(columns) == plain.size
            ):
                break
            # One pixel more, since the border's own edge is blurred.
            left, right = left + columns[0] + 1, left + columns[-1]
            top, bottom = top + rows[0] + 1, top + rows[-1]
            frames.append((left / width, top / height, right / width, bottom / height))
        return frames

    @cached_property
    def anchors(self) -> Views:
        """The few views of a photo that go into the nearest-neighbour index."""
        return _join([self._views(WHOLE, _PARTS), *(self._views(f, (WHOLE,)) for f in self.frames)])

    @cached_property
    def probes(self) -> Views:
        """The views that are tried when two pictures are lined up: every crop and turn."""
        hashes, boxes = self.anchors.hashes, self.anchors.boxes
        turns = np.repeat(np.arange(len(TURNS)), len(hashes))
        turned = Views(all_turns(hashes), np.tile(boxes, (len(TURNS), 1)), turns)
        return _join([self._views(WHOLE, _CROPS[1:]), turned])

    def _views(self, frame: Box, boxes: tuple[Box, ...]) -> Views:
        height, width = self.grey.shape
        left, top, right, bottom = np.rint(np.multiply(frame, (width, height) * 2)).astype(int)
        small = cv2.resize(
            self.grey[top:bottom, left:right], (_GRID, _GRID), interpolation=cv2.INTER_AREA
        )
        down, across, corners = _transforms(boxes)
        hashes = ((down @ (small - small.mean()) @ across) * _WEIGHTS).reshape(len(boxes), -1)
        hashes /= np.linalg.norm(hashes, axis=1, keepdims=True) + 1e-3
        placed = corners * (2 * (frame[2] - frame[0], frame[3] - frame[1])) + 2 * frame[:2]
        return Views(hashes, placed, np.zeros(len(boxes), int))


def all_turns(hashes: np.ndarray) -> np.ndarray:
    """The hashes under each of `TURNS`: reversing an axis negates its odd frequencies."""
    grids = hashes.reshape(-1, _FREQUENCIES, _FREQUENCIES)
    odd = (-1) ** np.arange(_FREQUENCIES, dtype=np.float32)
    turned = [
        (grids.transpose(0, 2, 1) if swap else grids) * odd**reverse_x * odd[:, None] ** reverse_y
        for swap, reverse_x, reverse_y in TURNS
    ]
    return np.concatenate(turned).reshape(-1, HASH_WIDTH)


def _join(parts: list[Views]) -> Views:
    columns = zip(*((part.hashes, part.boxes, part.turns) for part in parts), strict=True)
    return Views(*map(np.concatenate, columns))


@cache
def _transforms(boxes: tuple[Box, ...]) -> tuple[np.ndarray, ...]:
    """Matrices that crop to each box and take the DCT in one product, and the boxes' array."""

    def basis(start: float, stop: float) -> np.ndarray:
        edges = np.clip((np.arange(_GRID + 1) / _GRID - start) / (stop - start), 0, 1)
        frequency = np.arange(_FREQUENCIES)[:, None]
        return np.diff(edges * np.sinc(frequency * edges), axis=1)  # each cosine's integral

    down = np.array([basis(top, bottom) for _, top, _, bottom in boxes], np.float32)
    across = np.array([basis(left, right).T for left, _, right, _ in boxes], np.float32)
    return down, across, np.array(boxes)
