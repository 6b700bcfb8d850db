"""The mean of several models' probabilities, as a graph."""

from collections.abc import Sequence

import keras
from keras import KerasTensor, layers, ops

from fridgesnap_ml.core.serving.engines import with_answer


def averaged(
    pixels: KerasTensor, members: Sequence[dict[str, KerasTensor]], activation: str
) -> keras.Model:
    """Each member gives "logits", for a photo or for each pixel, and may give "known"."""
    is_a_map, probabilities = len(members[0]["logits"].shape) == 4, []
    for member in members:
        logits = member["logits"]
        if is_a_map:  # the members' maps may differ in size
            logits = layers.Resizing(*pixels.shape[1:3])(logits)
        probabilities.append(layers.Activation(activation)(logits))
    average = _mean(probabilities)
    logits = ops.log(average + 1e-12) if activation == "softmax" else _log_odds(average)
    logits = layers.Identity(name="logits")(logits)
    if is_a_map:
        return keras.Model(pixels, logits)
    knowns = [member["known"] for member in members if "known" in member]
    return with_answer(pixels, logits, _log_odds(_mean(knowns)) if knowns else None, activation)


def _mean(parts: list[KerasTensor]) -> KerasTensor:
    return sum(parts[1:], parts[0]) / len(parts)


def _log_odds(probability: KerasTensor) -> KerasTensor:
    return ops.log((probability + 1e-6) / (1 + 1e-6 - probability))
