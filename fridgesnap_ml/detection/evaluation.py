"""How well a model finds the foods of photos with boxes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from data_tools.formats.listing import Photo
from data_tools.formats.shapes import Shape
from data_tools.images.inputs import one_image
from fridgesnap_ml import vocabulary
from fridgesnap_ml.core.numerics import presence_scores
from fridgesnap_ml.core.runs.intervals import Scores
from fridgesnap_ml.core.tasks.tally import Tally
from fridgesnap_ml.detection.boxes import area, intersection, iou
from fridgesnap_ml.detection.data import BoxSet
from fridgesnap_ml.detection.findings import Detection, Found
from fridgesnap_ml.detection.model import detection_of

_COCO_OVERLAPS = np.linspace(0.5, 0.95, 10)
_COCO_RECALLS = np.linspace(0, 1, 101)


class BoxTally(Tally):
    """F1 pooled over (photo, food) pairs, and the boxes' mean AP.

    `f1` and `box_ap50`, which is Pascal VOC's, count only the foods. `coco_ap` and `coco_ap50` also
    count the unsure boxes, under their likeliest names. A box that is a `crowd` or `difficult` need
    not be found.
    """

    score = "f1"

    def __init__(self, dataset: BoxSet, classes: Sequence[str]) -> None:
        super().__init__(dataset, classes)
        unknown = self._note_unknown_classes()
        self._boxes = {
            path: [box for box in own if box.label not in unknown]
            for path, own in dataset.with_classes(classes).boxes.items()
        }
        self._labels = {box.label for own in self._boxes.values() for box in own}
        self._truths: list[list[Shape]] = []
        self._foods: list[list[Found]] = []
        self._all_found: list[list[Found]] = []

    def _count(self, photo: Photo, answer: Detection | np.ndarray) -> str:
        """A classifier's answer is its `Detection`, and a detector's is its rows."""
        if isinstance(answer, np.ndarray):
            answer = detection_of(one_image(photo.path), answer, self.classes)
        sides = answer.size * 2
        own = self._boxes[photo.path]
        self._truths.append([replace(x, box=tuple(np.multiply(x.box, sides))) for x in own])
        found = [_as_labelled(each, self._labels) for each in (*answer.foods, *answer.unsure)]
        self._foods.append(found[: len(answer.foods)])
        self._all_found.append(found)
        return answer.caption

    @cached_property
    def _presence(self) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The classes, and by photo and class, whether it is shown and whether it was named."""
        truths, foods = self._truths, self._foods
        classes = sorted(
            {x.label for own in truths for x in own} | {x.label for own in foods for x in own}
        )

        def marked(labels: Iterable[set[str]]) -> np.ndarray:
            rows = [[name in own for name in classes] for own in labels]
            return np.array(rows, bool).reshape(len(truths), len(classes))

        shown = marked({box.label for box in own if not box.difficult} for own in truths)
        only_difficult = marked({box.label for box in own} for own in truths) & ~shown
        return classes, shown, marked({x.label for x in own} for own in foods) & ~only_difficult

    @cached_property
    def _rankings(self) -> list[tuple["Ranking", list["Ranking"]]]:
        """For each class, that of its foods at IoU 0.5, and that of all boxes at each of COCO's."""
        return [
            (
                rank(name, self._truths, self._foods, 0.5),
                [rank(name, self._truths, self._all_found, least) for least in _COCO_OVERLAPS],
            )
            for name in self._presence[0]
        ]

    def _box_scores(self, at: np.ndarray) -> pd.DataFrame:
        rows = []
        for of_foods, of_all in self._rankings:
            coco = [each.coco_average_precision(at) for each in of_all]
            rows.append((of_foods.average_precision(at), coco[0], np.mean(coco)))
        return pd.DataFrame(rows, columns=["box_ap50", "coco_ap50", "coco_ap"], dtype=float)

    def main_score(self, at: np.ndarray) -> float:
        _, shown, named = self._presence
        return presence_scores(shown[at], named[at])["f1"] if (shown | named)[at].any() else 1.0

    def scores(self, at: np.ndarray) -> Scores:
        _, shown, named = self._presence
        presence = presence_scores(shown[at], named[at]) | {"f1": self.main_score(at)}
        return presence | self._box_scores(at).mean().to_dict()

    def per_class(self) -> pd.DataFrame:
        classes, shown, named = self._presence
        rows = [
            {"class": name, "photos": shown[:, at].sum()}
            | presence_scores(shown[:, at], named[:, at])
            for at, name in enumerate(classes)
        ]
        table = pd.DataFrame(rows, columns=["class", "photos", "precision", "recall", "f1"])
        return table.join(self._box_scores(np.arange(len(shown))))


def _as_labelled(food: Found, labels: set[str]) -> Found:
    """Map a prediction to its parent class when the data set has only the parent."""
    if food.label in labels:
        return food
    name = vocabulary.find(food.label)
    kinds = [food.label, *(vocabulary.with_kinds(name) if name else [])]
    label = next((kind for kind in kinds if kind in labels), food.label)
    return replace(food, candidates=(replace(food.candidates[0], label=label),))


@dataclass(frozen=True)
class Ranking:
    """One class's detections, surest first: with the photo of each, and whether it is a hit."""

    found: list[Found]
    photos: np.ndarray
    hits: np.ndarray
    wanted: np.ndarray  # how many true boxes each photo has

    def average_precision(self, photos: np.ndarray) -> float:
        """Pascal VOC's, on some of the photos: the area under the interpolated precision."""
        wanted = self.wanted[photos].sum()
        return float(self._precision_at_hits(photos).sum() / wanted) if wanted else np.nan

    def coco_average_precision(self, photos: np.ndarray) -> float:
        """COCO's, which samples that same curve at 101 recalls."""
        if not (wanted := self.wanted[photos].sum()):
            return np.nan
        precision = self._precision_at_hits(photos)
        recall = np.arange(1, len(precision) + 1) / wanted
        return float(np.append(precision, 0)[np.searchsorted(recall, _COCO_RECALLS)].mean())

    def _precision_at_hits(self, photos: np.ndarray) -> np.ndarray:
        """At each hit, the best precision that any longer list has."""
        hits = self.hits[np.isin(self.photos, photos)]
        precision = hits.cumsum() / np.arange(1, len(hits) + 1)
        return np.maximum.accumulate(precision[::-1])[::-1][hits]


def rank(
    label: str, truths: Sequence[Sequence[Shape]], found: Sequence[Sequence[Found]], least: float
) -> Ranking:
    """A hit has an IoU of `least` with a true box, and each true box is hit only once.

    A detection of an ignored box is neither a hit nor a miss.
    """
    own = [[each for each in truth if each.label == label] for truth in truths]
    left = [[each.box for each in truth if not is_ignored(each)] for truth in own]
    wanted = np.array([len(boxes) for boxes in left])
    detections = [(at, x) for at, foods in enumerate(found) for x in foods if x.label == label]
    kept, photos, hits = [], [], []
    for at, each in sorted(detections, key=lambda entry: -entry[1].score):
        overlaps = iou(np.array(each.box), np.reshape(left[at], (-1, 4)))
        is_hit = overlaps.max(initial=0) >= least
        if is_hit:
            del left[at][overlaps.argmax()]
        if is_hit or not any(_lies_on(each.box, x, least) for x in own[at] if is_ignored(x)):
            kept.append(each)
            photos.append(at)
            hits.append(is_hit)
    return Ranking(kept, np.array(photos, int), np.array(hits, bool), wanted)


def is_ignored(true: Shape) -> bool:
    return true.crowd or true.difficult


def _lies_on(box: Sequence[float], ignored: Shape, least: float) -> bool:
    """Whether a detection matches an ignored box. As in COCO, any part of a crowd matches."""
    found, true = np.array(box), np.array(ignored.box)
    if ignored.crowd:
        return bool(intersection(found, true) >= least * area(found))
    return bool(iou(found, true) >= least)
