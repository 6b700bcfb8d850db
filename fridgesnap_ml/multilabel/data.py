"""Photos with any number of labels, from lists, class folders, boxes or masks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Self

import numpy as np

from data_tools.datasets import splits
from data_tools.datasets.folds import Fold
from data_tools.datasets.inspection import inspect_listing
from data_tools.datasets.mask_set import with_checked_masks
from data_tools.datasets.photo_set import PhotoSet, require_filled, split_scenes
from data_tools.datasets.several_labels import labels_by_photo
from data_tools.datasets.summary import announce
from data_tools.formats.listing import Listing, Photo
from data_tools.formats.shapes import is_food
from data_tools.support.console import counted, listed
from data_tools.support.errors import InputError
from data_tools.support.names import class_key, class_name, named_first
from fridgesnap_ml.classification.serving.evaluation import spelling_if_known, with_test_split
from fridgesnap_ml.core.serving.card import Card

_SEPARATOR = "; "  # between the labels in a photo's `label`, and so in a run's split.csv
_VALIDATION_SHARE = 0.2


@dataclass(frozen=True)
class LabelSets(PhotoSet):
    def shown(self, photo: Photo) -> list[str]:
        return _names(photo)

    def target(self, at: int, size: int = 0) -> np.ndarray:
        return np.isin(self.classes, _names(self.photos[at]))

    def with_classes(self, classes: Sequence[str]) -> Self:
        spelling = {class_key(name): name for name in classes}
        photos = [
            _labelled(photo, [spelling.get(class_key(name), name) for name in _names(photo)])
            for photo in self.photos
        ]
        return replace(self, photos=photos, listed=tuple(classes))


def _names(photo: Photo) -> list[str]:
    return photo.label.split(_SEPARATOR) if photo.label else []


def _labelled(photo: Photo, names: Sequence[str]) -> Photo:
    return replace(photo, label=_SEPARATOR.join(sorted({x.replace(";", ",") for x in names})))


def as_label_sets(listing: Listing, limit: int | None, seed: int) -> Listing:
    """The readable photos, each once, with all its labels in one spelling."""
    photos = list({photo.name: replace(photo, label="") for photo in listing.photos}.values())
    chosen = replace(
        listing, photos=splits.limit_per_class(photos, limit, seed) if limit else photos
    )
    if listing.class_list:
        chosen, classes, pairs = with_checked_masks(chosen)
        labels = {x.photo.name: [classes[at] for at in x.present if at] for x in pairs.values()}
    else:
        chosen = inspect_listing(chosen)[0]
        labels = {
            name: [shape.label for shape in each.shapes if is_food(shape.label)]
            for name, each in listing.shapes.items()
        } or labels_by_photo(listing, expected=True)
    usual: dict[str, str] = {}
    for name, _ in Counter(name for own in labels.values() for name in own).most_common():
        usual.setdefault(class_key(name), class_name(name))
    photos = [_labelled(p, [usual[class_key(x)] for x in labels[p.name]]) for p in chosen.photos]
    if bare := sum(not photo.label for photo in photos):
        chosen = chosen.noting(f"No label, so counted as showing none: {counted(bare, 'photo')}.")
    return replace(chosen, photos=photos)


def load_label_sets(
    listing: Listing,
    named: Sequence[str],
    limit: int | None,
    seed: int,
    run_folder: Path | None,
    fold: Fold | None,
) -> LabelSets:
    """Check and split a data set. `named` are classes that come first, and need no photos."""
    listing = as_label_sets(listing, limit, seed)
    shown = {name for photo in listing.photos for name in _names(photo)}
    classes = named_first(named, sorted(shown))
    if len(classes) < 2 or not shown:
        raise InputError(
            f"{listing.title} has {counted(len(shown), 'class', 'classes')} on readable photos; at "
            "least 2 are needed"
        )
    listing, photos = split_scenes(listing, _names, seed, run_folder, fold, _VALIDATION_SHARE)
    require_filled(listing, photos, ["train"])
    learnt = {name for photo in photos if photo.split != "test" for name in _names(photo)}
    notes = []
    if bare := [name for name in classes if name not in learnt]:
        notes.append(f"With no photos to learn from: {listed(bare)}.")
    return LabelSets.announced(listing, photos, classes, notes, seed)


def label_sets_of(data: PhotoSet) -> LabelSets:
    """Another task's data, with the classes that each photo shows as its labels."""
    photos = [_labelled(photo, data.shown(photo)) for photo in data.photos]
    return LabelSets(data.title, data.root, photos, {}, data.generated, listed=(*data.classes[1:],))


def label_sets_to_score(listing: Listing, card: Card, limit: int | None, seed: int) -> LabelSets:
    """The readable photos, under the model's spelling of the labels that it has."""
    spelt = cache(partial(spelling_if_known, card))
    listing = as_label_sets(listing, limit, seed)
    classes = sorted({name for photo in listing.photos for name in _names(photo)})
    announce(listing, classes, listing.photos, listing.notes)
    listing = with_test_split(listing, None, seed)
    require_filled(listing, listing.photos, ["test"])
    photos = [_labelled(photo, list(map(spelt, _names(photo)))) for photo in listing.photos]
    found = listing.title, listing.root, photos, listing.left_out, listing.generated
    return LabelSets(*found, drafts=listing.drafts)
