"""What a network is trained towards: its loss, and the validation score that picks its epoch."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import keras
import numpy as np
from keras import ops

from data_tools.images.masks import IGNORE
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
    labels: keras.KerasTensor, logits: keras.KerasTensor, dice: bool = False
) -> keras.KerasTensor:
    """Cross-entropy over the labelled pixels, and maybe a Dice term that weighs classes alike."""
    labels = ops.cast(labels, "int32")
    scored = ops.cast(labels != IGNORE, "float32")
    truth = ops.one_hot(labels, logits.shape[-1])  # all zero for an ignored pixel
    log_probabilities = ops.log_softmax(logits)
    loss = -ops.sum(truth * log_probabilities) / ops.maximum(ops.sum(scored), 1)
    if not dice:
        return loss
    probabilities = ops.exp(log_probabilities) * scored[..., None]
    hits, true, given = (
        ops.sum(x, (0, 1, 2)) for x in (truth * probabilities, truth, probabilities)
    )
    occurs = ops.cast(true > 0, "float32")
    return loss + ops.sum(occurs * (1 - 2 * hits / (true + given + 1))) / ops.maximum(
        ops.sum(occurs), 1
    )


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
    f1 = scores.multilabel_scores(true > 0, logits > 0)["multilabel_f1"]
    return {"val_multilabel_f1": f1, "val_loss": scores.multilabel_loss(logits, true > 0)}


PIXELS = Objective("segmenter", pixel_loss, "val_miou", _validate_pixels)
PIXELS_WITH_DICE = Objective(
    "segmenter", partial(pixel_loss, dice=True), "val_miou", _validate_pixels
)
PRESENCE = Objective(
    "multi-label",
    keras.losses.BinaryCrossentropy(from_logits=True),
    "val_multilabel_f1",
    _validate_presence,
)
