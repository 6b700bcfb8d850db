"""What a network is trained towards: its loss, and the validation score that picks its epoch."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import keras
import numpy as np
from keras import ops

from data_tools.images.masks import IGNORE
from fridgesnap_ml.core.numerics import multilabel_scores
from fridgesnap_ml.core.training.losses import Loss, on_logits
from segmentation.metrics import counts, scores

Answers = Iterable[tuple[np.ndarray, np.ndarray]]  # batches of logits, each with its targets


@dataclass(frozen=True)
class Objective:
    """`kind` is that of the saved model's card. `validate` gives `monitor` among its scores."""

    kind: str
    loss: Callable
    monitor: str
    validate: Callable[[Answers], dict[str, float]]


def pixel_loss(
    labels: keras.KerasTensor,
    logits: keras.KerasTensor,
    terms: Sequence[str] = ("cross-entropy",),
    weights: np.ndarray | None = None,
) -> keras.KerasTensor:
    """The sum of `terms` over the labelled pixels. `weights` has one for each class."""
    labels = ops.cast(labels, "int32")
    scored = ops.cast(labels != IGNORE, "float32")
    truth = ops.one_hot(labels, logits.shape[-1])  # all zero for an ignored pixel
    log_probabilities = ops.log_softmax(logits)
    weighted = truth if weights is None else truth * weights
    total = ops.maximum(ops.sum(scored if weights is None else weighted), 1)
    parts = []
    if "cross-entropy" in terms:
        parts.append(-ops.sum(weighted * log_probabilities) / total)
    if "focal" in terms:  # with Lin et al.'s gamma of 2
        focus = ops.square(1 - ops.exp(log_probabilities))
        parts.append(-ops.sum(weighted * focus * log_probabilities) / total)
    if "dice" in terms:
        parts.append(_dice_loss(truth, ops.exp(log_probabilities) * scored[..., None]))
    return sum(parts[1:], parts[0])


def _dice_loss(truth: keras.KerasTensor, probabilities: keras.KerasTensor) -> keras.KerasTensor:
    """One less the soft Dice score, averaged over the classes that the batch shows."""
    hits, true, given = (
        ops.sum(x, (0, 1, 2)) for x in (truth * probabilities, truth, probabilities)
    )
    occurs = ops.cast(true > 0, "float32")
    losses = 1 - 2 * hits / (true + given + 1)
    return ops.sum(occurs * losses) / ops.maximum(ops.sum(occurs), 1)


def own_pixel_loss(given: Loss, shape: tuple[int, ...], ends_in_softmax: bool) -> Callable:
    """A user's loss. To it, an unlabelled pixel is background that was predicted with certainty."""
    loss = on_logits(given, shape, ends_in_softmax)

    def masked(labels: keras.KerasTensor, logits: keras.KerasTensor) -> keras.KerasTensor:
        labels = ops.cast(labels, "int32")
        ignored, certain = labels == IGNORE, 30 * ops.one_hot(0, logits.shape[-1])
        return loss(ops.where(ignored, 0, labels), ops.where(ignored[..., None], certain, logits))

    return masked


def _validate_pixels(answers: Answers) -> dict[str, float]:
    """Scores at the training size, which is quick. Test is scored at each photo's own size."""
    tallies, losses = [], []
    for logits, truth in answers:
        tallies.append(counts.count_pixels(truth, logits.argmax(axis=-1), logits.shape[-1]))
        losses.append(scores.pixel_loss(logits, truth))
    total, pixels = np.sum(losses, axis=0)
    return {"val_miou": scores.mean_iou(tallies), "val_loss": float(total / pixels)}


def _validate_presence(answers: Answers) -> dict[str, float]:
    logits, true = map(np.concatenate, zip(*answers, strict=True))
    f1 = multilabel_scores(true > 0, logits > 0)["multilabel_f1"]
    loss = float(np.logaddexp(0, np.where(true > 0, -logits, logits)).mean())
    return {"val_multilabel_f1": f1, "val_loss": loss}


PIXELS = Objective("segmenter", pixel_loss, "val_miou", _validate_pixels)
PIXELS_WITH_DICE = Objective(
    "segmenter", partial(pixel_loss, terms=("cross-entropy", "dice")), "val_miou", _validate_pixels
)
PRESENCE = Objective(
    "multi-label",
    partial(keras.losses.binary_crossentropy, from_logits=True),
    "val_multilabel_f1",
    _validate_presence,
)
