"""A run's suspected label errors, and the reviewer's decisions about them."""

import csv
import io
import threading
from collections import defaultdict
from pathlib import Path

from data_tools.datasets.corrections import CORRECTIONS_FILE, Corrections, Decision
from data_tools.datasets.stored import read_split
from data_tools.formats.listing import Photo
from data_tools.support.errors import InputError
from data_tools.support.files import fingerprint, read_text, unescape_cell
from data_tools.support.names import class_key
from fridgesnap_ml.classification.reports.suspects import (
    ReviewItem,
    suspected_label_errors,
    unsettled,
)
from fridgesnap_ml.core.runs.folder import APPLIED_CORRECTIONS, Run

_AUDITED = ("off-topic", "dark", "blurred", "flat", "tiny", "duplicate", "conflicting label")


class Review:
    """A review in progress. Every decision is on disk before its call returns.

    It offers the training and validation photos whose labels the model disagrees with. A `blind`
    review offers every test photo instead, in random order and without a guess, so that correcting
    them cannot favour the model. Corrections that the run was trained with cannot be undone here.
    `audit` is what that command wrote, whose flagged photos are then offered too.
    """

    def __init__(self, run: Run, blind: bool = False, audit: Path | None = None) -> None:
        if not run.has("evidence.json"):
            raise InputError(f"{run.folder} is not a classifier's finished run")
        self.run, self.blind = run, blind
        self.path, self._lock = run.folder / CORRECTIONS_FILE, threading.Lock()
        self._applied = run.corrections(APPLIED_CORRECTIONS).decisions
        self._read()  # a damaged file is refused now, and not written over
        self._earlier: list[list[Decision]] = []  # the decisions before each change, for undoing
        photos = read_split(run.folder / "split.csv")
        if blind and audit:
            raise InputError("a review of the test photos is blind, so it cannot show an audit")
        if blind:
            test = [photo for photo in photos if photo.split == "test"]
            # Sorting by digest shuffles the photos, in the same order on each visit.
            items = [ReviewItem(photo) for photo in sorted(test, key=lambda photo: photo.digest)]
        else:
            items = [*(_flagged(audit, photos) if audit else []), *suspected_label_errors(run)]
        self.items = unsettled(run, items, blind)
        self.token = fingerprint([str(run.folder.resolve()), run.data.identity, blind])

    @property
    def decisions(self) -> list[Decision]:
        """Those made in this run's review, oldest first."""
        return [decision for decision in self._read() if decision not in self._applied]

    def item(self, key: str) -> ReviewItem:
        if not (found := next((item for item in self.items if item.key == key), None)):
            raise InputError("That photo is not in this review. Reload the page.")
        return found

    def decide(self, key: str, action: str, new_label: str = "") -> None:
        """Record a decision about one photo, in place of any earlier one. "clear" removes it."""
        photo = self.item(key).photo
        with self._lock:
            kept = [d for d in self.decisions if (d.sha256, d.label) != (photo.digest, photo.label)]
            if action != "clear":
                new_label = self._known(new_label) if action == "relabel" else ""
                if new_label == photo.label:
                    action, new_label = "keep", ""
                where = photo.name, photo.split, photo.digest
                blind = "yes" if self.blind else ""
                kept.append(Decision(action, photo.label, new_label, *where, blind))
            self._change_to(kept)

    def merge(self, label: str, into: str) -> None:
        """Make one class part of another, or, with an empty `into`, undo that."""
        with self._lock:
            kept = [d for d in self.decisions if (d.action, d.label) != ("merge", label)]
            if into:
                label, into = self._known(label), self._known(into)
                merged = Corrections((*self._applied, *kept)).merged
                if merged(into) == merged(label):
                    raise InputError("Those are already one class.")
                kept.append(Decision("merge", label, into))
            self._change_to(kept)

    def undo(self) -> None:
        """Take back the last change. After a restart, that is the newest decision on this page."""
        with self._lock:
            if self._earlier:
                self._write(self._earlier[-1])
                self._earlier.pop()
            elif self.shown:
                self._write([each for each in self.decisions if each != self.shown[-1]])

    @property
    def shown(self) -> list[Decision]:
        """The merges, and the decisions of this kind of review."""
        return [d for d in self.decisions if d.action == "merge" or bool(d.blind) == self.blind]

    def _change_to(self, decisions: list[Decision]) -> None:
        if set(before := self.decisions) != set(decisions):
            self._write(decisions)
            self._earlier.append(before)

    def _known(self, label: str) -> str:
        classes = {class_key(name): name for name in self.run.data.classes}
        if class_key(label) not in classes:
            raise InputError(f"There is no class {label!r}.")
        return classes[class_key(label)]

    def _read(self) -> tuple[Decision, ...]:
        return self.run.corrections(CORRECTIONS_FILE).decisions

    def _write(self, decisions: list[Decision]) -> None:
        Corrections((*self._applied, *decisions)).write(self.path)


def _flagged(audit: Path, photos: list[Photo]) -> list[ReviewItem]:
    """The training and validation photos in an audit's `problems.csv`, each with its problems."""
    path = audit / "problems.csv" if audit.is_dir() else audit
    rows = list(csv.DictReader(io.StringIO(read_text(path))))
    if rows and not {"problem", "name", "detail"} <= rows[0].keys():
        raise InputError(f"{path} is not the problems.csv that audit writes")
    notes: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        # Dropping an identical file would drop its original too, since a decision goes by content.
        if row["problem"] in _AUDITED and not row["detail"].startswith("identical file"):
            notes[unescape_cell(row["name"])].append(f"{row['problem']}: {row['detail']}")
    by_name = {photo.name: photo for photo in photos if photo.split != "test"}
    return [ReviewItem(by_name[n], note="; ".join(own)) for n, own in notes.items() if n in by_name]
