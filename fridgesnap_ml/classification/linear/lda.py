"""Linear heads on pooled features: shrinkage LDA, which is solved in closed form."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.model_selection import GroupKFold

_FOLDS = 5
# The mean of a few photos is noisy, so shrink each class mean towards the overall mean, with the
# weight of this many photos.
_PRIOR_PHOTOS = 6


@dataclass(frozen=True)
class Linear:
    kernel: np.ndarray
    bias: np.ndarray

    def logits(self, features: np.ndarray) -> np.ndarray:
        return features @ self.kernel + self.bias


class Discriminant:
    """Class means and their shared covariance, which give the head for any penalty cheaply.

    A class without photos gets the overall mean, and so a logit of 0.
    """

    def __init__(self, features: np.ndarray, targets: np.ndarray, classes: int) -> None:
        self.counts = np.bincount(targets, minlength=classes)
        rows = np.arange(len(targets))
        members = sparse.csr_array(
            (np.ones(len(rows), "f4"), (targets, rows)), (classes, len(rows))
        )
        means = members @ features / np.maximum(self.counts, 1).astype("f4")[:, None]
        self._centre = means[self.counts > 0].mean(axis=0)
        trust = (self.counts / (self.counts + _PRIOR_PHOTOS)).astype("f4")
        self._offsets = (means - self._centre) * trust[:, None]
        squares, self._axes = principal_axes(features - means[targets])
        self._variances = squares / max(1, len(targets) - np.count_nonzero(self.counts))
        self._scale = float(features.var(axis=0).mean()) or 1.0

    def head(self, penalty: float) -> Linear:
        """The head with `penalty` times the mean variance added to the covariance's diagonal."""
        floor = penalty * self._scale
        along = self._offsets @ self._axes.T * (1 / (self._variances + floor) - 1 / floor)
        weights = (self._offsets / floor + along @ self._axes) * (1 + penalty)
        return Linear(weights.T, -(weights * (self._centre + self._offsets / 2)).sum(axis=1))


def principal_axes(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sums of squares along the rows' principal axes, largest first, and those axes."""
    if len(centred) < centred.shape[1] // 2:
        _, singular, axes = np.linalg.svd(centred, full_matrices=False)
        return singular**2, axes
    squares, axes = np.linalg.eigh(centred.T @ centred)
    return np.maximum(squares[::-1], 0), np.ascontiguousarray(axes.T[::-1])


def folds(groups: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The photos to fit on and to hold out, with each group on one side."""
    if (count := min(_FOLDS, len(np.unique(groups)))) > 1:
        yield from GroupKFold(count).split(groups, groups=groups)


def smoothed_loss(logits: np.ndarray, targets: np.ndarray) -> float:
    """Summed cross-entropy on Platt's smoothed targets, to curb overconfidence."""
    smoothing, log_probabilities = 1 / (len(targets) + 2), log_softmax(logits, axis=1)
    own = log_probabilities[np.arange(len(targets)), targets].sum()
    others = (log_probabilities.sum() - own) / (logits.shape[1] - 1)
    return float(-(1 - smoothing) * own - smoothing * others)


def fit_temperature(logits: np.ndarray, targets: np.ndarray) -> float:
    """What to divide the logits by, so that the probabilities fit these held-out photos."""
    best = minimize_scalar(
        lambda log: smoothed_loss(logits / np.exp(log), targets), bounds=(-5, 5), method="bounded"
    )
    return float(np.exp(best.x))
