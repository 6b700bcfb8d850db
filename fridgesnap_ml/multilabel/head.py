"""One logit for each class, from its name and its photos, and the threshold for saying yes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from fridgesnap_ml.classification.linear.lda import Linear, folds, principal_axes
from fridgesnap_ml.core.numerics import logit, sigmoid

PENALTIES = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003)
# The weights of the photos' evidence, of the names', and of a class's frequency, and a bias. With
# few photos they stay near these.
_USUAL = np.array([5.0, 0.3, 1.0, 0.0])
# A class's own threshold counts as much as the common one once it has this many photos.
_PHOTOS_FOR_OWN_THRESHOLD = 30
_TUNING_LOGITS = 400_000  # enough held-out logits to fit four weights


@dataclass(frozen=True)
class Head:
    """The fitted layer, each photo's cross-validated probabilities, and the settings tried."""

    linear: Linear
    thresholds: np.ndarray
    held_out: np.ndarray
    tuning: pd.DataFrame


class _Evidence:
    """What some photos say of each class, as three linear heads whose weighted sum is the logit."""

    def __init__(self, features: np.ndarray, true: np.ndarray, names: np.ndarray) -> None:
        self._centre, self._names = features.mean(axis=0), names
        self._squares, self._axes = principal_axes(features - self._centre)
        self._along = self._axes @ ((features - self._centre).T @ true.astype(np.float32))
        self._prior = logit((true.sum(axis=0) + 0.5) / (len(true) + 1))

    def heads(self, penalty: float) -> list[Linear]:
        """A ridge regression, the likeness to each name, and each class's log-odds."""
        ridge = self._axes.T @ (self._along / (self._squares + penalty)[:, np.newaxis])
        centred = [Linear(kernel, -self._centre @ kernel) for kernel in (ridge, self._names)]
        return [*centred, Linear(np.zeros_like(ridge), self._prior)]


def fit_head(features: np.ndarray, true: np.ndarray, groups: np.ndarray, names: np.ndarray) -> Head:
    """Fit on all photos, with the penalty, weights and thresholds that cross-validation chooses.

    Args:
        features: A row for each photo.
        true: Whether each photo shows each class.
        groups: Photos that share one are held out together.
        names: The zero-shot kernel, which is zero where the names say nothing.
    """
    whole, everything = _Evidence(features, true, names), np.arange(len(true))
    fits = [(_Evidence(features[a], true[a], names), b) for a, b in folds(groups)]
    sample = np.random.default_rng(0).permutation(everything)[: _TUNING_LOGITS // true.shape[1]]

    def held_out(penalty: float) -> np.ndarray:
        parts = np.ones((*true.shape, len(_USUAL)), np.float32)
        for fit, rows in fits or [(whole, everything)]:
            parts[rows, :, :-1] = np.stack(
                [x.logits(features[rows]) for x in fit.heads(penalty)], -1
            )
        return parts

    tried = [(x, *_weigh(held_out(x)[sample], true[sample])) for x in PENALTIES]
    columns = ["penalty", "photos", "names", "frequency", "bias", "held_out_loss"]
    tuning = pd.DataFrame(tried, columns=columns).sort_values("held_out_loss", ignore_index=True)
    penalty, *weights, bias, _ = tuning.iloc[0]
    heads = whole.heads(penalty)
    kernel = np.tensordot(weights, [head.kernel for head in heads], axes=1)
    biases = np.tensordot(weights, [head.bias for head in heads], axes=1) + bias
    linear = Linear(kernel.astype(np.float32), biases.astype(np.float32))
    probabilities = sigmoid(held_out(penalty) @ np.array([*weights, bias], np.float32))
    return Head(linear, choose_thresholds(probabilities, true), probabilities, tuning)


def _weigh(parts: np.ndarray, true: np.ndarray) -> tuple[float, ...]:
    """The weights of a logistic regression that all classes share, and then its mean loss."""
    inputs, targets = parts.reshape(true.size, -1).astype(float), true.ravel()
    scale = np.array([_USUAL[0], 1.0, 1.0, 3.0])  # how far each weight may plausibly move

    def loss_and_slope(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, moved = inputs @ weights, (weights - _USUAL) / scale
        loss = np.logaddexp(0, np.where(targets, -logits, logits)).sum() + moved @ moved / 2
        return loss, (sigmoid(logits) - targets) @ inputs + moved / scale

    best = minimize(loss_and_slope, _USUAL, jac=True, bounds=[(0, None)] * 3 + [(None, None)])
    return *best.x.tolist(), best.fun / true.size


def choose_thresholds(probabilities: np.ndarray, true: np.ndarray) -> np.ndarray:
    """For each class, the threshold with the best F1, drawn towards that of all classes."""
    common = _best_threshold(probabilities.ravel(), true.ravel())
    own = np.array([_best_threshold(p, t) for p, t in zip(probabilities.T, true.T, strict=True)])
    trust = true.sum(axis=0) / (true.sum(axis=0) + _PHOTOS_FOR_OWN_THRESHOLD)
    return trust * own + (1 - trust) * common


def _best_threshold(probabilities: np.ndarray, true: np.ndarray) -> float:
    """Of the thresholds with the best F1, the nearest to a half."""
    steps = np.linspace(0.05, 0.95, 91)
    hits, given = (
        len(x) - np.searchsorted(np.sort(x), steps) for x in (probabilities[true], probabilities)
    )
    f1 = 2 * hits / np.maximum(given + true.sum(), 1)
    return float(min(steps[f1 == f1.max()], key=lambda step: abs(step - 0.5)))
