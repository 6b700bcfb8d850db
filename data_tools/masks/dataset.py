"""From a segmentation source to checked, split pairs, which are read one at a time."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from data_tools.datasets import splits
from data_tools.datasets.listing import SPLITS, Listing, Photo
from data_tools.datasets.manifest import announce_left_out, read_listing, split_table
from data_tools.duplicates.groups import related_sets
from data_tools.images.decode import read_square
from data_tools.images.index import file_digest, open_index
from data_tools.masks.decode import IGNORE, orientation_for, read_labels, resize_labels
from data_tools.masks.layout import find_layout
from data_tools.support.console import progress
from data_tools.support.errors import InputError
from data_tools.support.files import fingerprint

# Masks are costly to draw, so less of train is held out than for classification.
_VALIDATION_SHARE = 0.1


@dataclass(frozen=True)
class Pair:
    """A photo and its checked mask. `present` holds the classes that the mask shows."""

    photo: Photo
    mask: Path
    mask_digest: str
    orientation: int
    present: tuple[int, ...]
    binary: bool = False

    def labels(self) -> np.ndarray:
        """Class indices at the upright photo's size."""
        values = read_labels(self.mask, self.orientation)
        return np.minimum(values, 1) if self.binary else values

    def at_size(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        return read_square(self.photo.path, size), resize_labels(self.labels(), size)


@dataclass(frozen=True)
class MaskSet:
    title: str
    root: Path
    classes: list[str]
    pairs: list[Pair]
    left_out: dict[str, str]
    generated: bool

    @property
    def identity(self) -> str:
        return fingerprint([(p.photo.digest, p.mask_digest, p.photo.split) for p in self.pairs])

    def part(self, split: str) -> list[Pair]:
        return [pair for pair in self.pairs if pair.photo.split == split]

    def table(self) -> pd.DataFrame:
        return split_table([pair.photo for pair in self.pairs]).drop(columns="label")


def load_masks(
    data: str | Path, limit: int | None = None, seed: int = 0, *, test_only: bool = False
) -> MaskSet:
    """Read, check and split a data set. Any fault in it is raised here, before training.

    >>> pixels, labels = load_masks("sample").part("train")[0].at_size(128)
    """
    layout = find_layout(data)
    photos, given = layout.photos, {photo.split for photo in layout.photos}
    if "" in given and len(given) > 1:
        loose = next(photo.name for photo in photos if not photo.split)
        raise InputError(f"{loose} is in no split folder, and other photos are")
    if limit:
        photos = splits.limit_per_class(photos, limit, seed)
    is_split = test_only and "test" in given
    if is_split:
        photos = [photo for photo in photos if photo.split == "test"]
    readable, _ = read_listing(Listing(layout.title, layout.root, photos))
    announce_left_out(readable.left_out)
    photos = readable.photos
    if not is_split:
        groups = related_sets([photo.digest for photo in photos])
        photos = [replace(photo, group=group) for photo, group in zip(photos, groups, strict=True)]
        photos = splits.complete_splits(photos, seed, _VALIDATION_SHARE)
    for split in ["test"] if test_only else SPLITS:
        if not any(photo.split == split for photo in photos):
            raise InputError(
                f"{data} has too few different, readable photos to fill its {split} split"
            )
    pairs = _check_labels(_inspect(photos, layout.masks), layout.classes)
    return MaskSet(
        layout.title, layout.root, layout.classes, pairs, readable.left_out, layout.generated
    )


def _inspect(photos: list[Photo], masks: dict[Path, Path]) -> list[Pair]:
    with open_index() as index:

        def inspect(photo: Photo) -> Pair:
            mask = masks[photo.path]

            def read() -> bytes:
                labels = read_labels(mask)
                values = np.flatnonzero(np.bincount(labels.ravel())).tolist()
                return json.dumps([orientation_for(photo.path, mask, labels), values]).encode()

            digest = file_digest(mask)
            orientation, values = json.loads(index.remember("mask", photo.digest + digest, read))
            return Pair(photo, mask, digest, orientation, tuple(values))

        return [inspect(photo) for photo in progress(photos, "Checking masks")]


def _check_labels(pairs: list[Pair], classes: list[str]) -> list[Pair]:
    if {value for pair in pairs for value in pair.present} == {0, IGNORE}:
        if len(classes) != 2:
            raise InputError(
                f"the masks hold only 0 and 255, so list 2 classes, not {len(classes)}"
            )
        return [replace(p, binary=True, present=tuple(min(v, 1) for v in p.present)) for p in pairs]
    for pair in pairs:
        if outside := [value for value in pair.present if len(classes) <= value < IGNORE]:
            raise InputError(
                f"{pair.mask}: the label {outside[0]} is outside the class list, which runs from 0 "
                f"to {len(classes) - 1}"
            )
    return [replace(p, present=tuple(v for v in p.present if v != IGNORE)) for p in pairs]
