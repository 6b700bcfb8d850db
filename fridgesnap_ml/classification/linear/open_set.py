"""Whether a photo shows any of a model's classes, judged without negative photos."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np
from scipy.special import logsumexp

from fridgesnap_ml.classification.linear.lda import Linear, folds, principal_axes
from fridgesnap_ml.core.numerics import unit_length

if TYPE_CHECKING:
    from keras import KerasTensor

# The share of held-out photos that the threshold accepts. Only correctly classified ones count,
# since many of the others carry a wrong label.
_KEPT_SHARE = 0.96
_AXES = 128
_MOST_PHOTOS = 10_000  # more than these change neither the axes nor the threshold


class OpenSetScore(Protocol):
    """A score on unit-length features, which is at least 0 for a photo of a known class."""

    @property
    def threshold(self) -> float: ...

    def score(self, features: np.ndarray) -> np.ndarray: ...

    def layers(self, features: "KerasTensor") -> "KerasTensor":
        """The same score in a Keras graph."""


@dataclass(frozen=True)
class WordScore:
    """How much better a photo matches the first `inside` words than all the other words."""

    words: Linear
    inside: int
    threshold: float

    def score(self, features: np.ndarray) -> np.ndarray:
        logits = self.words.logits(features)
        evidence = logsumexp(logits[:, : self.inside], 1) - logsumexp(logits[:, self.inside :], 1)
        return 2 * (evidence - self.threshold)

    def layers(self, features: "KerasTensor") -> "KerasTensor":
        from keras import ops

        logits = dense(features, self.words, "words")
        inside, outside = (
            ops.logsumexp(part, axis=1, keepdims=True)
            for part in (logits[:, : self.inside], logits[:, self.inside :])
        )
        return 2 * (inside - outside - self.threshold)


@dataclass(frozen=True)
class SubspaceScore:
    """How unlike the training photos a photo is.

    That is what their principal axes fail to explain of its features, less its `likeness` to the
    nearest class. The second part catches plain photos, which leave little to explain.
    """

    centre: np.ndarray
    axes: np.ndarray
    likeness: Linear
    threshold: float = 1.0

    def distance(self, features: np.ndarray) -> np.ndarray:
        residual = _residual(features - self.centre, self.axes)
        return residual - self.likeness.logits(features).max(axis=1)

    def score(self, features: np.ndarray) -> np.ndarray:
        return 12 * (1 - self.distance(features) / self.threshold)

    def layers(self, features: "KerasTensor") -> "KerasTensor":
        from keras import ops

        along = dense(features, Linear(self.axes.T, -self.centre @ self.axes.T), "along_axes")
        rest = features - dense(along, Linear(self.axes, self.centre), "explained")
        nearest = ops.max(dense(features, self.likeness, "likeness"), axis=1, keepdims=True)
        distance = ops.sum(rest * rest, axis=1, keepdims=True) - nearest
        return 12 * (1 - distance / self.threshold)

    def keeping(self, distances: np.ndarray, is_right: np.ndarray) -> "SubspaceScore":
        """The score with the threshold that held-out photos at these distances ask for."""
        return replace(self, threshold=max(-lowest_kept(-distances, is_right), 1e-6))


def _residual(centred: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return np.square(centred - centred @ axes.T @ axes).sum(axis=1)


def principal_subspace(features: np.ndarray, targets: np.ndarray) -> SubspaceScore:
    """A `SubspaceScore` of these photos, whose threshold is not yet set."""
    centre, count = features.mean(axis=0), min(_AXES, len(features) // 4, features.shape[1] // 8)
    axes = principal_axes(features - centre)[1][: max(1, count)]
    means = unit_length(np.array([features[targets == x].mean(0) for x in np.unique(targets)]))
    cosines = (features @ means.T).max(axis=1)
    # Scale the cosines to the residuals' spread, and shift them so that the largest is 0.
    weight = _residual(features - centre, axes).std() / max(cosines.std(), 1e-3)
    likeness = Linear(weight * means.T, np.full(len(means), -weight * cosines.max(), np.float32))
    return SubspaceScore(centre, axes, likeness)


def fit_subspace_score(
    features: np.ndarray, targets: np.ndarray, groups: np.ndarray, is_right: np.ndarray
) -> tuple[SubspaceScore, np.ndarray]:
    """Fit the score. Also return whether it accepts each of a sample of held-out photos."""
    rows = np.random.default_rng(0).permutation(len(features))[:_MOST_PHOTOS]
    features, targets, distances = features[rows], targets[rows], np.ones(len(rows))
    for fitted, held in folds(groups[rows]):
        without = principal_subspace(features[fitted], targets[fitted])
        distances[held] = without.distance(features[held])
    score = principal_subspace(features, targets).keeping(distances, is_right[rows])
    return score, distances <= score.threshold


def lowest_kept(scores: np.ndarray, is_right: np.ndarray) -> float:
    """The score that about 95% of new photos of known classes reach."""
    scores = scores[is_right] if is_right.sum() > len(scores) / 2 else scores
    # A few photos cannot show the 5th percentile, so also estimate it from a normal distribution.
    if len(scores) < 25:
        return float(min(scores.min(), scores.mean() - 2 * scores.std()))
    return float(np.quantile(scores, 1 - _KEPT_SHARE, method="weibull"))


def dense(x: "KerasTensor", weights: Linear, name: str) -> "KerasTensor":
    import keras

    layer = keras.layers.Dense(len(weights.bias), kernel_initializer="zeros", name=name)
    x = layer(x)
    layer.set_weights([weights.kernel, weights.bias])
    return x
