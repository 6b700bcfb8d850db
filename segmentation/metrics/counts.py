"""int64 counts of one image's predictions. Scores are made from these in a second step."""

from dataclasses import dataclass

import cv2
import numpy as np

from data_tools.images.masks import IGNORE

# Boundary IoU (Cheng et al. 2021) scores a band inside each outline, this share of the diagonal.
_BAND = 0.02


@dataclass(frozen=True)
class Counts:
    """Pixels by class: predicted rightly, in the truth, and predicted."""

    hits: np.ndarray
    true: np.ndarray
    predicted: np.ndarray

    @property
    def union(self) -> np.ndarray:
        return self.true + self.predicted - self.hits


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    scored = truth != IGNORE
    cells = truth[scored].astype(np.int64) * classes + predicted[scored]  # uint8 would overflow
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def from_confusion(matrix: np.ndarray) -> Counts:
    return Counts(np.diag(matrix).copy(), matrix.sum(axis=1), matrix.sum(axis=0))


def count_pixels(truth: np.ndarray, predicted: np.ndarray, classes: int) -> Counts:
    return from_confusion(confusion_matrix(truth, predicted, classes))


def count_boundaries(truth: np.ndarray, predicted: np.ndarray, classes: int) -> Counts:
    scored = truth != IGNORE
    in_truth = _near_outline(truth) & scored
    in_prediction = _near_outline(np.where(scored, predicted, IGNORE).astype(np.uint8)) & scored
    both = in_truth & in_prediction & (truth == predicted)
    parts = truth[both], truth[in_truth], predicted[in_prediction]
    return Counts(*(np.bincount(part, minlength=classes).astype(np.int64) for part in parts))


def _near_outline(labels: np.ndarray) -> np.ndarray:
    reach = max(1, round(_BAND * float(np.hypot(*labels.shape))))
    window = np.ones((2 * reach + 1,) * 2, np.uint8)
    near = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, window) > 0
    near[:reach] = near[-reach:] = near[:, :reach] = near[:, -reach:] = True
    return near


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """`part / whole`, and NaN where there is nothing to score."""
    return np.divide(part, whole, out=np.full(np.shape(part), np.nan), where=whole > 0)


def stack(images: list[Counts]) -> Counts:
    """Counts with a row an image."""
    return Counts(*(np.array([getattr(c, name) for c in images]) for name in vars(images[0])))


def pool(images: list[Counts]) -> Counts:
    return Counts(*(part.sum(axis=0) for part in vars(stack(images)).values()))
