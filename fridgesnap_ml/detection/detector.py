"""From one photo to its foods."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from data_tools.images.crop import crop_box
from data_tools.images.drawing import for_display, with_boxes, with_caption
from data_tools.support.parallel import thread_map
from fridgesnap_ml.classification.serving.classifier import Classifier, Guess
from fridgesnap_ml.core.numerics import softmax
from fridgesnap_ml.detection.boxes import area, nesting
from fridgesnap_ml.detection.proposals import Proposer

# A 12-megapixel photo keeps every pixel, and a far larger one is reduced to about this side.
DETAIL = 3000
THRESHOLD = 0.018
# Also drop boxes below this share of the best score. Around a large, clear food, even stray boxes
# pass the fixed threshold.
_SHARE_OF_BEST = 0.04
_PROPOSER_WEIGHT = 0.5
# Two boxes show one object if this share of the smaller lies in the larger, as with a part of a
# pack.
_SAME_OBJECT = 0.8
_CLOSE_UP_AREA = 0.2
_WHOLE = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True)
class Found:
    """A food in a photo.

    Attributes:
        label: Its class.
        probability: That of the label, given that the box holds a food.
        box: Left, top, right and bottom, in the pixels of the upright photo.
        score: How sure it is overall, which also counts whether a known food is there.
    """

    label: str
    probability: float
    box: tuple[int, ...]
    score: float

    def shares(self, size: tuple[int, int]) -> tuple[float, ...]:
        """Its box in shares of a photo of this width and height."""
        return tuple(np.divide(self.box, size * 2).tolist())


@dataclass(frozen=True)
class Candidate:
    """A named box that may be kept. Here the box is still in shares of the photo."""

    label: str
    probability: float
    box: tuple[float, ...]
    score: float

    def in_pixels(self, size: tuple[int, int]) -> Found:
        box = tuple(round(share * side) for share, side in zip(self.box, size * 2, strict=True))
        return Found(self.label, self.probability, box, self.score)


class Detector:
    def __init__(self) -> None:
        self._propose = Proposer()

    def find(
        self, photo: Image.Image, classifier: Classifier, size: tuple[int, int] | None = None
    ) -> list[Found]:
        """The foods, surest first. Crops are cut from `photo` as it is, so keep it large.

        If `photo` was shrunk, `size` is that of the original, whose pixels the boxes are then in.
        """
        classes, side = classifier.card.classes, classifier.card.size
        proposals = self._propose(photo, classifier.queries, THRESHOLD)
        boxes = [*map(tuple, proposals.boxes.tolist()), _WHOLE]
        crops = thread_map(lambda box: np.asarray(crop_box(photo, box, side)), boxes)
        answers = classifier.answers(np.stack(list(crops)))
        named = np.log(answers[:-1, :-1] + 1e-30) + _PROPOSER_WEIGHT * np.log(
            proposals.by_class + 1e-4
        )
        probabilities = softmax(named, axis=1)
        scores = probabilities.max(axis=1) * np.sqrt(answers[:-1, -1]) * proposals.objectness
        found = [
            Candidate(classes[row.argmax()], float(row.max()), box, float(score))
            for row, box, score in zip(probabilities, boxes, scores, strict=False)
        ]
        kept = select(found, classifier.guesses(answers[-1], 1)[0])
        return [each.in_pixels(size or photo.size) for each in kept]


def select(candidates: list[Candidate], whole: Guess) -> list[Candidate]:
    """Keep the high-scoring boxes, one for each object.

    `whole` is the guess for the whole photo.
    """
    least = max([THRESHOLD, *(_SHARE_OF_BEST * each.score for each in candidates)])
    kept: list[Candidate] = []
    for each in sorted(candidates, key=lambda each: -each.score):
        surer = np.array([other.box for other in kept]).reshape(-1, 4)
        if each.score >= least and not (nesting(np.array(each.box), surer) > _SAME_OBJECT).any():
            kept.append(each)
    if not (whole.known and whole.probability > 0.5):
        return kept
    if not kept:  # a texture, or a view from too close for a box
        return [Candidate(whole.label, whole.probability, _WHOLE, THRESHOLD)]
    return _as_close_up(kept, whole)


def _as_close_up(found: list[Candidate], whole: Guess) -> list[Candidate]:
    """If one food fills much of the photo, merge its boxes into one."""
    own = [each for each in found if each.label == whole.label]
    boxes = np.array([each.box for each in own]).reshape(-1, 4)
    if not own or area(boxes).sum() < _CLOSE_UP_AREA:
        return found
    around = np.r_[boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)]
    others = [each for each in found if each.label != whole.label]
    return sorted([replace(own[0], box=tuple(around.tolist())), *others], key=lambda f: -f.score)


def draw(photo: Image.Image, found: Sequence[Found], size: tuple[int, int]) -> Image.Image:
    """The photo with its foods, whose boxes are in the pixels of a photo of `size`."""
    if not found:
        return with_caption(for_display(photo), ["no known food"])
    boxes = [(f"{f.label} {f.probability:.0%}", f.label, f.shares(size)) for f in found]
    return with_boxes(photo, boxes)
