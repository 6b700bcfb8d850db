"""Whether a photo shows any of a model's classes, judged without negative photos."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np
from scipy.special import logsumexp

from fridgesnap_ml.classification.linear.lda import Linear, folds, principal_axes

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
    """How much of a photo's features the training photos' principal axes fail to explain."""

    centre: np.ndarray
    axes: np.ndarray
    threshold: float = 1.0

    def residual(self, features: np.ndarray) -> np.ndarray:
        centred = features - self.centre
        return np.square(centred - centred @ self.axes.T @ self.axes).sum(axis=1)

    def score(self, features: np.ndarray) -> np.ndarray:
        return 12 * (1 - self.residual(features) / self.threshold)

    def layers(self, features: "KerasTensor") -> "KerasTensor":
        from keras import ops

        along = dense(features, Linear(self.axes.T, -self.centre @ self.axes.T), "along_axes")
        rest = features - dense(along, Linear(self.axes, self.centre), "explained")
        return 12 * (1 - ops.sum(rest * rest, axis=1, keepdims=True) / self.threshold)


def principal_subspace(features: np.ndarray) -> SubspaceScore:
    """A `SubspaceScore` of these features, whose threshold is not yet set."""
    centre, count = features.mean(axis=0), min(_AXES, len(features) // 4, features.shape[1] // 8)
    return SubspaceScore(centre, principal_axes(features - centre)[1][: max(1, count)])


def fit_subspace_score(
    features: np.ndarray, groups: np.ndarray, is_right: np.ndarray
) -> tuple[SubspaceScore, np.ndarray]:
    """Fit the score. Also return whether it accepts each of a sample of held-out photos."""

    rows = np.random.default_rng(0).permutation(len(features))[:_MOST_PHOTOS]
    residuals = np.ones(len(rows))
    for fitted, held in folds(groups[rows]):
        residuals[held] = principal_subspace(features[rows[fitted]]).residual(features[rows[held]])
    threshold = max(-lowest_kept(-residuals, is_right[rows]), 1e-6)
    return replace(principal_subspace(features[rows]), threshold=threshold), residuals <= threshold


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
