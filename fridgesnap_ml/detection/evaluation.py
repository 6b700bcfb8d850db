"""How well a classifier and the proposer together find the foods of photos with boxes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd

from data_tools.datasets.crops import readable_boxes
from data_tools.datasets.photo_set import PhotoSet
from data_tools.datasets.summary import announce
from data_tools.formats.listing import Listing, Photo
from data_tools.formats.shapes import Shape
from fridgesnap_ml import vocabulary
from fridgesnap_ml.classification.serving.evaluation import (
    model_spelling,
    with_test_split,
)
from fridgesnap_ml.core.numerics import presence_scores
from fridgesnap_ml.core.runs.intervals import Scores
from fridgesnap_ml.core.serving.card import Card
from fridgesnap_ml.core.tasks.tally import Tally
from fridgesnap_ml.detection.boxes import area, intersection, iou
from fridgesnap_ml.detection.findings import Found
from fridgesnap_ml.detection.prediction import Detection

_LEAST_OVERLAP = 0.5


@dataclass(frozen=True)
class BoxSet(PhotoSet):
    """Photos with boxes, which are in shares of the upright photo."""

    boxes: Mapping[str, list[Shape]] = field(default_factory=dict)  # by the photo's name


def box_test_set(listing: Listing, card: Card, limit: int | None, seed: int) -> BoxSet:
    """The readable photos, with the boxes of test under the model's spelling of their labels."""
    listing = readable_boxes(listing)
    announce(listing, listing.classes, listing.photos, listing.notes)
    listing = with_test_split(listing, limit, seed)
    spelt = cache(partial(model_spelling, card))
    boxes = {
        photo.name: [
            replace(shape, label=spelt(shape.label), box=box)
            for shape, box in listing.shapes[photo.name].boxes()
        ]
        for photo in listing.photos
        if photo.split == "test"
    }
    return BoxSet(
        listing.title,
        listing.root,
        listing.photos,
        listing.left_out,
        listing.generated,
        drafts=listing.drafts,
        boxes=boxes,
    )


class BoxTally(Tally):
    """F1 pooled over (photo, food) pairs and the boxes' mean AP at IoU 0.5, and both by class.

    A box that is a `crowd` or `difficult` need not be found.
    """

    score = "f1"

    def __init__(self, dataset: BoxSet, classes: Sequence[str]) -> None:
        super().__init__(dataset, classes)
        self._boxes = dataset.boxes
        self._labels = {box.label for own in dataset.boxes.values() for box in own}
        self._truths: list[list[Shape]] = []
        self._found: list[list[Found]] = []

    def _count(self, photo: Photo, answer: Detection) -> str:
        sides = answer.size * 2
        own = self._boxes[photo.name]
        self._truths.append([replace(x, box=tuple(np.multiply(x.box, sides))) for x in own])
        self._found.append([_as_labelled(food, self._labels) for food in answer.foods])
        return answer.caption

    @cached_property
    def _by_class(self) -> tuple[list[str], np.ndarray, np.ndarray, list["_Ranking"]]:
        """The classes, the photos that show each and that it was named in, and its detections."""
        truths, found = self._truths, self._found
        classes = sorted(
            {box.label for own in truths for box in own} | {x.label for own in found for x in own}
        )

        def marked(labels: Iterable[set[str]]) -> np.ndarray:
            rows = [[name in own for name in classes] for own in labels]
            return np.array(rows, bool).reshape(len(truths), len(classes))

        shown = marked({box.label for box in own if not box.difficult} for own in truths)
        only_difficult = marked({box.label for box in own} for own in truths) & ~shown
        named = marked({food.label for food in own} for own in found) & ~only_difficult
        return classes, shown, named, [_rank(name, truths, found) for name in classes]

    def scores(self, at: np.ndarray) -> Scores:
        _, shown, named, rankings = self._by_class
        mean_ap = pd.Series([each.average_precision(at) for each in rankings], dtype=float).mean()
        return presence_scores(shown[at], named[at]) | {"box_ap50": float(mean_ap)}

    def per_class(self) -> pd.DataFrame:
        classes, shown, named, rankings = self._by_class
        rows = [
            {"class": name, "photos": shown[:, at].sum()}
            | presence_scores(shown[:, at], named[:, at])
            | {"box_ap50": rankings[at].average_precision(np.arange(len(shown)))}
            for at, name in enumerate(classes)
        ]
        columns = ["class", "photos", "precision", "recall", "f1", "box_ap50"]
        return pd.DataFrame(rows, columns=columns)


def _as_labelled(food: Found, labels: set[str]) -> Found:
    """Map a prediction to its parent class when the data set has only the parent."""
    name = vocabulary.find(food.label)
    kinds = [food.label, *(vocabulary.with_kinds(name) if name else [])]
    label = next((kind for kind in kinds if kind in labels), food.label)
    return replace(food, candidates=(replace(food.candidates[0], label=label),))


@dataclass(frozen=True)
class _Ranking:
    """One class's detections, surest first: the photo of each, and whether it hit a true box."""

    photos: np.ndarray
    hits: np.ndarray
    wanted: np.ndarray  # how many true boxes each photo has

    def average_precision(self, photos: np.ndarray) -> float:
        """Pascal VOC's, on some of the photos: the area under the interpolated precision."""
        if not (wanted := self.wanted[photos].sum()):
            return np.nan
        hits = self.hits[np.isin(self.photos, photos)]
        precision = hits.cumsum() / np.arange(1, len(hits) + 1)
        return float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / wanted)


def _rank(
    label: str, truths: Sequence[Sequence[Shape]], found: Sequence[Sequence[Found]]
) -> _Ranking:
    """Each true box is hit only once. A detection of an ignored box is neither a hit nor a miss."""
    own = [[each for each in truth if each.label == label] for truth in truths]
    left = [[each.box for each in truth if not _is_ignored(each)] for truth in own]
    wanted = np.array([len(boxes) for boxes in left])
    ranked = [
        (f.score, at, f.box) for at, foods in enumerate(found) for f in foods if f.label == label
    ]
    photos, hits = [], []
    for _, at, box in sorted(ranked, reverse=True):
        overlaps = iou(np.array(box), np.reshape(left[at], (-1, 4)))
        is_hit = overlaps.max(initial=0) >= _LEAST_OVERLAP
        if is_hit:
            del left[at][overlaps.argmax()]
        if is_hit or not any(_lies_on(box, each) for each in own[at] if _is_ignored(each)):
            photos.append(at)
            hits.append(is_hit)
    return _Ranking(np.array(photos, int), np.array(hits, bool), wanted)


def _is_ignored(true: Shape) -> bool:
    return true.crowd or true.difficult


def _lies_on(box: Sequence[float], ignored: Shape) -> bool:
    """Whether a detection matches an ignored box. As in COCO, any part of a crowd matches."""
    found, true = np.array(box), np.array(ignored.box)
    if ignored.crowd:
        return bool(intersection(found, true) >= _LEAST_OVERLAP * area(found))
    return bool(iou(found, true) >= _LEAST_OVERLAP)
