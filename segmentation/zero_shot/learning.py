"""Correcting a head from names with a few masks. Where they show nothing alike, the names stand."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from data_tools.images.masks import IGNORE, resize_labels
from fridgesnap_ml.core.numerics import sigmoid
from segmentation.zero_shot.edges import FINE
from segmentation.zero_shot.head import Head, likeness, outline_features
from segmentation.zero_shot.scene import SIDE, Scene

# In all the masks together. They bound the time and memory of fitting.
_MOST_PATCHES = 50_000  # for the outline
_MOST_EXAMPLES = 4000  # for the names
_OUTLINE_PENALTY = 0.3  # of the regression that corrects where food is
_NAMING_PENALTY = 0.5  # of the one that corrects its name
_MOSTLY = 0.6
_STRENGTHS = (0.0, 0.5, 1.0)  # how much of the outline's correction to apply
_FOLDS = 5  # of the cross-validation that chooses among those
_ENOUGH_MASKS = 30  # with this many, it is applied in full


@dataclass(frozen=True)
class Sample:
    """Some patches of one photo with a mask.

    Attributes:
        shows: Whether the mask has each class.
        features: The `outline_features` of labelled patches.
        by_words: The logit of food that the words give each of those.
        food_shares: How much of each is food.
        examples: The embeddings of patches that are mostly food.
        errors: For each of those, the true shares of the classes less the names' probabilities.
    """

    shows: np.ndarray
    features: np.ndarray
    by_words: np.ndarray
    food_shares: np.ndarray
    examples: np.ndarray
    errors: np.ndarray


def sample(head: Head, scene: Scene, labels: np.ndarray, photos: int, seed: int) -> Sample:
    """What to learn from one of `photos` masks."""
    cell, rng = FINE // SIDE, np.random.default_rng(seed)
    blocks = resize_labels(labels, FINE).reshape(SIDE, cell, SIDE, cell).swapaxes(1, 2)
    cells = blocks.reshape(SIDE**2, -1)
    shares = (cells[..., np.newaxis] == np.arange(1, len(head.classes) + 1)).mean(1, np.float32)
    food_shares = shares.sum(axis=1)
    labelled = rng.permutation(np.flatnonzero((cells != IGNORE).all(axis=1)))
    labelled = labelled[: _MOST_PATCHES // photos]

    by_names = replace(head, others=None).probabilities(scene, food_shares > _MOSTLY)
    if by_names is None:
        by_names = np.full_like(shares, 1 / len(head.classes))
    food = rng.permutation(np.flatnonzero(food_shares > _MOSTLY))
    food = food[: min(-(-len(food) // 2), _MOST_EXAMPLES // photos)]  # neighbours are much alike
    by_words = head.food_by_words(scene)
    return Sample(
        (shares > _MOSTLY).any(axis=0),
        outline_features(scene, by_words)[labelled],
        by_words[labelled],
        food_shares[labelled],
        scene.embeddings[food],
        shares[food] / food_shares[food, np.newaxis] - by_names[food],
    )


def corrected(head: Head, samples: list[Sample]) -> Head:
    """The head with both corrections: where there is food, and which it is."""
    drawn = np.any([each.shows for each in samples], axis=0).astype(np.float32)
    # The masks show what counts as food here, so no region is left out for being unlisted.
    head = replace(head, others=None, drawn=drawn[np.newaxis])
    if strength := _outline_strength(samples):
        head = replace(head, outline=strength * _fit_outline(samples)[np.newaxis])
    examples = np.concatenate([each.examples for each in samples])
    if not len(examples):
        return head
    # Kernel ridge regression on the names' errors, which fades to nothing far from the examples.
    kernel = likeness(examples, examples) + _NAMING_PENALTY * np.eye(len(examples), dtype="f4")
    corrections = np.linalg.solve(kernel, np.concatenate([each.errors for each in samples]))
    return replace(head, examples=examples, corrections=corrections)


def _outline_strength(samples: list[Sample]) -> float:
    """How much of the outline's correction helps on photos that it was not fitted on.

    A few masks of one canteen help on its other trays. A few of unrelated photos can do harm.
    """
    if len(samples) == 1:
        return _STRENGTHS[1]
    if len(samples) >= _ENOUGH_MASKS:
        return _STRENGTHS[-1]
    folds, errors = min(len(samples), _FOLDS), np.zeros(len(_STRENGTHS))
    for fold in range(folds):
        weights = _fit_outline([each for at, each in enumerate(samples) if at % folds != fold])
        for held in samples[fold::folds]:
            logits = held.by_words + np.outer(_STRENGTHS, held.features @ weights)
            errors += np.abs((logits > 0) - held.food_shares).sum(axis=1)
    return _STRENGTHS[errors.argmin()]


def _fit_outline(samples: list[Sample]) -> np.ndarray:
    """Logistic regression that starts from the words' logits, and is penalised for leaving them."""
    features, by_words, food_shares = (
        np.concatenate([getattr(each, name) for each in samples])
        for name in ("features", "by_words", "food_shares")
    )

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = by_words + features @ weights.astype(np.float32)
        loss = (np.logaddexp(0, logits) - food_shares * logits).sum(dtype=float)
        gradient = (sigmoid(logits) - food_shares) @ features
        penalty = _OUTLINE_PENALTY * weights
        return loss + penalty @ weights / 2, gradient + penalty

    start = np.zeros(features.shape[1])
    result = minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": 150}
    )
    return result.x.astype(np.float32)
