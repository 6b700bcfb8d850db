"""Decide whether two pictures are copies or shots of one scene, once they are aligned."""

import cv2
import numpy as np

from data_tools.duplicates import thresholds as limit
from data_tools.duplicates.keypoints import Alignment

_SIDE = 112
# Bands of texture: the blurs between which each lies, and the window in which it is compared.
_DETAIL, _STRUCTURE = (0, 1.5, 7), (1.15, 4.6, 13)


class Overlay:
    """Two BGR pictures on one small grid."""

    def __init__(self, first: np.ndarray, second: np.ndarray, alignment: Alignment) -> None:
        self._alignment, self._pictures = alignment, (first, second)
        height, width = second.shape[:2]
        scale = min(_SIDE / (height * width) ** 0.5, 0.8, 0.8 / alignment.zoom)
        self._size = max(8, round(width * scale)), max(8, round(height * scale))
        shrink = np.array([[scale, 0, (scale - 1) / 2], [0, scale, (scale - 1) / 2], [0, 0, 1]])
        matrix = np.vstack([alignment.matrix, [0, 0, 1]])
        self._first, first_place = self._warp(first, shrink @ matrix)
        self._second, second_place = self._warp(second, shrink)
        if alignment.inliers < limit.PRECISE_KEYPOINTS:
            correction = self._correction(np.square([first_place, second_place]).sum(1).max(0))
            self._first, first_place = self._warp(first, correction @ shrink @ matrix)
        places = np.stack([first_place, second_place])
        self._shared = np.abs(places).max(axis=(0, 1)) < limit.INSIDE
        # Rotation fills the corners with black, white or a reflection, so compare only the middle.
        self._middle = np.square(places).sum(axis=1).max(axis=0) < limit.MIDDLE**2
        moved = np.linalg.norm((first_place - second_place)[:, self._shared], axis=0)
        self._moved_far = not moved.size or moved.mean() > limit.FIXED_CAMERA_SHIFT

    def copy_edits(self) -> tuple[str, ...] | None:
        """The edits that turn one into the other, or None where they are different photos."""
        tilted = self._alignment.is_tilted
        zone = self._middle if tilted else self._shared
        shares = self._shared.mean(), self._shared.mean() / self._alignment.zoom**2
        if (
            self._middle.mean() < limit.COPY_MIDDLE
            or min(shares) < limit.SHARE_OF_BOTH
            or max(shares) < (limit.TILTED_SHARE_OF_ONE if tilted else limit.SHARE_OF_ONE)
        ):
            return None
        if self._agreement(zone, *_DETAIL) < limit.COPY_DETAIL:
            return None
        if self._unexplained(zone) > limit.UNEXPLAINED["tilted" if tilted else "upright"]:
            return None
        edits = {
            "mirrored": self._alignment.is_mirrored,
            "tilted or sheared": tilted,
            "cropped or bordered": not tilted and min(shares) < limit.WARPED_UNCROPPED,
            "recoloured": np.abs(self._first - self._second)[zone].mean() > limit.RECOLOURED,
        }
        return tuple(name for name, is_made in edits.items() if is_made)

    def shows_one_scene(self) -> bool:
        """Whether the two could be shots of a burst, or frames of a video."""
        if self._middle.mean() < limit.SERIES_MIDDLE:
            return False
        structure = self._agreement(self._middle, *_STRUCTURE)
        if self._alignment.inliers >= limit.SERIES_KEYPOINTS and self._alignment.keeps_upright:
            if structure >= limit.FIXED_CAMERA_STRUCTURE:
                return True
            if structure >= limit.SERIES_STRUCTURE and not self._has_fixed_camera():
                return True
        # A copy that is too faint or too changed to be confirmed is kept with its original too.
        is_alike = (
            structure >= limit.FAINT_COPY_STRUCTURE
            and self._middle.mean() > limit.FAINT_COPY_MIDDLE
        )
        return is_alike and self._unexplained(self._middle) < limit.FAINT_COPY_UNEXPLAINED

    def _has_fixed_camera(self) -> bool:
        """Whether the surroundings agree with the pictures left where they are."""
        first, second = self._pictures
        if self._moved_far or first.shape != second.shape:
            return False
        unmoved = Overlay(first, second, Alignment(np.eye(2, 3), limit.PRECISE_KEYPOINTS))
        return (
            unmoved._agreement(unmoved._shared & ~unmoved._middle, *_STRUCTURE)
            > limit.FIXED_CAMERA_SURROUNDINGS
        )

    def _unexplained(self, zone: np.ndarray) -> float:
        a, b = self._first, self._second
        return min(_unexplained(a, b, zone), _unexplained(b, a, zone))

    def _correction(self, squared_radius: np.ndarray) -> np.ndarray:
        """The small affine map that best lays the first picture on the second, in the middle."""
        first, second = (
            cv2.cvtColor(x[::2, ::2], cv2.COLOR_BGR2GRAY) for x in (self._first, self._second)
        )
        mask = (squared_radius[::2, ::2] < limit.MIDDLE**2).astype(np.uint8)
        start = np.eye(2, 3, dtype=np.float32)
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 1e-3)
        try:
            warp = cv2.findTransformECC(second, first, start, cv2.MOTION_AFFINE, stop, mask, 3)[1]
        except cv2.error:  # it did not converge
            return np.eye(3)
        if np.abs(warp[:, :2] - np.eye(2)).max() > limit.CORRECTION:
            return np.eye(3)
        return np.linalg.inv(np.vstack([warp * (1, 1, 2), [0, 0, 1]]))

    def _warp(self, pixels: np.ndarray, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The picture on the grid, and where each cell lies in it, from -1 to 1."""
        blurred = cv2.GaussianBlur(pixels, (0, 0), 0.55 * abs(np.linalg.det(matrix)) ** -0.5)
        warped = cv2.warpAffine(blurred, matrix[:2], self._size, borderMode=cv2.BORDER_REPLICATE)
        x, y = (np.arange(side, dtype=np.float32) for side in self._size)
        rows = zip(np.linalg.inv(matrix)[:2].tolist(), pixels.shape[1::-1], strict=True)
        place = [(a * x + (b * y[:, None] + c + 0.5)) * (2 / side) - 1 for (a, b, c), side in rows]
        return warped.astype(np.float32), np.array(place)

    def _agreement(self, zone: np.ndarray, fine: float, coarse: float, window: int) -> float:
        """The share of the textured places in `zone` where one band of detail correlates."""

        def band(pixels: np.ndarray) -> np.ndarray:
            grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
            sharp = cv2.GaussianBlur(grey, (0, 0), fine) if fine else grey
            return sharp - cv2.GaussianBlur(grey, (0, 0), coarse)

        x, y = band(self._first), band(self._second)
        xy, xx, yy = (cv2.blur(product, (window, window)) for product in (x * y, x * x, y * y))
        textured = zone & (np.maximum(xx, yy) > limit.TEXTURE)
        agrees = xy > limit.TEXTURE_CORRELATION * np.sqrt(np.abs(xx * yy))
        return float(agrees[textured].mean()) if textured.any() else 0.0


def _unexplained(source: np.ndarray, target: np.ndarray, zone: np.ndarray) -> float:
    """The share of `zone` that no single change of colour explains, as with another flavour."""
    colours = source[zone].astype(float) / 255
    terms = np.column_stack(
        [colours, colours**2, colours * colours[:, [1, 2, 0]], np.ones(len(colours))]
    )
    weights = np.linalg.solve(terms.T @ terms + 1e-3 * np.eye(10), terms.T @ target[zone])
    # Resampling and JPEG leave larger errors along edges.
    edges = cv2.morphologyEx(target, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))[zone]
    return float(
        (
            np.abs(terms @ weights - target[zone]).max(1)
            > limit.COLOUR_LEVELS + limit.COLOUR_AT_EDGES * edges.max(1)
        ).mean()
    )
