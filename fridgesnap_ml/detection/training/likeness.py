"""How like the training photos a box or a whole scene is, judged without negative photos."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from keras import KerasTensor, layers, ops

from fridgesnap_ml.classification.linear.lda import Linear, folds, principal_axes
from fridgesnap_ml.detection.training.loss import cell_centres

_LEAST_SPREAD = 0.04  # of the photo, for the Gaussian over which a box's embedding is taken
_AXES = 128  # along any other, the training embeddings' variance is too small to matter
_KEPT_SHARE = 0.98  # of held-out embeddings, whose distance is the limit
_STEEPNESS = 20.0  # one that is a tenth beyond the limit is known with a probability of 12%
_ABSENT = -10.0  # the closeness to a class that has no examples, in limits


class Examples(NamedTuple):
    """Embeddings with their classes' numbers. Those of one group are held out together."""

    embeddings: np.ndarray
    labels: np.ndarray
    groups: np.ndarray


def scene_embeddings(grid: Any) -> Any:
    """A map's mean, at unit length, as one row for each photo of a batch."""
    return ops.normalize(ops.expand_dims(ops.mean(grid, axis=(1, 2)), 1))


def box_embeddings(grid: Any, boxes: Any) -> Any:
    """A map's mean over each box and its surroundings, at unit length. It takes batches."""
    centres = cell_centres(grid.shape[1]).reshape(-1, 2)
    middles = (boxes[..., :2] + boxes[..., 2:]) / 2
    spreads = ops.maximum((boxes[..., 2:] - boxes[..., :2]) / 2, _LEAST_SPREAD)
    x, y = (
        (middles[..., at : at + 1] - centres[:, at]) / spreads[..., at : at + 1] for at in (0, 1)
    )
    weights = ops.softmax((x * x + y * y) * -0.5)
    return ops.normalize(weights @ ops.reshape(grid, (-1, len(centres), grid.shape[-1])))


@dataclass(frozen=True)
class Likeness:
    """The Mahalanobis distance from an embedding to the nearest class's mean (Lee et al. 2018).

    A head that has seen only one fridge gives confident boxes to dogs and cars, whose embeddings
    are far from those of every training box. The squared distance to a class is
    `-closeness - |along_axes|^2`, which needs no matrix as large as the covariance.
    """

    along_axes: Linear
    closeness: Linear

    @classmethod
    def of(cls, embeddings: np.ndarray, labels: np.ndarray) -> "Likeness":
        present, positions = np.unique(labels, return_inverse=True)
        means = np.array([embeddings[labels == label].mean(axis=0) for label in present])
        spread = embeddings - means[positions]
        squares, axes = (x[:_AXES] for x in principal_axes(spread))
        # The covariance is shrunk by adding its mean variance along every axis.
        floor = np.square(spread).mean() * len(embeddings) + 1e-9
        kernel = axes.T * np.sqrt(squares / (squares + floor))
        pulls = means - means @ kernel @ kernel.T
        closeness = Linear(2 * pulls.T, -1 - (means * pulls).sum(axis=1))
        return cls(Linear(kernel, np.zeros(len(axes))), closeness)

    def squared_distances(self, embeddings: np.ndarray) -> np.ndarray:
        explained = np.square(self.along_axes.logits(embeddings)).sum(axis=1)
        return -self.closeness.logits(embeddings).max(axis=1) - explained


class Known:
    """Layers that compare embeddings with the examples that `fit` is given.

    Attributes:
        probability: That each embedding is of a known kind. Until `fit`, it is 1.
        distances: To each class, squared, where 1 is the limit.
    """

    def __init__(self, embeddings: KerasTensor, classes: int) -> None:
        self._along_axes, self._closeness = (
            layers.Dense(units, kernel_initializer="zeros") for units in (_AXES, classes)
        )
        along = self._along_axes(embeddings)
        self.distances = -self._closeness(embeddings) - ops.sum(along * along, -1, keepdims=True)
        nearest = ops.min(self.distances, axis=-1, keepdims=True)
        self.probability = ops.sigmoid(_STEEPNESS * (1 - nearest))

    def fit(self, examples: Examples) -> None:
        embeddings, labels, groups = examples
        whole, held_out = Likeness.of(embeddings, labels), []
        for fitted, held in folds(groups):
            held = held[np.isin(labels[held], labels[fitted])]
            without = Likeness.of(embeddings[fitted], labels[fitted])
            held_out += without.squared_distances(embeddings[held]).tolist()
        # With one photo nothing can be held out, so allow twice its own views' distances.
        distances = held_out or 2 * whole.squared_distances(embeddings)
        limit = max(np.quantile(distances, _KEPT_SHARE), 1e-3)
        # Everything is scaled so that the limit is 1, and is padded to the layers' sizes.
        axes = whole.along_axes.kernel / np.sqrt(limit)
        axes = np.pad(axes, ((0, 0), (0, _AXES - axes.shape[1])))
        self._along_axes.set_weights([axes, np.zeros(_AXES)])
        kernel, bias = self._closeness.get_weights()
        bias[:] = _ABSENT - 1 / limit
        present = np.unique(labels)
        kernel[:, present], bias[present] = (
            whole.closeness.kernel / limit,
            whole.closeness.bias / limit,
        )
        self._closeness.set_weights([kernel, bias])
