"""Lay one picture over another, and cut out the part that both show."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from data_tools.duplicates import thresholds as limit
from data_tools.duplicates.views import TURNS, Picture

_ALIGN_SIDE = 64
_COMPARE_SIDE = 128


@dataclass(frozen=True)
class Overlap:
    """The shared part of two pictures, pixel for pixel, and how one was moved to get it."""

    first: np.ndarray
    second: np.ndarray
    moves: tuple[str, ...]


def overlaps(first: Picture, second: Picture) -> Iterator[Overlap]:
    """The likeliest ways in which the two line up, best first."""
    guesses = []
    for source, target in ((first, second), (second, first)):
        scores = source.probes.hashes @ target.anchors.hashes.T
        for anchor, probe in enumerate(scores.argmax(axis=0)):
            guesses.append((scores[probe, anchor], source, target, probe, anchor))
    guesses.sort(key=lambda guess: -guess[0])
    for score, source, target, probe, anchor in guesses[:3]:
        if score < max(limit.HASH_SIMILARITY, guesses[0][0] - limit.RIVAL_GUESS):
            return
        box, turn = target.anchors.boxes[anchor], TURNS[source.probes.turns[probe]]
        guess = from_unit(source, source.probes.boxes[probe]) @ turn_matrix(*turn)
        refined = _refine(source, target, guess, from_unit(target, box))
        if refined is not None and (overlap := _cut(source, target, refined, turn)):
            yield overlap


def from_unit(picture: Picture, box: np.ndarray) -> np.ndarray:
    """The matrix from the unit square to a box, in pixels from the picture's corner."""
    height, width = picture.grey.shape
    left, top, right, bottom = box * (width, height, width, height)
    return np.array([[right - left, 0, left], [0, bottom - top, top], [0, 0, 1]])


def turn_matrix(swap: bool, reverse_x: bool, reverse_y: bool) -> np.ndarray:
    x_row, y_row = [1 - 2 * reverse_x, 0, reverse_x], [0, 1 - 2 * reverse_y, reverse_y]
    return np.array([y_row, x_row, [0, 0, 1]] if swap else [x_row, y_row, [0, 0, 1]], float)


def sample(pixels: np.ndarray, region: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resample the region that `region` maps to, blurring first so that it does not alias."""
    to_unit = np.array([[1 / width, 0, 0.5 / width], [0, 1 / height, 0.5 / height], [0, 0, 1]])
    matrix = (region @ to_unit)[:2] - [[0, 0, 0.5], [0, 0, 0.5]]
    step = abs(np.linalg.det(matrix[:, :2])) ** 0.5
    blurred = cv2.GaussianBlur(pixels, (0, 0), max(0.1, 0.5 * step**2 - 0.25) ** 0.5)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(blurred, matrix, (width, height), None, flags, cv2.BORDER_REPLICATE)


def _refine(
    source: Picture, target: Picture, in_source: np.ndarray, in_target: np.ndarray
) -> np.ndarray | None:
    """The matrix from the target's pixels to the source's, if only a shift and a zoom apart."""
    side, margin = _ALIGN_SIDE, 6
    pad = margin / side
    wider = np.array([[1 + 2 * pad, 0, -pad], [0, 1 + 2 * pad, -pad], [0, 0, 1]])
    template = sample(target.grey, in_target, side, side)
    scene = sample(source.grey, in_source @ wider, side + 2 * margin, side + 2 * margin)
    start = np.array([[1, 0, margin], [0, 1, margin]], np.float32)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 5e-4)
    try:
        correlation, warp = cv2.findTransformECC(
            template, scene, start, cv2.MOTION_AFFINE, stop, None, 1
        )  # type: ignore[call-overload]
    except cv2.error:  # it did not converge
        return None
    if (
        correlation < limit.ALIGNED_CORRELATION
        or max(abs(warp[0, 1]), abs(warp[1, 0])) > limit.SHEAR
    ):
        return None
    shift = (warp[:, 2] + 0.5 - 0.5 * warp[:, :2].sum(axis=1) - margin) / side
    correction = np.vstack([np.column_stack([warp[:, :2], shift]), [0, 0, 1]])
    return in_source @ correction @ np.linalg.inv(in_target)


def _cut(
    source: Picture, target: Picture, matrix: np.ndarray, turn: tuple[bool, ...]
) -> Overlap | None:
    size = np.array(target.grey.shape[::-1])
    corners = np.linalg.inv(matrix) @ [[0, source.grey.shape[1]], [0, source.grey.shape[0]], [1, 1]]
    low, high = np.sort(corners[:2], axis=1).T
    start, stop = np.maximum(low, 0) + 1, np.minimum(high, size) - 1
    extent = stop - start
    shares = extent.prod() / size.prod(), extent.prod() / (high - low).prod()
    if (
        extent.min() < limit.SMALLEST_OVERLAP
        or min(shares) < limit.SHARE_OF_BOTH
        or max(shares) < limit.SHARE_OF_ONE
    ):
        return None
    zoom = abs(np.linalg.det(matrix)) ** 0.5
    width, height = np.maximum(
        extent * min(0.9, 0.9 * zoom, _COMPARE_SIDE / extent.max()), 8
    ).astype(int)
    region = np.array([[extent[0], 0, start[0]], [0, extent[1], start[1]], [0, 0, 1]])
    moves = ("mirrored",) if sum(turn) % 2 else ("turned",) if any(turn) else ()
    return Overlap(
        sample(source.pixels, matrix @ region, width, height),
        sample(target.pixels, region, width, height),
        moves + (("cropped or bordered",) if min(shares) < limit.UNCROPPED else ()),
    )
