"""A saved classifier, in any format, ready to answer."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from data_tools.images.inputs import (
    Images,
    InputImage,
    all_images,
)
from data_tools.support.console import progress
from data_tools.support.errors import InputError
from data_tools.support.parallel import thread_map
from fridgesnap_ml.classification.linear.config import BEST
from fridgesnap_ml.classification.serving.labeller import Labeller
from fridgesnap_ml.core.features.text import embed_texts
from fridgesnap_ml.core.numerics import distribution_difference, unit_length
from fridgesnap_ml.core.serving.engines import FEATURES
from fridgesnap_ml.core.serving.results import Result

if TYPE_CHECKING:
    import keras


_BATCH = 16


@dataclass(frozen=True)
class Guess:
    """One of a photo's likeliest classes.

    Attributes:
        label: The class.
        probability: Its probability among the model's classes.
        known: False if the photo seems to show none of them.
    """

    label: str
    probability: float
    known: bool = True


@dataclass(frozen=True, eq=False)
class Prediction(Result):
    """What a classifier says of one photo.

    Attributes:
        guesses: The likeliest classes, best first.
        label: The best guess's class, or None if the photo could not be read.
        probability: That guess's probability.
        known: False if the photo seems to show none of the model's classes.
    """

    guesses: list[Guess] = field(default_factory=list)

    @property
    def label(self) -> str | None:
        return self.guesses[0].label if self.guesses else None

    @property
    def probability(self) -> float:
        return self.guesses[0].probability if self.guesses else 0.0

    @property
    def known(self) -> bool:
        return bool(self.guesses) and self.guesses[0].known

    @property
    def caption(self) -> str:
        text = ", ".join(f"{guess.label} {guess.probability:.1%}" for guess in self.guesses)
        return text if self.known else f"none of these (nearest: {text})"

    def rows(self) -> list[dict[str, Any]]:
        row: dict[str, Any] = {}
        for rank, guess in enumerate(self.guesses, start=1):
            suffix = f"_{rank}" if rank > 1 else ""
            row |= {f"label{suffix}": guess.label, f"probability{suffix}": guess.probability}
        return [row | {"known": self.known}]

    def _draw(self, photo: Image.Image) -> Image.Image:
        from data_tools.images.drawing import for_display, with_caption

        lines = [f"{guess.label} {guess.probability:.1%}" for guess in self.guesses]
        if not self.known:
            lines.insert(0, "none of these; nearest:")
        return with_caption(for_display(photo), lines)

    def _fields(self) -> dict[str, Any]:
        guesses = [{"label": each.label, "probability": each.probability} for each in self.guesses]
        return {"known": self.known, "predictions": guesses}


class Classifier(Labeller):
    """A model that names the food in a photo. `load_classifier` opens one. Threads may share it."""

    result_type = Prediction

    def predict(self, images: Images, top: int = 3) -> Any:  # type: ignore[override]
        """The likeliest classes of one photo, or of many.

        Args:
            images: One or many photos.
            top: How many guesses to give for each.

        Returns:
            One `Prediction` for one photo, which must be readable. For a folder, a batch or a
            list, a list of them.

        >>> classifier = load_classifier("runs/best")
        >>> classifier.predict("lunch.jpg").label, len(classifier.predict("photos"))
        ('tomato', 30)
        """
        return super().predict(images, top=top)

    def result(self, image: InputImage, answer: np.ndarray, top: int = 3) -> Prediction:
        if top < 1:
            raise InputError(f"top must be at least 1, got {top}")
        return Prediction(
            image, [*likeliest(self.card.classes, answer[:-1], top, is_known(answer))]
        )

    def embed(self, images: Images) -> np.ndarray:
        """The features that the model's head reads. It needs the `.keras` file.

        Args:
            images: One or many photos, which must all be readable.

        Returns:
            A float32 row of unit length for each photo. Those of `best` and `foods` are SigLIP 2's
            image embeddings, which can be compared with `embed_text`.

        >>> load_classifier("runs/best").embed("photos").shape
        (30, 768)
        """
        photos, rows = all_images(images), []
        decoded = thread_map(lambda image: image.square(self.card.size), photos)
        remaining = iter(progress(decoded, "Embedding", len(photos)))
        while batch := list(itertools.islice(remaining, _BATCH)):
            rows.append(self._features(np.stack(batch)).reshape(len(batch), -1))
        if not rows:
            raise InputError("there are no photos to embed")
        width = BEST.reader.channels if BEST.reader and self._reads_text else None
        return unit_length(np.concatenate(rows, dtype=np.float32)[:, :width])

    def embed_text(self, texts: str | Iterable[str]) -> np.ndarray:
        """Texts in the space of `embed`. Only a model on SigLIP 2 has one.

        Args:
            texts: One or many, such as "a photo of a ripe banana".

        Returns:
            A float32 row of unit length for each text.

        >>> load_classifier("runs/best").embed_text(["a tomato", "a banana"]).shape
        (2, 768)
        """
        if not (BEST.reader and self._reads_text):
            raise InputError(f"only a model on {BEST.backbones[0]}, as best is, can embed texts")
        return embed_texts(BEST.reader, [texts] if isinstance(texts, str) else list(texts))

    @property
    def queries(self) -> list[str]:
        """What to look for in a photo, for each class."""
        return self.card.classes

    def answers(self, pixels: np.ndarray) -> np.ndarray:
        """For each picture, the classes' probabilities and then that of its being one of them."""
        return self.answers_with_features(pixels)[0]

    def answers_with_features(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The answers, and the backbone's features if the engine gives them."""
        answers, features = self.engine.with_features(self._as_input(pixels))
        # Version 1 models, and some of users' own, have no `known` output, so it defaults to 1.
        lacking = len(self.card.classes) + 1 - answers.shape[1]
        return np.pad(answers, ((0, 0), (0, lacking)), constant_values=1), features

    def probabilities(self, pixels: np.ndarray) -> np.ndarray:
        return self.answers(pixels)[:, :-1]

    def difference(self, first: np.ndarray, second: np.ndarray) -> dict[str, float]:
        return distribution_difference(first[:-1], second[:-1]) | {
            "known_agreement": float(is_known(first) == is_known(second)),
            "known_moved": float(abs(first[-1] - second[-1])),
        }

    def is_plausible(self, output: np.ndarray) -> bool:
        count = len(self.card.classes)
        return len(output) in (count, count + 1) and abs(output[:count].sum() - 1) < 0.05

    def _verdict(self, answer: np.ndarray) -> tuple[np.ndarray, bool]:
        return answer[:-1], bool(is_known(answer))

    @property
    def _reads_text(self) -> bool:
        """Whether its backbone is the frozen SigLIP 2, under our linear head."""
        if list(self.card.weights) != list(BEST.backbones):
            return False
        return bool(self.card.compiled_backbone) or FEATURES in self._layer_names

    def _features(self, pixels: np.ndarray) -> np.ndarray:
        if self.card.compiled_backbone:
            features = self.answers_with_features(pixels)[1]
            if features is not None:
                return features
        return self._feature_model.predict_on_batch(pixels.astype(np.float32))

    @cached_property
    def _feature_model(self) -> "keras.Model":
        """Up to the pooled features, or else to the mean of the last feature map."""
        import keras

        graph = self.keras_model
        if FEATURES in self._layer_names and len(self.card.cam_layers) == 1:
            return keras.Model(graph.input, graph.get_layer(FEATURES).output)
        maps = [graph.get_layer(name).output for name in self.card.cam_layers]
        means = [keras.layers.GlobalAveragePooling2D()(each) for each in maps]
        if not means:
            raise InputError("this model has no feature map to embed photos with")
        return keras.Model(graph.input, keras.ops.concatenate(means, axis=-1))


def is_known(answers: np.ndarray) -> np.ndarray:
    return answers[..., -1] >= 0.5


def likeliest(
    classes: Sequence[str], probabilities: np.ndarray, top: int, known: Any = True
) -> tuple[Guess, ...]:
    best = np.argsort(-probabilities, kind="stable")[:top]
    return tuple(Guess(classes[at], float(probabilities[at]), bool(known)) for at in best)
