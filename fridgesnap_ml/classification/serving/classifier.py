"""A saved classifier, in any format, ready to answer."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from data_tools.images.decode import ImageSource, read_square, to_square
from data_tools.support.errors import UnreadableImageError
from data_tools.support.parallel import thread_map
from fridgesnap_ml.core.serving.model import Guess, SavedModel

_BATCH = 16


class Classifier(SavedModel):
    kinds = ("classifier",)

    @property
    def queries(self) -> list[str]:
        """What to look for in a photo, for each class."""
        return self.card.classes

    def predict(self, photo: ImageSource, top: int = 3) -> list[Guess]:
        """The `top` likeliest labels for one photo, given as a path or an open file."""
        pixels = read_square(photo, self.card.size)
        return self.guesses(self.answers(pixels[np.newaxis])[0], top)

    def answers(self, pixels: np.ndarray) -> np.ndarray:
        """For each picture, the classes' probabilities and then that of its being one of them."""
        return self.answers_with_features(pixels)[0]

    def answers_with_features(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The answers, and the backbone's features if the engine gives them."""
        answers, features = self.engine.with_features(self._as_input(pixels))
        # A model of the first format has no gate, and knows everything.
        lacking = len(self.card.classes) + 1 - answers.shape[1]
        return np.pad(answers, ((0, 0), (0, lacking)), constant_values=1), features

    def probabilities(self, pixels: np.ndarray) -> np.ndarray:
        return self.answers(pixels)[:, :-1]

    def compared(self, pixels: np.ndarray) -> tuple[np.ndarray, float]:
        answer = self.answers(pixels)[0]
        return answer[:-1], float(answer[-1])

    def is_plausible(self, output: np.ndarray) -> bool:
        count = len(self.card.classes)
        return len(output) in (count, count + 1) and abs(output[:count].sum() - 1) < 0.05

    def stream(self, paths: Iterable[Path]) -> Iterator[np.ndarray | UnreadableImageError]:
        """Each file's answer, in order, or the reason that it has none."""

        def decode(path: Path) -> np.ndarray | UnreadableImageError:
            try:
                return read_square(path, self.card.size)
            except UnreadableImageError as error:
                return error

        decoded = thread_map(decode, paths)
        while batch := list(itertools.islice(decoded, _BATCH)):
            readable = [item for item in batch if isinstance(item, np.ndarray)]
            answers = iter(self.answers(np.stack(readable)) if readable else [])
            yield from (next(answers) if isinstance(item, np.ndarray) else item for item in batch)

    def guesses(self, answer: np.ndarray, top: int = 3) -> list[Guess]:
        likeliest, known = np.argsort(-answer[:-1], kind="stable")[:top], is_known(answer)
        return [Guess(self.card.classes[at], float(answer[at]), bool(known)) for at in likeliest]

    def explain(
        self, photo: Image.Image, label: str | None = None, method: str = "gradcam"
    ) -> tuple[np.ndarray, Guess]:
        pixels = to_square(photo, self.card.size)
        answer = self.answers(pixels[np.newaxis])[0]
        index = self.card.class_index(label) if label else int(answer[:-1].argmax())
        heat = self.gradcam(pixels, lambda logits: logits[:, index], method)
        return heat, Guess(self.card.classes[index], float(answer[index]), bool(is_known(answer)))


def is_known(answers: np.ndarray) -> np.ndarray:
    return answers[..., -1] >= 0.5
