"""SIFT keypoints, which match two pictures whatever their tilt, shear, crop or colours."""

from dataclasses import dataclass

import cv2
import numpy as np

from data_tools.duplicates import thresholds as limit

# SIFT's cost grows with the pixels, so only a picture with few keypoints is looked at closely.
_QUICK, _CLOSE, _FEW = (92**2, 0.008), (140**2, 0.002), 45
_COUNT = 128
# A descriptor is 4 x 4 cells of 8 directions. A mirror reverses the rows and the directions.
_MIRRORED = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()
_VOTERS = 40
# A keypoint's position in the picture's pixels, and its RootSIFT descriptor.
_KEYPOINT = np.dtype([("point", "<f4", 2), ("descriptor", "u1", 128)])
_HALF = np.flatnonzero(np.arange(128) < _MIRRORED)


@dataclass(frozen=True)
class Alignment:
    """The affine map from one picture to another, and how many keypoints agree on it."""

    matrix: np.ndarray
    inliers: int

    @property
    def zoom(self) -> float:
        return abs(np.linalg.det(self.matrix[:, :2])) ** 0.5

    @property
    def is_mirrored(self) -> bool:
        return bool(np.linalg.det(self.matrix[:, :2]) < 0)

    @property
    def keeps_upright(self) -> bool:
        """Whether it neither mirrors nor turns by over 45 degrees, as a hand-held camera would."""
        (a, b), (c, d) = self.matrix[:, :2]
        return bool(a > abs(b) and d > abs(c))

    @property
    def is_tilted(self) -> bool:
        """Whether it rotates or shears by more than a degree, quarter turns aside."""
        (a, b), (c, d) = np.abs(self.matrix[:, :2])
        return bool(min(max(b, c), max(a, d)) > limit.SHEAR * self.zoom)


def detect(grey: np.ndarray) -> np.ndarray:
    """The keypoints of a uint8 picture, the most salient first."""
    keypoints = _detect(grey, *_QUICK)
    return keypoints if len(keypoints) >= _FEW else _detect(grey, *_CLOSE)


def _detect(grey: np.ndarray, area: int, min_contrast: float) -> np.ndarray:
    scale = (area / grey.size) ** 0.5
    size = np.maximum(np.rint(np.array(grey.shape[::-1]) * scale), 1).astype(int)
    small = cv2.resize(grey, size.tolist(), interpolation=cv2.INTER_AREA)
    sift = cv2.SIFT.create(_COUNT, 3, min_contrast, 15)
    found, descriptors = sift.detectAndCompute(small, None)
    keypoints = np.empty(len(found), _KEYPOINT)
    if found:
        # SIFT's doubling of the picture shifts its positions by a quarter of a pixel.
        points = np.array([point.pt for point in found]) - 0.25
        keypoints["point"] = (points + 0.5) * (grey.shape[::-1] / size) - 0.5
        root = np.sqrt(descriptors / (descriptors.sum(axis=1, keepdims=True) + 1e-6))
        keypoints["descriptor"] = (root * 512).clip(0, 255)
    return keypoints[np.argsort([-point.response * point.size for point in found], kind="stable")]


def mirrored(descriptors: np.ndarray) -> np.ndarray:
    """The descriptors that the same keypoints have in a mirror image."""
    return descriptors[:, _MIRRORED]


def from_bytes(stored: bytes) -> np.ndarray:
    return np.frombuffer(stored, _KEYPOINT)


def align(first: np.ndarray, second: np.ndarray) -> Alignment | None:
    """How two pictures' keypoints line up, mirrored or not, if enough of them do."""
    if min(len(first), len(second)) < limit.FEWEST_INLIERS:
        return None
    theirs, best = second["descriptor"].astype(np.float32), None
    for sign, columns in ((1, np.arange(128)), (-1, _MIRRORED)):
        needed = best.inliers + 1 if best else limit.FEWEST_INLIERS
        ours = first["descriptor"][:, columns].astype(np.float32)
        distances = (ours**2).sum(1)[:, None] + (theirs**2).sum(1) - 2 * ours @ theirs.T
        nearest, two = distances.argmin(axis=1), np.partition(distances, 1, axis=1)
        mutual = distances.argmin(axis=0)[nearest] == np.arange(len(ours))
        kept = mutual & (two[:, 0] < limit.LOWE_RATIO**2 * two[:, 1])
        if kept.sum() < needed:
            continue
        source, target = first["point"][kept], second["point"][nearest[kept]]
        matrix, inliers = cv2.estimateAffine2D(
            source, target, None, cv2.RANSAC, limit.RANSAC_PIXELS, 300
        )
        if matrix is None or not is_plausible(sign * np.linalg.det(matrix[:, :2]), matrix):
            continue
        # SIFT can give one point several directions, which must not count as several points.
        if (count := len(set(map(bytes, source[inliers[:, 0] > 0])))) >= needed:
            best = Alignment(matrix, count)
    return best


def is_plausible(area: float, matrix: np.ndarray) -> bool:
    """Whether an affine map, which scales areas by `area`, is one that an edit could make."""
    stretch = np.square(matrix[:, :2]).sum() / max(area, 1e-9)  # 2 where angles are kept
    return limit.SMALLEST_ZOOM < area < limit.LARGEST_ZOOM and stretch < limit.STRETCH


def voters(keypoints: np.ndarray) -> np.ndarray:
    """The descriptors used to look up candidates: the most salient, made mirror-invariant."""
    own = keypoints["descriptor"][:_VOTERS].astype(np.float32)
    a, b = own[:, _HALF], own[:, _MIRRORED[_HALF]]
    return np.hstack([a + b, np.abs(a - b)]) / 2
