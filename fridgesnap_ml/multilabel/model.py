"""A saved model that says which of its classes a photo shows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from PIL import Image

from data_tools.images.inputs import InputImage
from data_tools.support.names import class_key
from fridgesnap_ml.classification.serving.classifier import Guess, likeliest
from fridgesnap_ml.classification.serving.labeller import Labeller
from fridgesnap_ml.core.numerics import sigmoid
from fridgesnap_ml.core.serving.card import Card
from fridgesnap_ml.core.serving.engines import Engine, with_answer
from fridgesnap_ml.core.serving.results import Result

if TYPE_CHECKING:
    import keras


@dataclass(frozen=True, eq=False)
class Labels(Result):
    """What a multi-label model says of one photo.

    Attributes:
        labels: The names of the classes that are there, likeliest first. There may be none.
        guesses: The likeliest classes, best first. They include every one of `labels`.
    """

    labels: list[str] = field(default_factory=list)
    guesses: list[Guess] = field(default_factory=list)

    @property
    def caption(self) -> str:
        there = ", ".join(self._texts(there=True))
        return there or f"none of these (nearest: {', '.join(self._texts(there=False))})"

    def rows(self) -> list[dict[str, Any]]:
        chances = [f"{x.probability:.3f}" for x in self.guesses if x.label in self.labels]
        return [{"labels": "; ".join(self.labels), "probabilities": "; ".join(chances)}]

    def _texts(self, there: bool) -> list[str]:
        guesses = (each for each in self.guesses if (each.label in self.labels) == there)
        return [f"{each.label} {each.probability:.1%}" for each in guesses]

    def _draw(self, photo: Image.Image) -> Image.Image:
        from data_tools.images.drawing import for_display, with_caption

        return with_caption(for_display(photo), self._texts(there=True) or ["none of these"])

    def _fields(self) -> dict[str, Any]:
        guesses = [{"label": each.label, "probability": each.probability} for each in self.guesses]
        return {"labels": self.labels, "predictions": guesses}


def decided(probabilities: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """An answer: a row of probabilities, and a row with a 1 for each class that is there."""
    return np.stack([probabilities, probabilities >= thresholds], axis=-2)


class _WithSigmoid(Engine):
    """The segmentation paper's model gives logits, since its segmenters start from that graph."""

    def __init__(self, logits: Engine) -> None:
        self.logits, self.has_graph = logits, logits.has_graph

    @cached_property
    def graph(self) -> "keras.Model":
        graph = self.logits.graph
        return with_answer(graph.input, graph.output, activation="sigmoid")

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return sigmoid(self.logits(pixels))


class MultiLabelClassifier(Labeller):
    """A model that names every food in a photo. `load_classifier` opens one. Threads may share it.

    Attributes:
        thresholds: For each class, the probability from which it is among a photo's labels.
    """

    result_type = Labels

    def __init__(self, card: Card, engine: Engine, path: Path | None = None) -> None:
        if "thresholds" not in card.extras:  # the paper's, whose card also lists the background
            foods, engine = card.classes[1:], _WithSigmoid(engine)
            card = replace(card, classes=foods, extras={"thresholds": [0.5] * len(foods)})
        super().__init__(card, engine, path)
        self.thresholds = np.array(card.extras["thresholds"])

    @property
    def keras_model(self) -> "keras.Model":
        """The Keras model, from RGB in 0-255 to probabilities or, for the paper's, to logits."""
        return (self.engine.logits if isinstance(self.engine, _WithSigmoid) else self.engine).graph

    def answers(self, pixels: np.ndarray) -> np.ndarray:
        return decided(self.outputs(pixels), self.thresholds)

    def result(self, image: InputImage, answer: np.ndarray, top: int = 3) -> Labels:
        there = {self.card.classes[at] for at in np.flatnonzero(answer[1])}
        ranked = likeliest(self.card.classes, answer[0], len(self.card.classes))
        guesses = [each for at, each in enumerate(ranked) if at < top or each.label in there]
        return Labels(image, [each.label for each in guesses if each.label in there], guesses)

    def difference(self, first: np.ndarray, second: np.ndarray) -> dict[str, float]:
        """Absent classes are the many, so the change is set against the probability there is."""
        moved = np.abs(first[0] - second[0]).sum() / max((first[0] + second[0]).sum(), 2)
        return {
            "agreement": float((first[1] == second[1]).all()),
            "probability_moved": float(moved),
        }

    def is_plausible(self, output: np.ndarray) -> bool:
        fits = output.shape == self.thresholds.shape == (len(self.card.classes),)
        return fits and bool(((output >= 0) & (output <= 1.01)).all())

    def averaged_extras(self, members: Sequence[Self]) -> dict[str, Any]:
        by_key = [dict(zip(map(class_key, x.classes), x.thresholds, strict=True)) for x in members]
        means = [np.mean([own[class_key(name)] for own in by_key]) for name in self.classes]
        return {"thresholds": list(map(float, means))}

    def probabilities(self, pixels: np.ndarray) -> np.ndarray:
        return self.outputs(pixels)

    def _verdict(self, answer: np.ndarray) -> tuple[np.ndarray, bool]:
        return answer[0], bool(answer[1].any())
