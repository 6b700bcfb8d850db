"""One model's answers on some photos, kept as what their scores need."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from data_tools.datasets.photo_set import PhotoSet
from data_tools.datasets.splits import leaked
from data_tools.formats.listing import Photo
from data_tools.support.console import listed
from data_tools.support.errors import InputError
from data_tools.support.names import class_key
from fridgesnap_ml.core.runs.intervals import Scores, paired_gain, with_intervals


class Tally(ABC):
    """Photos are added one at a time, so that no more than one answer need be in memory.

    Args:
        dataset: It has the photos' targets.
        classes: The model's, in the order of its answers.

    Attributes:
        score: The name of the main score, by which two models are compared.
        class_score: The column of `per_class` that sums a class up.
        said: The model's answer for each photo, in words.
        notes: What a reader of the scores must know.
    """

    score: ClassVar[str]
    class_score: ClassVar[str] = "f1"

    def __init__(self, dataset: PhotoSet, classes: Sequence[str]) -> None:
        self.dataset, self.classes = dataset, list(classes)
        self.photos: list[Photo] = []
        self.said: list[str] = []
        self.notes: list[str] = []

    def _note_unknown_classes(self) -> list[str]:
        """The classes that the photos show and the model lacks, which are not scored."""
        keys, photos = set(map(class_key, self.classes)), self.dataset.only("test").photos
        shown = {name for photo in photos for name in self.dataset.shown(photo)}
        if unknown := sorted(name for name in shown if class_key(name) not in keys):
            if len(unknown) == len(shown):
                raise InputError(f"the model has none of the classes {listed(unknown)}")
            self.notes.append(f"Not scored, since the model lacks them: {listed(unknown)}.")
        return unknown

    def add(self, photo: Photo, answer: Any) -> None:
        self.said.append(self._count(photo, answer))
        self.photos.append(photo)

    @abstractmethod
    def _count(self, photo: Photo, answer: Any) -> str:
        """Keep what the scores need of one answer, and return it in words."""

    @abstractmethod
    def scores(self, at: np.ndarray) -> Scores:
        """The scores of the photos at these positions, each from 0 to 1."""

    @abstractmethod
    def per_class(self) -> pd.DataFrame:
        """A row for each class, whose name is in the column "class"."""

    def main_score(self, at: np.ndarray) -> float:
        return self.scores(at)[self.score]

    @property
    def overall(self) -> float:
        return self.main_score(np.arange(len(self.photos)))

    def main_score_by_class(self) -> pd.Series:
        return self.per_class().set_index("class")[self.class_score]

    def summary(self) -> Scores:
        """Every score with its interval. If some photos leak, the main one without those too."""
        result = with_intervals(self.scores, len(self.photos))
        is_leak = np.array(leaked(self.dataset.photos))[self.dataset.indices("test")]
        if is_leak.any():
            result["leaked_photos"] = int(is_leak.sum())
        if is_leak.any() and len(clean := np.flatnonzero(~is_leak)):
            name = f"{self.score}_without_leaks"
            result = (
                with_intervals(lambda at: {name: self.main_score(clean[at])}, len(clean)) | result
            )
        return result

    def gain_over(self, other: Self) -> tuple[float, float, float]:
        """How far the main score leads another's on the same photos, with its 95% interval."""
        return paired_gain(lambda at: self.main_score(at) - other.main_score(at), len(self.photos))

    def confusion(self) -> pd.DataFrame | None:
        """The confusion matrix, if the task has one."""
        return None
