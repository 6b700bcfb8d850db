"""A reviewer's decisions about labels, kept in a CSV file so that no photo is ever moved."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, fields, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from data_tools.formats.listing import Photo
from data_tools.support.console import counted, listed
from data_tools.support.errors import InputError
from data_tools.support.files import read_text, unescape_cell, write_csv
from data_tools.support.names import class_key, class_name

CORRECTIONS_FILE = "corrections.csv"
_YES, _NO = {"yes", "y", "true", "1"}, {"no", "n", "false", "0", ""}


@dataclass(frozen=True)
class Decision:
    """One decision: keep, relabel or drop a photo, or merge the class `label` into `new_label`.

    A photo is identified by its digest and its label. `path` and `split` are only a record of where
    it was. `blind` is "yes" if the reviewer saw it in random order, without a model's guess.
    """

    action: str
    label: str
    new_label: str = ""
    path: str = ""
    split: str = ""
    sha256: str = ""
    blind: str = ""

    def __post_init__(self) -> None:
        if self.blind.lower() not in _YES | _NO:
            raise InputError(f"blind is yes or no, got {self.blind!r}")
        object.__setattr__(self, "blind", "yes" if self.blind.lower() in _YES else "")
        if self.action not in ("keep", "relabel", "drop", "merge"):
            raise InputError(f"the action {self.action!r} is not keep, relabel, drop or merge")
        if (self.action in ("relabel", "merge")) != bool(self.new_label):
            raise InputError("to relabel or merge needs a new_label, and no other action takes one")
        if not self.label or (self.action != "merge" and len(self.sha256) != 64):
            raise InputError("a decision needs the label, and a photo's whole sha256")


@dataclass(frozen=True)
class Corrections:
    """Decisions in the order in which they were made."""

    decisions: tuple[Decision, ...] = ()

    @classmethod
    def read(cls, path: str | Path) -> "Corrections":
        """Read a corrections file, or the one in a run folder."""
        path = Path(path, CORRECTIONS_FILE) if Path(path).is_dir() else Path(path)
        text, names = read_text(path).lstrip("\n"), [each.name for each in fields(Decision)]
        separator = max(",;\t", key=text.partition("\n")[0].count)
        rows = csv.DictReader(io.StringIO(text), delimiter=separator, restval="", strict=True)
        try:
            rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
            required = [name for name in names if name != "blind"]
            if not set(required) <= set(rows.fieldnames):
                raise InputError(f"the columns must be {', '.join(required)}")
            cells = ([unescape_cell(row.get(name, "").strip()) for name in names] for row in rows)
            return cls(tuple(Decision(*row) for row in cells if any(row)))
        except (InputError, csv.Error) as error:
            raise InputError(f"{path}, line {rows.line_num}: {error}") from error

    def write(self, path: Path) -> None:
        columns = [each.name for each in fields(Decision)]
        write_csv(path, pd.DataFrame(map(astuple, self.decisions), columns=columns))

    def spelt_like(self, labels: Iterable[str]) -> "Corrections":
        """Respell the class names as a data set does, so that `Milk` matches its `milk`."""
        spellings = {class_key(label): label for label in labels}

        def spelt(label: str) -> str:
            return label and spellings.setdefault(class_key(class_name(label)), label)

        return Corrections(
            tuple(
                replace(each, label=spelt(each.label), new_label=spelt(each.new_label))
                for each in self.decisions
            )
        )

    def merged(self, label: str) -> str:
        """Follow the merges from a class to the one that it is now part of."""
        passed = set()
        while (key := class_key(label)) in self._merged_into and key not in passed:
            passed.add(key)
            label = self._merged_into[key]
        return label

    def label_of(self, photo: Photo, blind_only: bool = False) -> str:
        """A photo's class after the decisions, which is empty if it is dropped."""
        label, judged_path = self.merged(photo.label), None
        for decision in self._by_photo.get(photo.digest, []):
            # An identical file in another class has decisions of its own, which are not this one's.
            if judged_path not in (None, decision.path) or (blind_only and not decision.blind):
                continue
            # It may have been judged under the label that an earlier merge gave it.
            if self.merged(decision.label) == label:
                label, judged_path = self.merged(decision.new_label), decision.path
        return label

    @cached_property
    def _merged_into(self) -> dict[str, str]:
        return {class_key(each.label): each.new_label for each in reversed(self._merges)}

    def with_merges(self, photos: Sequence[Photo]) -> list[Photo]:
        """Apply the merges, and no decision about a single photo."""
        return _with_labels(photos, (self.merged(photo.label) for photo in photos))

    def applied_to(self, photos: Sequence[Photo]) -> list[Photo]:
        """Apply every decision: drop photos, and relabel the rest."""
        return _with_labels(photos, map(self.label_of, photos))

    def applied_fairly(self, photos: Sequence[Photo]) -> list[Photo]:
        """Apply the decisions to split photos. Test photos take only blind decisions.

        Correcting the test photos that a model got wrong, and no others, could only raise its
        score.
        """
        trained = {self.label_of(photo) for photo in photos if photo.split != "test"}

        def fair_label(photo: Photo) -> str:
            label = self.label_of(photo, blind_only=photo.split == "test")
            return label if label in trained else self.label_of(photo)

        return _with_labels(photos, map(fair_label, photos))

    def withheld(self, photos: Sequence[Photo]) -> dict[str, str]:
        """Map each test photo's name to the label that a skipped, non-blind decision gives it."""
        labels = {photo.name: self.label_of(photo) for photo in photos if photo.split == "test"}
        return {p.name: labels[p.name] for p in photos if labels.get(p.name, p.label) != p.label}

    def notes(self, before: Sequence[Photo], after: Sequence[Photo]) -> list[str]:
        """Describe what changed from `before` to `after`, and which decisions had no effect."""
        now = {photo.name: photo.label for photo in after}
        dropped = sum(photo.name not in now for photo in before)
        relabelled = sum(now[p.name] != self.merged(p.label) for p in before if p.name in now)
        classes = {photo.label for photo in before}
        merged = sum(self.merged(label) != label for label in classes)
        notes = [
            f"Corrections: {counted(relabelled, 'photo')} relabelled, {dropped} dropped, and "
            f"{counted(merged, 'class', 'classes')} merged."
        ]
        if withheld := len(self.withheld(after)):
            notes.append(
                f"Not applied: {counted(withheld, 'correction')} of test photos that a model's "
                "guess may have prompted, since that would flatter the score."
            )
        if unmatched := self._unmatched(before):
            notes.append(
                f"No photo or class in this data matches {counted(len(unmatched), 'correction')}: "
                f"{listed(unmatched)}."
            )
        return notes

    def _unmatched(self, photos: Sequence[Photo]) -> list[str]:
        labels = defaultdict(set)
        for photo in photos:
            labels[photo.digest].add(self.merged(photo.label))
        classes, unmatched = {photo.label for photo in photos}, []
        for each in self.decisions:
            if each.action == "merge":
                if each.label not in classes:
                    unmatched.append(f"the merge of {each.label}")
                classes.add(each.new_label)
            elif each.action != "keep":
                if self.merged(each.label) in labels[each.sha256]:
                    labels[each.sha256].add(self.merged(each.new_label))
                else:
                    unmatched.append(each.path or each.sha256[:12])
        return unmatched

    @cached_property
    def _merges(self) -> list[Decision]:
        return [decision for decision in self.decisions if decision.action == "merge"]

    @cached_property
    def _by_photo(self) -> dict[str, list[Decision]]:
        found = defaultdict(list)
        for decision in self.decisions:
            if decision.action in ("relabel", "drop"):
                found[decision.sha256].append(decision)
        return found


def _with_labels(photos: Sequence[Photo], labels: Iterable[str]) -> list[Photo]:
    return [replace(p, label=label) for p, label in zip(photos, labels, strict=True) if label]
