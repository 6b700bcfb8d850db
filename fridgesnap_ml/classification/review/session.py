"""A run's suspected label errors, and the reviewer's decisions about them."""

import threading
from dataclasses import dataclass

from data_tools.datasets.corrections import CORRECTIONS_FILE, Corrections, Decision
from data_tools.datasets.stored import read_split
from data_tools.formats.listing import Photo
from data_tools.support.errors import InputError
from fridgesnap_ml.core.runs.folder import APPLIED_CORRECTIONS, Run


@dataclass(frozen=True)
class ReviewItem:
    """A photo to judge, with the model's guess unless the review is blind."""

    photo: Photo
    predicted: str = ""
    probability: float = 0.0


class Review:
    """A review in progress. Every decision is on disk before its call returns.

    It offers the training and validation photos whose labels the model disagrees with. A `blind`
    review offers every test photo instead, in random order and without a guess, so that correcting
    them cannot favour the model. Corrections that the run was trained with cannot be undone here.
    """

    def __init__(self, run: Run, blind: bool = False) -> None:
        if not run.has("evidence.json"):
            raise InputError(f"{run.folder} is not a classifier's finished run")
        self.run, self.blind = run, blind
        self.path, self._lock = run.folder / CORRECTIONS_FILE, threading.Lock()
        self._applied = run.corrections(APPLIED_CORRECTIONS).decisions
        self._read()  # a damaged file is refused now, and not written over
        photos = read_split(run.folder / "split.csv")
        if blind:
            test = [photo for photo in photos if photo.split == "test"]
            # Sorting by digest shuffles the photos, in the same order on each visit.
            items = [ReviewItem(photo) for photo in sorted(test, key=lambda photo: photo.digest)]
        else:
            by_name = {photo.name: photo for photo in photos}
            rows = run.table("doubted_labels").itertuples() if run.has("doubted_labels.csv") else []
            items = [ReviewItem(by_name[row.path], row.predicted, row.probability) for row in rows]
        settled = {each.sha256 for each in self._applied if each.blind or not blind}
        self.items = [item for item in items if item.photo.digest not in settled]

    @property
    def decisions(self) -> list[Decision]:
        """Those made in this run's review, oldest first."""
        return [decision for decision in self._read() if decision not in self._applied]

    def decide(self, number: int, action: str, new_label: str = "") -> None:
        """Record a decision about one photo, in place of any earlier one. "undo" removes it."""
        photo = self.items[number].photo
        with self._lock:
            kept = [d for d in self.decisions if (d.sha256, d.label) != (photo.digest, photo.label)]
            if action != "undo":
                action = "keep" if new_label == photo.label else action
                new_label = self._known(new_label) if action == "relabel" else ""
                where = photo.name, photo.split, photo.digest
                blind = "yes" if self.blind else ""
                kept.append(Decision(action, photo.label, new_label, *where, blind))
            self._write(kept)

    def merge(self, label: str, into: str) -> None:
        """Make one class part of another, or, with an empty `into`, undo that."""
        with self._lock:
            kept = [d for d in self.decisions if (d.action, d.label) != ("merge", label)]
            if into:
                target = Corrections(tuple(kept)).merged(self._known(into))
                if target == self._known(label):
                    raise InputError("Those are already one class.")
                kept.append(Decision("merge", label, target))
            self._write(kept)

    def _known(self, label: str) -> str:
        if label not in self.run.data.classes:
            raise InputError(f"There is no class {label!r}.")
        return label

    def _read(self) -> tuple[Decision, ...]:
        return self.run.corrections(CORRECTIONS_FILE).decisions

    def _write(self, decisions: list[Decision]) -> None:
        Corrections((*self._applied, *decisions)).write(self.path)
