"""How well a classifier and the proposer together find the foods of photos with boxes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from data_tools.datasets.crops import readable_boxes
from data_tools.datasets.summary import announce
from data_tools.formats.drafts import draft_notes
from data_tools.formats.listing import Listing
from data_tools.images.inputs import one_image
from data_tools.support.console import progress
from fridgesnap_ml import vocabulary
from fridgesnap_ml.classification.serving.classifier import Classifier
from fridgesnap_ml.classification.serving.evaluation import (
    model_spelling,
    split_to_score,
)
from fridgesnap_ml.core.runs.intervals import with_intervals
from fridgesnap_ml.core.runs.report import Evaluation
from fridgesnap_ml.detection.boxes import area, intersection, iou
from fridgesnap_ml.detection.findings import Found
from fridgesnap_ml.detection.prediction import detect_one

_LEAST_OVERLAP = 0.5


@dataclass(frozen=True)
class TrueBox:
    """A labelled box. One that is a `crowd` or `difficult` need not be found."""

    label: str
    box: Sequence[float]
    crowd: bool = False
    difficult: bool = False

    @property
    def is_ignored(self) -> bool:
        return self.crowd or self.difficult


def evaluate_boxes(classifier: Classifier, listing: Listing) -> Evaluation:
    """Score `detect` on photos with boxes, leaving out the model's training photos."""
    listing = readable_boxes(listing)
    photos = listing.photos
    announce(listing, listing.classes, photos, listing.notes)
    split, title = split_to_score(listing)
    scored = [photo for photo in photos if photo.split == split]
    unseen = classifier.training_photos.unseen(
        scored, [photo for photo in photos if photo.split != split]
    )
    boxes = [listing.shapes[photo.name].boxes() for photo in unseen]
    labels = sorted({shape.label for own in boxes for shape, _ in own})
    spelling = {label: model_spelling(classifier.card, label) for label in labels}
    truths, found, classes = [], [], set(spelling.values())
    for photo, own in zip(progress(unseen, "Finding food"), boxes, strict=True):
        result = detect_one(classifier, one_image(photo.path))
        found.append([_as_labelled(food, classes) for food in result.foods])
        sides = result.size * 2
        truths.append(
            [
                TrueBox(spelling[s.label], np.multiply(box, sides).tolist(), s.crowd, s.difficult)
                for s, box in own
            ]
        )
    scores, table = score(truths, found)
    scores["learnt_photos_left_out"] = len(scored) - len(unseen)
    notes = classifier.training_photos.notes + draft_notes(unseen, listing.drafts)
    return Evaluation(title, scores, table, listing.left_out, notes)


def _as_labelled(food: Found, labels: set[str]) -> Found:
    """Map a prediction to its parent class when the data set has only the parent."""
    name = vocabulary.find(food.label)
    kinds = [food.label, *(vocabulary.with_kinds(name) if name else [])]
    return replace(food, label=next((kind for kind in kinds if kind in labels), food.label))


def score(
    truths: Sequence[Sequence[TrueBox]], found: Sequence[Sequence[Found]]
) -> tuple[dict[str, float], pd.DataFrame]:
    """F1 pooled over (photo, food) pairs and the boxes' mean AP at IoU 0.5, and both by class."""
    labels = {box.label for own in truths for box in own}
    classes = sorted(labels | {food.label for own in found for food in own})

    def by_class(labels: Iterable[set[str]]) -> np.ndarray:
        rows = [[name in own for name in classes] for own in labels]
        return np.array(rows, bool).reshape(len(truths), len(classes))

    shown = by_class({box.label for box in own if not box.difficult} for own in truths)
    only_difficult = by_class({box.label for box in own} for own in truths) & ~shown
    named = by_class({food.label for food in own} for own in found) & ~only_difficult
    rankings = [_rank(name, truths, found) for name in classes]

    def of_photos(photos: np.ndarray) -> dict[str, float]:
        mean_ap = pd.Series([each.average_precision(photos) for each in rankings], dtype=float)
        return _pair_scores(shown[photos], named[photos]) | {"box_ap50": float(mean_ap.mean())}

    table = pd.DataFrame(
        [
            {
                "class": name,
                "photos": shown[:, at].sum(),
                **_pair_scores(shown[:, at], named[:, at]),
            }
            | {"box_ap50": rankings[at].average_precision(np.arange(len(truths)))}
            for at, name in enumerate(classes)
        ],
        columns=["class", "photos", "precision", "recall", "f1", "box_ap50"],
    )
    return with_intervals(of_photos, len(truths)), table


def _pair_scores(shown: np.ndarray, named: np.ndarray) -> dict[str, float]:
    hits, wanted, given = int((shown & named).sum()), int(shown.sum()), int(named.sum())
    return {
        "precision": hits / max(given, 1),
        "recall": hits / max(wanted, 1),
        "f1": 2 * hits / max(wanted + given, 1),
    }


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
    label: str, truths: Sequence[Sequence[TrueBox]], found: Sequence[Sequence[Found]]
) -> _Ranking:
    """Each true box is hit only once. A detection of an ignored box is neither a hit nor a miss."""
    own = [[each for each in truth if each.label == label] for truth in truths]
    left = [[each.box for each in truth if not each.is_ignored] for truth in own]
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
        if is_hit or not any(_lies_on(box, each) for each in own[at] if each.is_ignored):
            photos.append(at)
            hits.append(is_hit)
    return _Ranking(np.array(photos, int), np.array(hits, bool), wanted)


def _lies_on(box: Sequence[float], ignored: TrueBox) -> bool:
    """Whether a detection matches an ignored box. As in COCO, any part of a crowd matches."""
    found, true = np.array(box), np.array(ignored.box)
    if ignored.crowd:
        return bool(intersection(found, true) >= _LEAST_OVERLAP * area(found))
    return bool(iou(found, true) >= _LEAST_OVERLAP)
