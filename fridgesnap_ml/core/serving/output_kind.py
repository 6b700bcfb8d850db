"""What the numbers that a user's model gives mean: logits, or probabilities."""

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from data_tools.support.errors import InputError

if TYPE_CHECKING:
    import keras

_SHAKE = 20.0  # added to or taken from each bias, which drives any logit far outside 0 to 1
_ROUNDING = 0.02  # of a probability in half precision


def probe_pictures(size: int) -> np.ndarray:
    """A few patchworks of colour, which differ enough to get different answers from a model."""
    rng = np.random.default_rng(0)
    patchworks = (rng.integers(256, size=(n, n, 3), dtype=np.uint8) for n in (1, 2, 5, size))
    return np.array([Image.fromarray(x).resize((size, size)) for x in patchworks], np.float32)


def gives_probabilities(model: "keras.Model", size: int) -> bool:
    """Whether a model ends in a softmax or one sigmoid, whatever layers follow that or hide it.

    We shake its biases: probabilities then stay between 0 and 1, and logits do not. The model takes
    RGB in 0-255, and has its classes on the last axis.
    """
    pictures, rng = probe_pictures(size), np.random.default_rng(0)
    biases = [weight for weight in model.weights if weight.name in ("bias", "beta")]
    originals = [bias.numpy() for bias in biases]
    shifts = [_SHAKE * rng.choice([-1, 1], bias.shape) for bias in biases]

    def outputs_with(changes: list[np.ndarray]) -> np.ndarray:
        for bias, original, change in zip(biases, originals, changes, strict=True):
            bias.assign(original + change)
        return np.asarray(model(pictures, training=False), np.float32)

    try:
        none = [0 * shift for shift in shifts]
        trials = [none, shifts, [-shift for shift in shifts]]
        trials += [[*none[:-1], sign * _SHAKE * last] for last in shifts[-1:] for sign in (1, -1)]
        outputs = np.concatenate([outputs_with(changes) for changes in trials])
    finally:
        for bias, original in zip(biases, originals, strict=True):
            bias.assign(original)
    outputs = outputs.reshape(-1, outputs.shape[-1])
    outputs = outputs[np.isfinite(outputs).all(axis=1)]
    in_range = outputs.min(initial=0) >= 0 and outputs.max(initial=0) <= 1 + _ROUNDING
    if outputs.shape[1] == 1:
        is_understood = in_range or outputs.min() < 0 < outputs.max()
    else:
        is_understood = not in_range or np.allclose(outputs.sum(axis=1), 1, atol=_ROUNDING)
    if not is_understood:
        raise InputError("the model must end in logits, a softmax, or one sigmoid for two classes")
    return bool(in_range)
