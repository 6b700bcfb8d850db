"""From a source to checked photos, each with a label, a duplicate group and a split."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from data_tools.datasets import splits
from data_tools.datasets.corrections import Corrections
from data_tools.datasets.crops import with_one_label_each
from data_tools.datasets.folds import Fold
from data_tools.datasets.grouping import group_photos
from data_tools.datasets.inspection import inspect_listing
from data_tools.datasets.photo_set import PhotoSet, in_fold
from data_tools.datasets.sources import Data, read_source
from data_tools.datasets.stored import with_stored_split
from data_tools.datasets.summary import announce_left_out
from data_tools.formats.listing import Listing, Photo
from data_tools.support.console import counted, listed, say
from data_tools.support.errors import InputError
from data_tools.support.files import fingerprint
from data_tools.support.names import class_key

_NUMBER = re.compile(r"\d+(\.0*)?")
_NAMES_ONLY = "This model has seen no photos, so it has no score. `evaluate` gives it one."
_NO_TEST = (
    "There are too few different photos for a test split, so all are trained on and there is no "
    "score. Add photos, or use `evaluate` on others."
)


@dataclass(frozen=True)
class Manifest(PhotoSet):
    """Photos with one label each."""

    withheld: dict[str, str] = field(default_factory=dict)  # see `Corrections.withheld`

    @cached_property
    def classes(self) -> list[str]:
        return list(dict.fromkeys([*self.listed, *sorted(_labels(self.photos))]))

    @cached_property
    def targets(self) -> np.ndarray:
        number = {label: index for index, label in enumerate(self.classes)}
        return np.array([number[photo.label] for photo in self.photos], int)

    @property
    def other_inputs(self) -> dict[str, str]:
        groups = [photo.given_group for photo in self.photos]
        return {
            "groups": fingerprint(groups),
            "corrections of test photos": fingerprint(self.withheld),
            "unlabelled photos": fingerprint([photo.digest for photo in self.unlabelled]),
        }

    def target(self, at: int, size: int) -> np.ndarray:
        return self.targets[at]


def load_manifest(
    data: Data | None,
    limit_per_class: int | None = None,
    seed: int = 0,
    run_folder: Path | None = None,
    *,
    corrections: Corrections | None = None,
    few_photos: bool = False,
    named: Sequence[str] | None = None,
    fold: Fold | None = None,
) -> Manifest:
    """Read, check and split a data set. Any fault in it is raised here, before training.

    Args:
        data: Anything that `read_source` takes.
        limit_per_class: Use at most this many photos of each class.
        seed: Decides the split, and which photos a limit keeps.
        run_folder: A run whose stored split is kept, if it is of these same photos.
        corrections: A reviewer's decisions. Test photos take only those that were made blind.
        few_photos: Let classes too small to split go to train, and hold nothing out of a tiny set.
        named: Classes that need no photos. If it is not None, neither does an empty class folder.
        fold: Make this fold the test split. A test split that the data gives is then not used.

    >>> load_manifest("photos").classes
    ['banana', 'cucumber', 'tomato']
    """
    if data is None:
        _require_two_classes("the list of classes", set(named or ()))
        say(f"Read {counted(len(named or ()), 'class name')} and no photos: {listed(named or ())}.")
        return Manifest(
            "class names", Path(), [], {}, False, (_NAMES_ONLY,), listed=tuple(named or ())
        )
    listing = _readable_photos(data, limit_per_class, seed, named)
    spellings = [*(named or ()), *listing.empty_classes, *_labels(listing.photos)]
    decisions = (corrections or Corrections()).spelt_like(spellings)
    named = None if named is None else list(dict.fromkeys(map(decisions.merged, named)))
    all_photos = listing.photos
    grouped, series_notes = group_photos(all_photos)
    if fold:
        listing = in_fold(replace(listing, photos=grouped), fold, seed, lambda photo: photo.label)
        grouped = listing.photos
    photos = with_stored_split(decisions.applied_to(grouped), run_folder)
    if photos is None:
        # Splitting comes first, so that no decision or merge can move a photo into or out of test.
        drawn = (splits.split_if_enough if few_photos else splits.complete_splits)(grouped, seed)
        if not few_photos:
            _check_splits(decisions.with_merges(grouped), decisions.with_merges(drawn))
        photos = decisions.applied_fairly(drawn)
    empty = tuple(name for name in listing.empty_classes if decisions.merged(name) == name)
    _check_classes(replace(listing, photos=photos, empty_classes=empty), named)

    classes = _class_order(photos, named or (), empty)
    notes = [*series_notes, *_coverage_notes(photos, classes)]
    if corrections:
        notes += decisions.notes(all_photos, photos)
    withheld = decisions.withheld(photos)
    return Manifest.announced(listing, photos, classes, notes, seed, withheld=withheld)


def _readable_photos(
    data: Data, limit_per_class: int | None, seed: int, named: Sequence[str] | None
) -> Listing:
    listing = with_one_label_each(read_source(data))
    if named is None:
        listing = _without_untrainable_crops(listing)
    _check_classes(listing, named)  # before the slow decoding of every photo
    if limit_per_class:
        photos = splits.limit_per_class(listing.photos, limit_per_class, seed)
        listing = replace(listing, photos=photos)
    listing = inspect_listing(listing)[0]
    try:
        _check_classes(listing, named)
    except InputError:
        announce_left_out(listing.left_out)  # unreadable files are the likely cause of the error
        raise
    return listing


def _without_untrainable_crops(listing: Listing) -> Listing:
    """Drop the crops of classes that have none in train.

    Boxes are split by whole photos, which can leave a rare class out of train.
    """
    trained = _labels(photo for photo in listing.photos if photo.split in ("", "train"))
    lost = [p for p in listing.photos if p.scene and p.label not in trained]
    if not (trained and lost):
        return listing
    kept = [p for p in listing.photos if p.label in trained]
    return replace(listing, photos=kept).noting(
        f"Left out {counted(len(lost), 'crop')} of classes that train lacks: "
        f"{listed(sorted(_labels(lost)))}."
    )


def _class_order(photos: list[Photo], named: Sequence[str], empty: Sequence[str]) -> list[str]:
    """List the named classes first, in their order and the photos' spelling, then the rest."""
    spellings = {class_key(label): label for label in _labels(photos)}
    first = [spellings.get(class_key(name), name) for name in named]
    taken = set(map(class_key, first))
    others = {name for name in (*empty, *_labels(photos)) if class_key(name) not in taken}
    return first + sorted(others)


def _coverage_notes(photos: list[Photo], classes: list[str]) -> list[str]:
    """Which classes have no photos, and which the score leaves out."""
    trained = _labels(photo for photo in photos if photo.split != "test")
    tested = _labels(photo for photo in photos if photo.split == "test")
    notes = []
    if names := sorted(set(classes) - trained):
        notes.append(f"Known by name alone, with no photos to learn from: {listed(names)}.")
    if not tested:
        notes.append(_NO_TEST)
    elif names := sorted(set(classes) - tested):
        notes.append(f"Not in the score, for want of test photos: {listed(names)}.")
    return notes


def _labels(photos: Iterable[Photo]) -> set[str]:
    return {photo.label for photo in photos}


def _require_two_classes(where: object, labels: set[str]) -> None:
    if len(labels) < 2:
        found = f"only one class, {min(labels)!r}" if labels else "no classes"
        raise InputError(f"{where} has {found}; at least 2 are needed")


def _check_classes(listing: Listing, named: Sequence[str] | None) -> None:
    if listing.empty_classes and named is None:
        raise InputError(
            f"the class {listing.empty_classes[0]!r} is empty (it has no readable photos); "
            "add photos or remove its folder"
        )
    labels = _labels(listing.photos)
    if not labels:
        raise InputError(f"{listing.root} has no class folders; put each class's photos in one")
    if named and labels.isdisjoint(named) and all(map(_NUMBER.fullmatch, labels)):
        raise InputError(
            f"{listing.title} is labelled with numbers ({listed(sorted(labels), 3)}), which could "
            "stand for any of the named classes; label the photos by name, or list the "
            f"classes as '{min(labels)}: {named[0]}'"
        )
    spellings = {
        class_key(name): name for name in (*labels, *listing.empty_classes, *(named or ()))
    }
    _require_two_classes(listing.root, set(spellings.values()))
    trained = _labels(photo for photo in listing.photos if photo.split in ("", "train"))
    if not trained:
        raise InputError(f"{listing.root} has a validation or test split, but no train split")
    named_keys = set(map(class_key, named or ()))
    for photo in listing.photos:
        # The class of a box is always a name that the annotations list.
        is_named = class_key(photo.label) in named_keys or bool(photo.scene and named is not None)
        if photo.label not in trained and not is_named:
            raise InputError(
                f"the class {photo.label!r} is in the {photo.split} split but not in train, "
                "so the model cannot learn it"
            )


def _check_splits(before: list[Photo], after: list[Photo]) -> None:
    made = {"train"} | ({"val", "test"} - {photo.split for photo in before})
    filled = Counter((photo.label, photo.split) for photo in after)
    for label in sorted(_labels(after)):
        if not all(filled[label, split] for split in made):
            distinct = {p.group for p in before if p.label == label and p.split in ("", "train")}
            raise InputError(
                f"the class {label!r} is too small to split: it has {len(distinct)} different "
                f"photos, and needs at least {len(made)} that are not copies, and not in one group"
            )
