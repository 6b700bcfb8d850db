"""What `detect` says of one photo's objects."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from PIL import Image

from data_tools.formats.shapes import Shape, bounds
from data_tools.support.console import counted
from fridgesnap_ml.classification.serving.classifier import Guess
from fridgesnap_ml.core.serving.results import Result

THRESHOLD = 0.5  # the probability from which a name is given as found
CANDIDATES = 5
_SIDES = ("left", "top", "right", "bottom")


@dataclass(frozen=True)
class Found:
    """An object in a photo, under its likeliest name.

    Attributes:
        label: Its class.
        probability: From a detector, that the box holds this food. From a classifier, that of the
            label, given that the box holds a food.
        box: Left, top, right and bottom, in the pixels of the upright photo.
        score: How sure it is overall, which also counts whether a known food is there.
        candidates: Its five likeliest classes as `Guess`es, best first.
    """

    candidates: tuple[Guess, ...]
    box: tuple[float, ...]  # in shares of the photo, until `in_pixels`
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

    def in_pixels(self, size: tuple[int, int]) -> Self:
        """From shares to the pixels of a photo of this width and height."""
        box = tuple(round(share * side) for share, side in zip(self.box, size * 2, strict=True))
        return replace(self, box=box)

    def shares(self, size: tuple[int, int]) -> tuple[float, ...]:
        """Its box in shares of a photo of this width and height."""
        return tuple(np.divide(self.box, size * 2).tolist())


@dataclass(frozen=True, eq=False)
class Detection(Result):
    """The foods in one photo.

    Attributes:
        foods: The objects whose names are probably right, each a `Found`, surest first.
        size: The width and height of the upright photo.
        unsure: The other objects that may be food. Choose from each one's `candidates`.
    """

    columns = ("sure", "label", "probability", "score", *_SIDES, "candidates")
    foods: list[Found] = field(default_factory=list)
    size: tuple[int, int] = (0, 0)
    unsure: list[Found] = field(default_factory=list)

    @property
    def caption(self) -> str:
        text = ", ".join(dict.fromkeys(food.label for food in self.foods)) or "no known food"
        if self.unsure:
            text += f" (unsure of {counted(len(self.unsure), 'more object')})"
        return text

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"sure": is_sure, "label": each.label if is_sure else ""}
            | {"probability": each.probability, "score": each.score}
            | dict(zip(_SIDES, each.box, strict=True))
            | {"candidates": "; ".join(guess.label for guess in each.candidates)}
            for is_sure, objects in ((True, self.foods), (False, self.unsure))
            for each in objects
        ]

    def shapes(self, format: str) -> list[Shape]:
        return [Shape(food.label, bounds(food.box)) for food in self.foods]

    def _draw(self, photo: Image.Image) -> Image.Image:
        return draw(photo, self.foods, self.unsure, self.size)

    def _fields(self) -> dict[str, Any]:
        def name(guess: Found | Guess) -> dict[str, Any]:
            return {"label": guess.label, "probability": guess.probability}

        def place(found: Found) -> dict[str, Any]:
            return {"box": list(found.box), "score": found.score}

        return {
            "size": list(self.size),
            "foods": [name(each) | place(each) for each in self.foods],
            "unsure": [
                place(x) | {"candidates": list(map(name, x.candidates))} for x in self.unsure
            ],
        }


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
