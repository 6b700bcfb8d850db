"""mAP and F1 of a multi-label model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from data_tools.datasets.photo_set import PhotoSet
from data_tools.formats.listing import Photo
from data_tools.support.names import class_key
from fridgesnap_ml.core.numerics import multilabel_scores, presence_scores
from fridgesnap_ml.core.runs.intervals import Scores
from fridgesnap_ml.core.tasks.tally import Tally


class LabelSetTally(Tally):
    """`map` and `macro_f1` are means over the classes that the photos show. `f1` is pooled."""

    score = "f1"

    def __init__(self, dataset: PhotoSet, classes: Sequence[str]) -> None:
        super().__init__(dataset, classes)
        self._keys = list(map(class_key, classes))
        self._note_unknown_classes()
        self._rows: list[np.ndarray] = []

    def _count(self, photo: Photo, answer: np.ndarray) -> str:
        true = np.isin(self._keys, [class_key(name) for name in self.dataset.shown(photo)])
        self._rows.append(np.vstack([true, answer]))
        return "; ".join(self.classes[at] for at in np.flatnonzero(answer[1]))

    def _of(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By photo and class: the truth, the probabilities and the answers."""
        true, probabilities, said = np.stack([self._rows[each] for each in at], axis=1)
        return true > 0, probabilities, said > 0

    def main_score(self, at: np.ndarray) -> float:
        true, _, said = self._of(at)
        return presence_scores(true, said)["f1"] if (true | said).any() else 1.0

    def scores(self, at: np.ndarray) -> Scores:
        true, _, said = self._of(at)
        shown = self._by_class(at).query("photos > 0")
        scores = {"map": shown.ap.mean(), "f1": self.main_score(at), "macro_f1": shown.f1.mean()}
        return {name: float(x) for name, x in scores.items()} | multilabel_scores(true, said)

    def summary(self) -> Scores:
        true, probabilities, _ = self._of(np.arange(len(self.photos)))
        likelihood = np.where(true, probabilities, 1 - probabilities).clip(1e-7)
        return super().summary() | {"loss": float(-np.log(likelihood).mean())}

    def per_class(self) -> pd.DataFrame:
        return self._by_class(np.arange(len(self.photos)))

    def _by_class(self, at: np.ndarray) -> pd.DataFrame:
        rows = []
        for name, true, chances, said in zip(
            self.classes, *(x.T for x in self._of(at)), strict=True
        ):
            rows.append({"class": name, "photos": int(true.sum())})
            if (true | said).any():
                rows[-1] |= presence_scores(true, said)
            if true.any() and not true.all():  # with nothing to rank below, any order would score 1
                rows[-1]["ap"] = average_precision_score(true, chances)
        return pd.DataFrame(rows, columns=["class", "photos", "precision", "recall", "f1", "ap"])
