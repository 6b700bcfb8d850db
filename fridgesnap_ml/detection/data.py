"""Photos with boxes, from any annotation format or from masks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy import ndimage

from data_tools.datasets import splits
from data_tools.datasets.crops import readable_boxes
from data_tools.datasets.folds import Fold
from data_tools.datasets.in_memory import is_written_from_memory
from data_tools.datasets.mask_set import Pair, with_checked_masks, with_usable_splits
from data_tools.datasets.photo_set import PhotoSet, require_filled, split_scenes
from data_tools.datasets.summary import announce
from data_tools.formats.listing import Listing, Photo
from data_tools.formats.shapes import Shape
from data_tools.support.console import listed
from data_tools.support.errors import InputError, option
from data_tools.support.files import fingerprint
from data_tools.support.names import class_key, named_first
from data_tools.support.parallel import thread_map
from fridgesnap_ml.classification.serving.evaluation import spelling_if_known, with_test_split
from fridgesnap_ml.core.serving.card import Card

BoxesByPhoto = Mapping[Path, list[Shape]]
_VALIDATION_SHARE = 0.12  # it only calibrates, which takes few photos
_FEWEST_TO_SPLIT = 25  # of fewer photos, all are learnt
_FEW_BOXES = 5  # of a class. On one fridge, a classifier and OWL-ViT lead with 2, and trail with 8
_LEAST_REGION = 0.001  # a smaller share of a mask is a speck, which need not be found


@dataclass(frozen=True)
class BoxSet(PhotoSet):
    """Photos with boxes, which are in shares of the upright photo."""

    boxes: BoxesByPhoto = field(default_factory=dict)

    @cached_property
    def identity(self) -> str:
        def facts(box: Shape) -> list:
            return [box.label, np.round(box.box, 5).tolist(), box.crowd, box.difficult]

        return fingerprint(
            [(p.digest, p.split, [*map(facts, self.boxes[p.path])]) for p in self.photos]
        )

    @property
    def other_inputs(self) -> dict[str, str]:
        digests = [photo.digest for photo in self.unlabelled]
        return {"unlabelled photos": fingerprint(digests)} if digests else {}

    def shown(self, photo: Photo) -> list[str]:
        return sorted({box.label for box in self.boxes[photo.path]})

    def with_classes(self, classes: Sequence[str]) -> Self:
        spelling = {class_key(name): name for name in classes}
        boxes = {
            path: [replace(x, label=spelling.get(class_key(x.label), x.label)) for x in own]
            for path, own in self.boxes.items()
        }
        return replace(self, boxes=boxes, listed=tuple(classes))

    def joined(self, other: Self) -> Self:
        boxes = {**other.with_classes(self.classes).boxes, **self.boxes}
        return replace(super().joined(other), boxes=boxes)

    def table(self) -> pd.DataFrame:
        return super().table().drop(columns="label")


def with_boxes(listing: Listing) -> tuple[Listing, BoxesByPhoto]:
    """The readable photos, and their boxes. In a mask, each connected region gets one."""
    if listing.class_list:
        listing, classes, pairs = with_checked_masks(listing)
        regions = thread_map(partial(_region_boxes, classes), pairs.values())
        return replace(listing, classes=classes[1:]), dict(zip(pairs, regions, strict=True))
    if not listing.shapes:
        raise InputError(f"{listing.title} has labels for whole photos, and a detector needs boxes")
    listing = readable_boxes(listing)
    return listing, {
        photo.path: [
            Shape(shape.label, box, crowd=shape.crowd, difficult=shape.difficult)
            for shape, box in listing.shapes[photo.name].boxes()
        ]
        for photo in listing.photos
    }


def _region_boxes(classes: list[str], pair: Pair) -> list[Shape]:
    labels, boxes = pair.labels(), []
    height, width = labels.shape
    for at in filter(None, pair.present):
        regions = ndimage.label(labels == at, np.ones((3, 3)))[0]
        areas = np.bincount(regions.ravel())[1:]
        for (rows, columns), area in zip(ndimage.find_objects(regions), areas, strict=True):
            box = (
                columns.start / width,
                rows.start / height,
                columns.stop / width,
                rows.stop / height,
            )
            boxes.append(
                Shape(classes[at], box, difficult=bool(area < _LEAST_REGION * labels.size))
            )
    return boxes


def load_boxes(
    listing: Listing,
    named: Sequence[str],
    limit: int | None,
    seed: int,
    run_folder: Path | None,
    fold: Fold | None,
) -> BoxSet:
    """Check and split a data set. `named` are classes that come first."""
    photos, notes = with_usable_splits(listing)
    photos = splits.limit_per_class(photos, limit, seed) if limit else photos
    listing, boxes = with_boxes(replace(listing, photos=photos).noting(*notes))
    classes = named_first(named, listing.classes)

    def shown(photo: Photo) -> list[str]:
        return [box.label for box in boxes[photo.path]]

    given = {photo.path: photo.split or "train" for photo in listing.photos}
    listing, photos = split_scenes(listing, shown, seed, run_folder, fold, _VALIDATION_SHARE)
    if len(photos) < _FEWEST_TO_SPLIT:
        photos = [
            p if fold and p.split == "test" else replace(p, split=given[p.path]) for p in photos
        ]
    require_filled(listing, photos, ["train"])
    learnt = [name for photo in photos if photo.split == "train" for name in shown(photo)]
    if not learnt:
        raise InputError(f"none of the training photos of {listing.title} has a box")
    unlearnt = sorted(set(classes).difference(learnt))
    notes = [f"With no box to learn from: {listed(unlearnt)}."] if unlearnt else []
    if not any(photo.split == "val" for photo in photos):
        notes.append("With too few photos to calibrate on, its probabilities may be too high.")
    if len(learnt) < _FEW_BOXES * len(classes):
        notes.append(
            f"With so few boxes, the recipe best with {option('classes')} usually finds more "
            "foods, since it starts from their names. It is slower, and only a computer runs it."
        )
    return BoxSet.announced(listing, photos, classes, notes, seed, boxes=boxes)


def boxes_to_score(listing: Listing, card: Card, limit: int | None, seed: int) -> BoxSet:
    """The readable photos, with the boxes of test under the model's spelling of their labels."""
    if listing.class_list and is_written_from_memory(listing.root):
        raise InputError("give the photos in memory with boxes, or their masks as files")
    listing, boxes = with_boxes(listing)
    announce(listing, listing.classes, listing.photos, listing.notes)
    listing = with_test_split(listing, limit, seed)
    spelt = cache(partial(spelling_if_known, card))
    boxes = {
        photo.path: [replace(box, label=spelt(box.label)) for box in boxes[photo.path]]
        for photo in listing.photos
        if photo.split == "test"
    }
    found = listing.title, listing.root, listing.photos, listing.left_out, listing.generated
    return BoxSet(*found, drafts=listing.drafts, boxes=boxes)
