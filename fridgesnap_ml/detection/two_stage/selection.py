"""Which of a photo's named boxes are foods, which are unsure, and which are dropped."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fridgesnap_ml.detection.boxes import area, nesting
from fridgesnap_ml.detection.findings import THRESHOLD, Found

WHOLE = (0.0, 0.0, 1.0, 1.0)
_LEAST_SCORE = 0.018  # a box with a lower score is dropped
# Around a large, clear food even stray boxes pass that limit, so the best box sets two more.
_DROPPED_BELOW = 0.04  # of the best score
_UNSURE_BELOW = 0.07  # of the best score
# Two boxes show one object if this share of the smaller lies in the larger, as with a part of a
# pack.
_SAME_OBJECT = 0.8
_CLOSE_UP_AREA = 0.2  # the share of the photo from which one food makes it a close-up
# A photo whose boxes together hold less evidence of food than this probably shows none.
_LEAST_EVIDENCE = 0.1
_CLEARLY_KNOWN = 0.9  # in such a photo, the least `known` for a box to count
_SURE_DISH = 0.85  # a salad or a pizza that is named this surely is not divided into its foods


def select(
    candidates: Sequence[Found], whole: Found, threshold: float = THRESHOLD
) -> tuple[list[Found], list[Found]]:
    """The foods and the unsure objects, each once and surest first. `whole` is the whole photo."""
    best = max((each.score for each in candidates), default=0)
    least = max(_LEAST_SCORE, _DROPPED_BELOW * best)
    evidence = sum(each.objectness * each.known**4 * each.probability for each in candidates)
    least_known = _CLEARLY_KNOWN if evidence < _LEAST_EVIDENCE else 0
    objects = [each for each in candidates if each.score >= least]
    sure = [x for x in objects if x.probability >= threshold and x.known >= least_known]
    sure = [each for each in sure if each.score >= _UNSURE_BELOW * best]
    singles = [each for each in sure if not _is_a_meal(each, sure)]
    # Of two boxes on one object, the surer name counts for more than the better box.
    foods = _once_each(sorted(singles, key=lambda each: -each.score * each.probability**2))
    others = sorted((x for x in objects if x not in sure), key=lambda each: -each.score)
    if whole.known >= max(0.5, least_known) and whole.probability >= threshold:
        # Without a box, it is a texture, or a view from too close for one.
        foods = _as_close_up(foods, whole.label) or ([] if others[1:] else [whole])
    unsure = _once_each(others, beside=foods)
    return sorted(foods, key=lambda each: -each.score), unsure


def _boxes(candidates: Sequence[Found]) -> np.ndarray:
    return np.array([each.box for each in candidates]).reshape(-1, 4)


def _once_each(ranked: Sequence[Found], beside: Sequence[Found] = ()) -> list[Found]:
    """The boxes that show no object which an earlier box, or one of `beside`, shows."""
    kept: list[Found] = []
    for each in ranked:
        if not (nesting(np.array(each.box), _boxes([*beside, *kept])) > _SAME_OBJECT).any():
            kept.append(each)
    return kept


def _is_a_meal(outer: Found, sure: Sequence[Found]) -> bool:
    """Whether a box is a plate or a drawer, which holds two or more other foods."""
    box, boxes = np.array(outer.box), _boxes(sure)
    inside = (nesting(box, boxes) > _SAME_OBJECT) & (area(boxes) < area(box))
    labels = {each.label for each, is_inside in zip(sure, inside, strict=True) if is_inside}
    is_one_dish = outer.probability >= _SURE_DISH and outer.label not in labels
    return len(labels - {outer.label}) >= 2 and not is_one_dish


def _as_close_up(foods: list[Found], label: str) -> list[Found]:
    """If the photo shows only the food that it is named after, and large, make it one box."""
    boxes = _boxes(foods)
    if {each.label for each in foods} != {label} or area(boxes).sum() < _CLOSE_UP_AREA:
        return foods
    around = np.r_[boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)]
    return [replace(foods[0], box=tuple(around.tolist()))]
