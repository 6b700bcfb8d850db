"""A record of about a kilobyte by which a photo's edited copies are known, without the photo.

It works as the search for duplicates does. Perceptual hashes and keypoints propose an original and
an alignment, and then the fine detail must agree. The detail is kept as a sketch: whether each
cell of a 48 by 48 grid is lighter or darker than its surroundings. It holds no tones or colours.
"""

import itertools
from collections.abc import Iterator

import cv2
import faiss
import numpy as np

from data_tools.duplicates import keypoints, thresholds as limit
from data_tools.duplicates.align import from_unit, sample, turn_matrix
from data_tools.duplicates.views import HASH_WIDTH, TURNS, Picture

_SIDE, _VIEWS, _KEYPOINTS = 48, 5, 32
# This is a stored format: it is part of the model card.
FINGERPRINT = np.dtype(
    [
        ("size", "u1", 2),  # of the thumbnail
        ("hashes", "i1", (_VIEWS, HASH_WIDTH)),
        ("boxes", "u1", (_VIEWS, 4)),  # the part that each hash covers, in 255ths
        ("points", "u1", (_KEYPOINTS, 2)),
        ("descriptors", "u1", (_KEYPOINTS, 16)),  # all zero where there is no keypoint
        ("lighter", "u1", _SIDE**2 // 8),
        ("darker", "u1", _SIDE**2 // 8),
    ]
)
_CANDIDATES = 3  # from the hashes, and again from the keypoints
_CAPTION_ROWS = 13


def fingerprint_of(thumbnail: bytes) -> np.ndarray:
    """One record of the type `FINGERPRINT`."""
    picture, record = Picture(thumbnail), np.zeros((), FINGERPRINT)
    record["size"] = picture.grey.shape[::-1]
    views = [*range(_VIEWS - 1), -1]  # three parts, the whole, and what is inside any border
    record["hashes"] = np.rint(picture.anchors.hashes[views] * 127)
    record["boxes"] = np.rint(picture.anchors.boxes[views] * 255)
    found = keypoints.detect(picture.grey.astype(np.uint8))[:_KEYPOINTS]
    record["points"][: len(found)] = np.rint(found["point"]).clip(0, 255)
    record["descriptors"][: len(found)] = _as_bits(found["descriptor"])
    detail = _detail(sample(picture.grey, from_unit(picture, np.array([0, 0, 1, 1])), _SIDE, _SIDE))
    record["lighter"], record["darker"] = (
        np.packbits(detail > limit.SKETCH_CONTRAST),
        np.packbits(detail < -limit.SKETCH_CONTRAST),
    )
    return record


class FingerprintIndex:
    """Tells whether a photo is a copy of any that has a fingerprint. Threads may share it."""

    def __init__(self, records: np.ndarray) -> None:
        self._records = records
        self._hashes = records["hashes"].reshape(-1, HASH_WIDTH).astype(np.float32) / 127
        self._descriptors = faiss.IndexBinaryFlat(128)
        self._descriptors.add(np.ascontiguousarray(records["descriptors"].reshape(-1, 16)))

    def has_copy(self, thumbnail: bytes) -> bool:
        picture = Picture(thumbnail)
        proposals = itertools.chain(self._by_hashes(picture), self._by_keypoints(picture))
        return any(_is_copy(record, picture, matrix) for record, matrix in proposals)

    def _by_hashes(self, picture: Picture) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Records, each with the matrix from its unit square to the picture's pixels."""
        probes = picture.probes
        similarity = self._hashes @ probes.hashes.astype(np.float32).T
        best = similarity.max(axis=1)
        for row in np.argsort(-best)[:_CANDIDATES]:
            if best[row] < limit.HASH_SIMILARITY:
                return
            record, probe = self._records[row // _VIEWS], similarity[row].argmax()
            left, top, right, bottom = record["boxes"][row % _VIEWS] / 255
            view = np.array([[right - left, 0, left], [0, bottom - top, top], [0, 0, 1]])
            placed = from_unit(picture, probes.boxes[probe])
            yield record, placed @ turn_matrix(*TURNS[probes.turns[probe]]) @ np.linalg.inv(view)

    def _by_keypoints(self, picture: Picture) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        found = keypoints.detect(picture.grey.astype(np.uint8))
        if not len(found):
            return
        for descriptors in (found["descriptor"], keypoints.mirrored(found["descriptor"])):
            bits = _as_bits(descriptors)
            faiss.omp_set_num_threads(1)  # photos are searched side by side instead
            distances, rows = self._descriptors.search(bits, 4)
            weights = np.maximum(limit.NEAR_BITS - distances, 0) * (rows >= 0)
            owners, position = np.unique(rows // _KEYPOINTS, return_inverse=True)
            votes = np.bincount(position.ravel(), weights.ravel())
            for owner in owners[np.argsort(-votes)[:_CANDIDATES]]:
                record = self._records[owner]
                if (matrix := _align(record, found["point"], bits)) is not None:
                    yield record, matrix


def _as_bits(descriptors: np.ndarray) -> np.ndarray:
    """Whether each value of a descriptor is above that descriptor's median."""
    if not len(descriptors):
        return np.empty((0, 16), np.uint8)
    above = descriptors > np.median(descriptors, axis=1, keepdims=True)
    return np.ascontiguousarray(np.packbits(above, axis=1))


def _align(record: np.ndarray, points: np.ndarray, bits: np.ndarray) -> np.ndarray | None:
    """The matrix from a record's unit square to the pixels of a picture with these keypoints."""
    distances = np.bitwise_count(record["descriptors"][:, None] ^ bits).sum(axis=-1)
    matched = distances.min(axis=1) <= limit.NEAR_BITS
    if matched.sum() < 3:
        return None
    source = record["points"][matched].astype(np.float32) + 0.5
    target = points[distances.argmin(axis=1)[matched]] + 0.5
    matrix, _ = cv2.estimateAffine2D(source, target, None, cv2.RANSAC, limit.RANSAC_PIXELS, 300)
    if matrix is None or not np.isfinite(matrix).all():
        return None
    if not keypoints.is_plausible(abs(np.linalg.det(matrix[:, :2])), matrix):
        return None
    return np.vstack([matrix, [0, 0, 1]]) @ np.diag([*record["size"], 1.0])


def _detail(grey: np.ndarray) -> np.ndarray:
    """Each cell's difference from its surroundings, relative to the contrast nearby."""
    difference = grey - cv2.GaussianBlur(grey, (0, 0), 1.2)
    return difference / np.sqrt(cv2.GaussianBlur(difference**2, (0, 0), 2.5) + 6)


def _is_copy(record: np.ndarray, picture: Picture, matrix: np.ndarray) -> bool:
    """Whether a picture shows the record's photo, when laid on it by about this matrix."""
    lighter, darker = (np.unpackbits(record[name]) for name in ("lighter", "darker"))
    sketch = (lighter.astype(np.float32) - darker).reshape(_SIDE, _SIDE)
    matrix = _refined(sketch, picture, matrix)
    shared = _shared_cells(picture, matrix)
    shares = shared.mean(), shared.mean() * abs(np.linalg.det(matrix)) / picture.grey.size
    if min(shares) < limit.SKETCH_SHARE_OF_BOTH or max(shares) < limit.SKETCH_SHARE_OF_ONE:
        return False
    # A border or a filled corner also changes the cells next to it.
    shared = cv2.erode(shared.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    detail = _detail(sample(picture.grey, matrix, _SIDE, _SIDE)).clip(-0.8, 0.8)
    if _sketches_agree(sketch, detail, shared):
        return True
    burnt_out = _burnt_out(picture, matrix)
    return bool(burnt_out.any()) and _sketches_agree(sketch, detail, shared & ~burnt_out)


def _burnt_out(picture: Picture, matrix: np.ndarray) -> np.ndarray:
    """The cells in and beside pure white, where brightening may have erased the detail."""
    is_white = sample((picture.grey >= limit.WHITE).astype(np.float32), matrix, _SIDE, _SIDE) > 0.5
    return cv2.dilate(is_white.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0


def _sketches_agree(sketch: np.ndarray, detail: np.ndarray, shared: np.ndarray) -> bool:
    """Whether they agree in nearly all the `shared` cells, or in all but those under one caption.

    Less would not do: two meals under a fixed camera agree in four fifths of their places.
    """
    a, b = sketch * shared, detail * shared
    ab, aa, bb = (cv2.blur(product, (5, 5)) for product in (a * b, a * a, b * b))
    textured = shared & (np.maximum(aa, bb) > limit.SKETCH_TEXTURE)
    if textured.sum() < limit.SKETCH_CELLS:
        return False
    differs = textured & (ab <= limit.SKETCH_CORRELATION * np.sqrt(np.abs(aa * bb)))
    if differs.sum() <= limit.SKETCH_DIFFERING * textured.sum():
        return True
    in_worst_band = np.convolve(differs.sum(axis=1), np.ones(_CAPTION_ROWS)).max()
    outside_band = differs.sum() - in_worst_band
    return bool(
        differs.sum() < limit.CAPTIONED_DIFFERING * textured.sum()
        and outside_band <= limit.DIFFERING_BESIDE_CAPTION * textured.sum()
    )


def _shared_cells(picture: Picture, matrix: np.ndarray) -> np.ndarray:
    """The cells of the grid that the picture covers, away from the edges of both."""
    centres = (np.indices((_SIDE, _SIDE))[::-1] + 0.5) / _SIDE
    places = np.einsum("ij,jyx->iyx", matrix[:2, :2], centres) + matrix[:2, 2, None, None]
    shares = places / np.reshape(picture.grey.shape[::-1], (2, 1, 1))
    return (np.abs(shares - 0.5) < limit.SKETCH_INSIDE).all(axis=0) & (
        np.abs(centres - 0.5) < limit.SKETCH_INSIDE
    ).all(axis=0)


def _refined(sketch: np.ndarray, picture: Picture, matrix: np.ndarray) -> np.ndarray:
    """The alignment that makes the sketches agree best, near the one proposed."""
    detail = _detail(sample(picture.grey, matrix, _SIDE, _SIDE))
    mask = _shared_cells(picture, matrix).astype(np.uint8)
    start = np.eye(2, 3, dtype=np.float32)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3)
    try:
        warp = cv2.findTransformECC(sketch, detail, start, cv2.MOTION_AFFINE, stop, mask, 3)[1]
    except cv2.error:  # it did not converge
        return matrix
    if np.abs(warp[:, :2] - np.eye(2)).max() > limit.CORRECTION:
        return matrix
    to_cells = np.array([[_SIDE, 0, -0.5], [0, _SIDE, -0.5], [0, 0, 1]])
    return matrix @ np.linalg.inv(to_cells) @ np.vstack([warp, [0, 0, 1]]) @ to_cells
