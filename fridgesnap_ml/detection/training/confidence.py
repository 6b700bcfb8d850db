"""How sure a box is: a calibrated centre, a likely class, and a likeness to the training boxes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from keras import KerasTensor, layers, ops
from scipy.optimize import minimize

from data_tools.formats.shapes import Shape
from fridgesnap_ml.classification.linear.lda import Linear, folds, principal_axes
from fridgesnap_ml.core.numerics import logit, sigmoid
from fridgesnap_ml.detection.evaluation import rank
from fridgesnap_ml.detection.findings import Found
from fridgesnap_ml.detection.training.decoding import Peaks
from fridgesnap_ml.detection.training.loss import cell_centres

# The slope and the bias that turn a centre's logit into a box's, before any photo is held out.
USUAL = np.array([1.6, 1.5])
_PLAUSIBLE = np.array([0.5, 0.8])  # how far each may plausibly move
_RIGHT_OVERLAP = 0.3  # IoU. People box a bunch in many ways, so this is looser than AP's
_LEAST_SPREAD = 0.04  # of the photo, for the Gaussian over which a box's embedding is taken
_AXES = 128  # along any other, the training boxes' variance is too small to matter
_KEPT_SHARE = 0.99  # of held-out boxes, whose distance is the limit
_STEEPNESS = 20.0  # a box that is a tenth beyond the limit keeps 12% of its probability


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
        squares, axes = (x[:_AXES] for x in principal_axes(embeddings - means[positions]))
        # The covariance is shrunk by adding its mean variance along every axis.
        floor = np.square(embeddings - means[positions]).mean() * len(embeddings) + 1e-9
        kernel = axes.T * np.sqrt(squares / (squares + floor))
        pulls = means - means @ kernel @ kernel.T
        closeness = Linear(2 * pulls.T, -1 - (means * pulls).sum(axis=1))
        return cls(Linear(kernel, np.zeros(len(axes))), closeness)

    def squared_distances(self, embeddings: np.ndarray) -> np.ndarray:
        explained = np.square(self.along_axes.logits(embeddings)).sum(axis=1)
        return -self.closeness.logits(embeddings).max(axis=1) - explained


class Confidence:
    """The layers that give each peak its classes' probabilities. They are fitted last."""

    def __init__(self, peaks: Peaks, grid: KerasTensor) -> None:
        self._calibration = layers.Dense(1, "sigmoid", name="calibration")
        self._along_axes, self._closeness = (
            layers.Dense(units, kernel_initializer="zeros", name=name)
            for name, units in (("along_axes", _AXES), ("closeness", peaks.names.shape[-1]))
        )
        embeddings = box_embeddings(grid, peaks.boxes)
        along = self._along_axes(embeddings)
        closest = ops.max(self._closeness(embeddings), axis=-1, keepdims=True)
        distance = -closest - ops.sum(along * along, axis=-1, keepdims=True)
        known = ops.sigmoid(_STEEPNESS * (1 - distance))
        self.scores = peaks.names * (self._calibration(peaks.logits) * known * peaks.is_real)
        self._set_calibration(USUAL)

    def calibrate(
        self, found: Sequence[Sequence[Found]], truths: Sequence[Sequence[Shape]]
    ) -> None:
        """Fit the slope and the bias to boxes that were found on held-out photos with `USUAL`.

        Each box's `objectness` is the sum of its probabilities, and its `probability` its class's
        share of that.
        """
        rows = []
        for label in sorted({each.label for own in found for each in own}):
            ranking = rank(label, truths, found, _RIGHT_OVERLAP)
            for each, is_hit in zip(ranking.found, ranking.hits, strict=True):
                rows.append((each.objectness, each.probability, is_hit))
        presence, naming, is_right = np.reshape(rows, (-1, 3)).T
        centres = (logit(presence.clip(1e-6, 1 - 1e-6)) - USUAL[1]) / USUAL[0]

        def loss(weights: np.ndarray) -> float:
            chances = naming * sigmoid(weights[0] * centres + weights[1])
            surprise = -np.log(np.where(is_right, chances, 1 - chances).clip(1e-6)).sum()
            return surprise + np.square((weights - USUAL) / _PLAUSIBLE).sum() / 2

        self._set_calibration(minimize(loss, USUAL, bounds=[(0.1, None), (None, None)]).x)

    def fit_likeness(self, embeddings: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> None:
        """Given the training boxes' embeddings. Those of one group are held out together."""
        whole, held_out = Likeness.of(embeddings, labels), []
        for fitted, held in folds(groups):
            held = held[np.isin(labels[held], labels[fitted])]
            without = Likeness.of(embeddings[fitted], labels[fitted])
            held_out += without.squared_distances(embeddings[held]).tolist()
        own = whole.squared_distances(embeddings)
        limit = max(np.quantile(held_out or 2 * own, _KEPT_SHARE), 1e-3)
        # Everything is scaled so that the limit is 1, and is padded to the layers' sizes.
        axes, classes = whole.along_axes.kernel, np.arange(self._closeness.units) % len(set(labels))
        axes = np.pad(axes, ((0, 0), (0, _AXES - axes.shape[1])))
        self._along_axes.set_weights([axes / np.sqrt(limit), np.zeros(_AXES)])
        kernel, bias = whole.closeness.kernel[:, classes], whole.closeness.bias[classes]
        self._closeness.set_weights([kernel / limit, bias / limit])

    def _set_calibration(self, weights: np.ndarray) -> None:
        self._calibration.set_weights([weights[:1].reshape(1, 1), weights[1:]])
