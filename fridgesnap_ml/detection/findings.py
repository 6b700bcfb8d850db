"""What `detect` says of one photo's objects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from fridgesnap_ml.classification.serving.classifier import Guess


@dataclass(frozen=True)
class Found:
    """An object in a photo, under its likeliest name.

    Attributes:
        label: Its class.
        probability: That of the label, given that the box holds a food.
        box: Left, top, right and bottom, in the pixels of the upright photo.
        score: How sure it is overall, which also counts whether a known food is there.
        candidates: Its five likeliest classes as `Guess`es, best first.
    """

    candidates: tuple[Guess, ...]
    box: tuple[float, ...]  # in shares of the photo, until the detector has chosen among its boxes
    objectness: float = 1.0  # the proposer's
    known: float = 1.0  # the classifier's probability of any of its classes

    @property
    def label(self) -> str:
        return self.candidates[0].label

    @property
    def probability(self) -> float:
        return self.candidates[0].probability

    @property
    def score(self) -> float:
        return self.probability * self.known**0.5 * self.objectness

    def shares(self, size: tuple[int, int]) -> tuple[float, ...]:
        """Its box in shares of a photo of this width and height."""
        return tuple(np.divide(self.box, size * 2).tolist())


def draw(
    photo: Image.Image, foods: Sequence[Found], unsure: Sequence[Found], size: tuple[int, int]
) -> Image.Image:
    """The photo with its objects, whose boxes are in the pixels of a photo of `size`.

    An unsure one has a thin white box and no name.
    """
    from data_tools.images.drawing import for_display, with_boxes, with_caption

    named = [(f"{f.label} {f.probability:.0%}", f.label, f.shares(size)) for f in foods]
    picture = with_boxes(for_display(photo), named, [each.shares(size) for each in unsure])
    if foods:
        return picture
    return with_caption(picture, ["no food that it is sure of" if unsure else "no known food"])
