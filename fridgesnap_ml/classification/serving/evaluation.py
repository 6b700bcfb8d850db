"""The labelled photos to score a classifier on, and its tally."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from data_tools.datasets import splits
from data_tools.datasets.crops import with_one_label_each
from data_tools.datasets.inspection import inspect_listing
from data_tools.datasets.manifest import Manifest
from data_tools.datasets.photo_set import PhotoSet
from data_tools.datasets.summary import announce
from data_tools.formats.listing import Listing, Photo
from data_tools.support.errors import InputError
from data_tools.support.names import class_key
from fridgesnap_ml import vocabulary
from fridgesnap_ml.classification import metrics
from fridgesnap_ml.classification.serving.classifier import is_known
from fridgesnap_ml.core.runs.intervals import Scores
from fridgesnap_ml.core.serving.card import Card
from fridgesnap_ml.core.tasks.tally import Tally


def model_spelling(card: Card, label: str) -> str:
    """The model's class for a label, which may differ in case or number, or be another name."""
    for key in (str, class_key, vocabulary.words_of, vocabulary.find):
        wanted = key(label)
        same = [name for name in card.classes if wanted and key(name) == wanted]
        if len(same) == 1:
            return same[0]
    return card.classes[card.class_index(label)]


def spelling_if_known(card: Card, label: str) -> str:
    """The same, or the label itself if the model has no such class."""
    with suppress(InputError):
        return model_spelling(card, label)
    return label


def with_test_split(listing: Listing, limit: int | None, seed: int) -> Listing:
    """Make test the split to score: the one given, else validation, else all the photos."""
    given = {photo.split for photo in listing.photos}
    split = next((name for name in ("test", "val", "train") if name in given), "")
    photos = splits.limit_per_class(listing.photos, limit, seed) if limit else listing.photos
    photos = [replace(p, split="test" if p.split == split else "train") for p in photos]
    title = f"{listing.title}, {f'{split} split' if split else 'all photos'}"
    return replace(listing, title=title, photos=photos)


def labelled_test_set(listing: Listing, card: Card, limit: int | None, seed: int) -> Manifest:
    """The readable photos, with those of test under the model's spelling of their labels."""
    listing = with_one_label_each(listing)
    scored = with_test_split(listing, limit, seed)
    labels = sorted({photo.label for photo in scored.photos if photo.split == "test"})
    if not labels:
        raise InputError(
            f"{listing.root} has no labelled photos; put each class's photos in a folder"
        )
    spelling = {label: model_spelling(card, label) for label in labels}
    found = inspect_listing(scored)[0]
    classes = sorted({photo.label for photo in listing.photos})
    announce(replace(listing, left_out=found.left_out), classes, listing.photos, listing.notes)
    if not any(photo.split == "test" for photo in found.photos):
        raise InputError(f"none of the photos in {listing.root} could be read")
    photos = [replace(p, label=spelling.get(p.label, p.label)) for p in found.photos]
    return Manifest(found.title, found.root, photos, found.left_out, found.generated)


class LabelTally(Tally):
    """Merged classes share a name, so an answer is right if it has the label's."""

    score = "accuracy"

    def __init__(self, dataset: PhotoSet, classes: Sequence[str]) -> None:
        super().__init__(dataset, classes)
        self._positions = {class_key(name): at for at, name in enumerate(classes)}
        self._answers: list[np.ndarray] = []
        self._is_right: list[bool] = []

    def _count(self, photo: Photo, answer: np.ndarray) -> str:
        said = self.classes[answer[:-1].argmax()]
        self._answers.append(answer)
        self._is_right.append(class_key(said) == class_key(photo.label))
        return said

    @property
    def _targets(self) -> np.ndarray:
        return np.array([self._positions[class_key(photo.label)] for photo in self.photos])

    def scores(self, at: np.ndarray) -> Scores:
        return {"accuracy": float(np.mean([self._is_right[each] for each in at]))}

    def summary(self) -> Scores:
        answers = np.array(self._answers)
        scores = metrics.summary(np.log(np.maximum(answers[:, :-1], 1e-38)), self._targets)
        known = float(is_known(answers).mean())
        return scores | metrics.share_with_interval("known", known, len(answers))

    def per_class(self) -> pd.DataFrame:
        predicted = np.array(self._answers)[:, :-1].argmax(axis=1)
        return metrics.per_class(self._targets, predicted, self.classes)

    def main_score_by_class(self) -> pd.Series:
        return pd.Series(self._is_right).groupby([photo.label for photo in self.photos]).mean()

    def gain_over(self, other: Self) -> tuple[float, float, float]:
        return metrics.paired_difference(np.array(self._is_right), np.array(other._is_right))
