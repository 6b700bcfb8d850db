"""One linear head from class names and photos, each weighed by cross-validation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from fridgesnap_ml.classification.linear.lda import Discriminant, Linear, folds, smoothed_loss
from fridgesnap_ml.classification.metrics import split_scores

PENALTIES = (3.0, 1.0, 0.3, 0.1)
# The weights of the photos' logits, of the names' logits, and the bias of a class without photos.
_USUAL = np.array([25, 0.8, 0.0])  # the first is divided by the features' width
_TUNING_LOGITS = 400_000  # enough held-out logits to fit three weights


@dataclass(frozen=True)
class Blend:
    """The fitted head, each photo's cross-validated logits, and the settings that were tried."""

    head: Linear
    held_out_logits: np.ndarray
    tuning: pd.DataFrame


def fit_blend(
    features: np.ndarray, targets: np.ndarray, groups: np.ndarray, names: Linear
) -> Blend:
    """Fit on all photos, with the penalty and the weights that cross-validation chooses.

    Args:
        features: A row for each photo. There may be none.
        targets: Their class indices. A class may have none.
        groups: Photos that share one are held out together.
        names: The head that the class names give, which is zero where they say nothing.
    """
    classes = len(names.bias)
    if not len(targets):
        head = Linear(_USUAL[1] * names.kernel, _USUAL[1] * names.bias)
        return Blend(head, np.empty((0, classes)), pd.DataFrame())
    # These products are too small to gain from threads, which waste a busy machine's time.
    with threadpool_limits(1 if features.size < 2e7 else None):
        fits = [(Discriminant(features[a], targets[a], classes), b) for a, b in folds(groups)]
        whole = Discriminant(features, targets, classes)
        by_names, no_photos = names.logits(features), whole.counts == 0

        def by_photos(penalty: float, rows: np.ndarray) -> np.ndarray:
            logits = np.zeros((len(targets), classes), np.float32)
            for fit, held in fits:
                held = np.intersect1d(held, rows)
                # Skip classes with one photo: once that is held out, the class has no photos to
                # predict from.
                held = held[fit.counts[targets[held]] > 0]
                logits[held] = fit.head(penalty).logits(features[held])
            return logits[rows]

        rows = np.random.default_rng(0).permutation(len(targets))[: _TUNING_LOGITS // classes]
        tried = []
        for penalty in PENALTIES:
            parts = by_photos(penalty, rows), by_names[rows], no_photos
            weights = _weigh(*parts, targets[rows], features.shape[1])
            named = dict(zip(("photos", "names", "name_only_bias"), weights, strict=True))
            scores = split_scores("held_out", _mix(weights, *parts), targets[rows])
            tried.append({"penalty": penalty, **named, **scores})
        tuning = pd.DataFrame(tried).sort_values("held_out_loss", kind="stable", ignore_index=True)
        penalty, *weights = tuning.iloc[0, :4].tolist()
        photos = whole.head(penalty)
        held_out = _mix(weights, by_photos(penalty, np.arange(len(targets))), by_names, no_photos)
    kernel = _mix(weights, photos.kernel, names.kernel, np.zeros(classes))
    return Blend(
        Linear(kernel, _mix(weights, photos.bias, names.bias, no_photos)), held_out, tuning
    )


def _mix(weights: np.ndarray, *parts: np.ndarray) -> np.ndarray:
    return np.asarray(sum(w * part for w, part in zip(weights, parts, strict=True)), np.float32)


def _weigh(
    by_photos: np.ndarray,
    by_names: np.ndarray,
    no_photos: np.ndarray,
    targets: np.ndarray,
    width: int,
) -> np.ndarray:
    """Find the blend weights with the lowest loss. With few photos they stay near the defaults."""
    own = np.eye(len(no_photos), dtype=bool)[targets]
    # Simulate zero-shot classes by masking each photo's own LDA logit.
    cases = [(1 - no_photos.mean(), by_photos, no_photos)]
    if no_photos.any():
        cases.append((max(no_photos.mean(), 0.25), by_photos * ~own, no_photos | own))

    def weights(x: np.ndarray) -> np.ndarray:
        return np.array([*(_USUAL[:2] / [width, 1] * np.exp(x[:2])), 3 * x[2]])

    def loss(x: np.ndarray) -> float:
        a, b, c = weights(x)
        fit = sum(
            share * smoothed_loss(a * photos + b * by_names + c * bare, targets)
            for share, photos, bare in cases
        )
        return fit + x @ x / 2

    return weights(minimize(loss, np.zeros(3), bounds=[(-8, 5)] * 3, tol=1e-6).x)
