"""From a segmentation source to checked, split pairs, which are read one at a time."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from PIL import Image

from data_tools.datasets import splits
from data_tools.datasets.folds import Fold
from data_tools.datasets.inspection import inspect_listing
from data_tools.datasets.mask_sources import MaskSource
from data_tools.datasets.photo_set import PhotoSet, require_filled, split_scenes
from data_tools.datasets.sources import Data, read_source
from data_tools.formats.class_list import UnknownLabelError
from data_tools.formats.listing import SPLITS, Listing, Photo
from data_tools.images.decode import open_image, read_square, upright_size
from data_tools.images.index import open_index, read_unchanged
from data_tools.images.masks import (
    IGNORE,
    grey_palette,
    orientation_for,
    read_labels,
    resize_labels,
    turned,
)
from data_tools.support.console import counted, progress
from data_tools.support.errors import InputError
from data_tools.support.files import file_digest, fingerprint
from data_tools.support.names import class_key

# Masks are costly to draw, so less of train is held out than for classification.
_VALIDATION_SHARE = 0.1
DRAFTS = "labelme"  # the folder that `predict --labelme` writes


@dataclass(frozen=True)
class Pair:
    """A photo and its checked mask. `present` holds the classes that the mask shows."""

    photo: Photo
    mask: Path
    mask_digest: str
    orientation: int
    present: tuple[int, ...]
    binary: bool = False
    by_index: bool = False
    # The photo's size, if the mask must be resized to it.
    fitted_size: tuple[int, int] | None = None
    renumbered: tuple[int, ...] = ()  # each label's index in another class list

    def labels(self) -> np.ndarray:
        """Class indices at the upright photo's size."""
        content = read_unchanged(self.mask, self.mask_digest)
        values = read_labels(content, self.orientation, self.by_index, str(self.mask))
        if self.fitted_size:
            fitted = Image.fromarray(values).resize(self.fitted_size, Image.Resampling.NEAREST)
            values = np.asarray(fitted)
        values = np.minimum(values, 1) if self.binary else values
        return np.array(self.renumbered, np.uint8)[values] if self.renumbered else values

    def foods(self, classes: int) -> np.ndarray:
        """Whether the mask shows each class after background: a multi-label model's target."""
        return np.isin(np.arange(1, classes), self.present)

    def pixels(self, size: int) -> np.ndarray:
        return read_square(read_unchanged(self.photo.path, self.photo.digest), size)


@dataclass(frozen=True)
class MaskSet(PhotoSet):
    """Photos with masks, whose first class is the background."""

    masks: Mapping[Path, Pair] = field(default_factory=dict)  # by the photo's path

    @cached_property
    def pairs(self) -> list[Pair]:
        return [replace(self.masks[photo.path], photo=photo) for photo in self.photos]

    @cached_property
    def identity(self) -> str:
        return fingerprint([(p.photo.digest, p.mask_digest, p.photo.split) for p in self.pairs])

    def shown(self, photo: Photo) -> list[str]:
        return [self.classes[at] for at in self.masks[photo.path].present if at]

    def target(self, at: int, size: int) -> np.ndarray:
        return resize_labels(self.pairs[at].labels(), size)

    def part(self, split: str) -> list[Pair]:
        return [pair for pair in self.pairs if pair.photo.split == split]

    def with_pairs(self, pairs: Sequence[Pair]) -> Self:
        masks = {pair.photo.path: pair for pair in pairs}
        return replace(self, photos=[pair.photo for pair in pairs], masks=masks)

    def with_classes(self, classes: Sequence[str]) -> Self:
        """Renumber the masks by a model's class list, which must have every food that they show."""
        if classes == self.classes:
            return self
        numbers = {class_key(name): at for at, name in enumerate(classes)}
        table = [0, *(numbers.get(class_key(name), IGNORE) for name in self.classes[1:])]
        if unknown := [at for pair in self.pairs for at in pair.present if table[at] == IGNORE]:
            raise InputError(
                f"{self.title} has other classes than the model's, such as "
                f"{self.classes[unknown[0]]!r}; it knows {', '.join(classes)}"
            )
        table += [IGNORE] * (IGNORE + 1 - len(table))

        def renumbered(pair: Pair) -> Pair:
            new = tuple(table[at] for at in pair.renumbered or range(IGNORE + 1))
            return replace(pair, renumbered=new, present=tuple(table[at] for at in pair.present))

        return replace(self, listed=tuple(classes)).with_pairs(list(map(renumbered, self.pairs)))

    def joined(self, other: Self) -> Self:
        known = set(map(class_key, self.classes))
        classes = self.classes + [x for x in other.classes[1:] if class_key(x) not in known]
        masks = {**other.with_classes(classes).masks, **self.masks}
        return replace(super().joined(other), listed=tuple(classes), masks=masks)

    def table(self) -> pd.DataFrame:
        return super().table().drop(columns="label")


def load_masks(
    data: Data,
    limit: int | None = None,
    seed: int = 0,
    run_folder: Path | None = None,
    *,
    needs: Sequence[str] = SPLITS,
    fold: Fold | None = None,
) -> MaskSet:
    """Read, check and split a data set. Any fault in it is raised here, before training.

    Args:
        data: Anything that `read_source` takes.
        limit: Use at most this many photos in all.
        seed: Decides the split, and which photos a limit keeps.
        run_folder: A run whose stored split is kept, if it is of these same photos.
        needs: The splits that must have photos.
        fold: Make this fold the test split. A test split that the data gives is then not used.

    >>> load_masks("trays").part("train")[0].labels().shape
    (160, 160)
    """
    listing = read_source(data, "outlines")
    photos, notes = with_usable_splits(listing, test_only=list(needs) == ["test"])
    if limit:
        photos = splits.limit_per_class(photos, limit, seed)
    listing, classes, by_path = with_checked_masks(replace(listing, photos=photos))
    listing, photos = split_scenes(
        listing.noting(*notes),
        lambda photo: by_path[photo.path].present,
        seed,
        run_folder,
        fold,
        _VALIDATION_SHARE,
    )
    if listing.has_drafted_masks:  # a score on them would mean nothing, so all are learnt
        photos = [replace(p, split="train") if p.split == "test" else p for p in photos]
        needs = [split for split in needs if split != "test"]
    require_filled(listing, photos, needs)
    return MaskSet.announced(listing, photos, classes, seed=seed, masks=by_path)


def with_checked_masks(listing: Listing) -> tuple[Listing, list[str], dict[Path, Pair]]:
    """The listing's usable photos, the classes of their masks, and each one's pair by its path."""
    masks = MaskSource(listing)
    listing = inspect_listing(listing)[0]
    pairs, faults = _inspect(listing.photos, masks)
    left_out = listing.left_out | faults
    if len(pairs) < len(faults) or (left_out and not pairs):
        name, cause = next(iter((faults or left_out).items()))
        raise InputError(f"most pairs in {listing.root} cannot be used; {name}: {cause}")
    listing = replace(listing, photos=[pair.photo for pair in pairs], left_out=left_out)
    return listing, masks.classes, {x.photo.path: x for x in _check_labels(pairs, masks.classes)}


def with_usable_splits(listing: Listing, test_only: bool = False) -> tuple[list[Photo], list[str]]:
    """Where a download lacks its train split, its validation split serves in its place."""
    photos, given = listing.photos, {photo.split for photo in listing.photos}
    if "" in given and len(given) > 1:
        loose = [photo.name for photo in photos if not photo.split]
        if other := next((name for name in loose if DRAFTS not in Path(name).parts), None):
            raise InputError(f"{other} is in no split, and other photos are")
        note = f"The {counted(len(loose), 'photo')} in {DRAFTS}/ are in no split, and join train."
        return [replace(p, split=p.split or "train") for p in photos], [note]
    if "train" in given or "val" not in given:
        return photos, []
    role = "test" if test_only and "test" not in given else "train"
    photos = [replace(p, split=role) if p.split == "val" else p for p in photos]
    use = "scored" if role == "test" else "trained on"
    return photos, [f"The data has no train split, so its validation split is {use}."]


def _inspect(photos: list[Photo], masks: MaskSource) -> tuple[list[Pair], dict[str, str]]:
    """Return the pairs whose masks are readable and fit their photos, and the others' errors."""

    def read(photo: Photo, mask: Path) -> bytes:
        labels = read_labels(mask)
        with open_image(mask) as image:
            palette = grey_palette(image)
        indices = read_labels(mask, by_index=True) if palette else labels
        present = [
            np.flatnonzero(Image.fromarray(x).histogram()).tolist() for x in (labels, indices)
        ]
        turn = 1 if masks.is_drawn(photo.name) else orientation_for(photo.path, mask, indices)
        size = upright_size(photo.path)
        fitted = None if turned(labels, turn).shape == size[::-1] else size
        return json.dumps([turn, fitted, palette, *present]).encode()

    pairs, by_index, palettes, faults = [], [], set(), {}
    with open_index() as index:
        for photo in progress(photos, "Checking masks"):
            try:
                digest = file_digest(mask := masks.path(photo.name))
                stored = index.remember("pair", photo.digest + digest, partial(read, photo, mask))
            except UnknownLabelError:
                raise
            except InputError as error:
                faults[photo.name] = str(error)
                continue
            turn, fitted, palette, values, indices = json.loads(stored)
            size = tuple(fitted) if fitted else None
            pairs.append(Pair(photo, mask, digest, turn, tuple(values), fitted_size=size))
            by_index.append(replace(pairs[-1], present=tuple(indices), by_index=True))
            if not masks.is_drawn(photo.name):
                palettes.add(tuple(palette))
    # If all masks share one grey palette whose levels are not class numbers, the palette is only
    # for display, and the indices are the classes.
    greys = {value for pair in pairs for value in pair.present if value != IGNORE}
    if len(palettes) == 1 and len(palettes.pop()) >= len(masks.classes) <= max(greys, default=0):
        return by_index, faults
    return pairs, faults


def _check_labels(pairs: list[Pair], classes: list[str]) -> list[Pair]:
    values = {value for pair in pairs for value in pair.present}
    # Tools save the foreground of a binary mask as 1 or as 255. So 255 means "unlabelled" only in a
    # mask that also has a 1.
    marks_unlabelled = any({1, IGNORE} <= set(pair.present) for pair in pairs)
    if IGNORE in values and values <= {0, 1, IGNORE} and not marks_unlabelled:
        if len(classes) != 2:
            raise InputError(
                f"the masks hold only two values each, so list 2 classes, not {len(classes)}"
            )
        return [replace(p, binary=True, present=tuple(min(v, 1) for v in p.present)) for p in pairs]
    if values <= {0}:
        raise InputError(
            f"no mask shows any food: every pixel is 0, as in {pairs[0].mask}; save each food as "
            "its class index"
        )
    for pair in pairs:
        if outside := [value for value in pair.present if len(classes) <= value < IGNORE]:
            raise InputError(
                f"{pair.mask}: the label {outside[0]} is outside the class list, which runs from 0 "
                f"to {len(classes) - 1}{_advice_on_levels(sorted(values), classes)}"
            )
    return [replace(p, present=tuple(v for v in p.present if v != IGNORE)) for p in pairs]


def _advice_on_levels(values: list[int], classes: list[str]) -> str:
    if len(values) > len(classes):
        return ""
    lines = " / ".join(f"{value} {name}" for value, name in zip(values, classes, strict=False))
    return (
        f". The masks hold the values {', '.join(map(str, values))}; if those are the classes, "
        f"put each one's value before its name, a line each, such as: {lines}"
    )
