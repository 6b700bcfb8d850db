"""Which of a photo's named boxes are foods, which are unsure, and which are dropped."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fridgesnap_ml.classification.serving.classifier import Guess
from fridgesnap_ml.detection.boxes import area, nesting

THRESHOLD = 0.5  # the probability from which a name is given as found
WHOLE = (0.0, 0.0, 1.0, 1.0)
_LEAST_SCORE = 0.018
# Also drop boxes below this share of the best score. Around a large, clear food, even stray boxes
# pass the fixed limit. Below the second share, a box is unsure.
_SHARE_OF_BEST, _SURE_SHARE_OF_BEST = 0.04, 0.07
# Two boxes show one object if this share of the smaller lies in the larger, as with a part of a
# pack.
_SAME_OBJECT = 0.8
_CLOSE_UP_AREA = 0.2
# A photo whose boxes together hold less evidence of food probably shows none. In it, a box counts
# only if it is clearly of a known class.
_LEAST_EVIDENCE, _CLEARLY_KNOWN = 0.1, 0.9
_SURE_DISH = 0.85  # a salad or a pizza that is named this surely is not divided into its foods


@dataclass(frozen=True)
class Candidate:
    """A named box, in shares of the photo.

    `objectness` is the proposer's, and `known` the classifier's probability of any of its classes.
    """

    guesses: tuple[Guess, ...]
    box: tuple[float, ...]
    objectness: float
    known: float = 1.0

    @property
    def label(self) -> str:
        return self.guesses[0].label

    @property
    def probability(self) -> float:
        return self.guesses[0].probability

    @property
    def score(self) -> float:
        return self.probability * self.known**0.5 * self.objectness


def select(
    candidates: Sequence[Candidate], whole: Candidate, threshold: float = THRESHOLD
) -> tuple[list[Candidate], list[Candidate]]:
    """The foods and the unsure objects, each once and surest first. `whole` is the whole photo."""
    best = max((each.score for each in candidates), default=0)
    least = max(_LEAST_SCORE, _SHARE_OF_BEST * best)
    evidence = sum(each.objectness * each.known**4 * each.probability for each in candidates)
    least_known = _CLEARLY_KNOWN if evidence < _LEAST_EVIDENCE else 0
    objects = [each for each in candidates if each.score >= least]
    sure = [x for x in objects if x.probability >= threshold and x.known >= least_known]
    sure = [each for each in sure if each.score >= _SURE_SHARE_OF_BEST * best]
    singles = [each for each in sure if not _is_a_meal(each, sure)]
    # Of two boxes on one object, the surer name counts for more than the better box.
    foods = _once_each(sorted(singles, key=lambda each: -each.score * each.probability**2))
    others = sorted((x for x in objects if x not in sure), key=lambda each: -each.score)
    if whole.known >= max(0.5, least_known) and whole.probability >= threshold:
        # Without a box, it is a texture, or a view from too close for one.
        foods = _as_close_up(foods, whole.label) or ([] if others[1:] else [whole])
    unsure = _once_each(others, beside=foods)
    return sorted(foods, key=lambda each: -each.score), unsure


def _boxes(candidates: Sequence[Candidate]) -> np.ndarray:
    return np.array([each.box for each in candidates]).reshape(-1, 4)


def _once_each(ranked: Sequence[Candidate], beside: Sequence[Candidate] = ()) -> list[Candidate]:
    """The boxes that show no object which an earlier box, or one of `beside`, shows."""
    kept: list[Candidate] = []
    for each in ranked:
        if not (nesting(np.array(each.box), _boxes([*beside, *kept])) > _SAME_OBJECT).any():
            kept.append(each)
    return kept


def _is_a_meal(outer: Candidate, sure: Sequence[Candidate]) -> bool:
    """Whether a box is a plate or a drawer, which holds two or more other foods."""
    box, boxes = np.array(outer.box), _boxes(sure)
    inside = (nesting(box, boxes) > _SAME_OBJECT) & (area(boxes) < area(box))
    labels = {each.label for each, is_inside in zip(sure, inside, strict=True) if is_inside}
    is_one_dish = outer.probability >= _SURE_DISH and outer.label not in labels
    return len(labels - {outer.label}) >= 2 and not is_one_dish


def _as_close_up(foods: list[Candidate], label: str) -> list[Candidate]:
    """If the photo shows only the food that it is named after, and large, make it one box."""
    boxes = _boxes(foods)
    if {each.label for each in foods} != {label} or area(boxes).sum() < _CLOSE_UP_AREA:
        return foods
    around = np.r_[boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)]
    return [replace(foods[0], box=tuple(around.tolist()))]
