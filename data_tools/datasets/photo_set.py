"""What the checked and split data of every task has in common."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from data_tools.datasets import splits
from data_tools.datasets.folds import Fold
from data_tools.datasets.grouping import group_photos
from data_tools.datasets.stored import split_table, with_stored_split
from data_tools.datasets.summary import announce, announce_left_out, leak_notes, summary_line
from data_tools.formats.listing import Listing, Photo
from data_tools.images.index import read_unchanged
from data_tools.images.inputs import InputImage
from data_tools.support.errors import InputError
from data_tools.support.files import fingerprint
from data_tools.support.names import class_key


def unchanged_image(photo: Photo) -> InputImage:
    """An inspected photo, whose file must be what it was then."""
    return InputImage(photo.name, read_unchanged(photo.path, photo.digest).getvalue())


@dataclass(frozen=True)
class PhotoSet:
    """Readable photos, each with a duplicate group and a split. A subclass adds their targets.

    Attributes:
        listed: The classes, in order. One may have no photos.
        summary: One line on what was read.
        unlabelled: More photos, for a model that is taught by another.

    The other attributes are those of `Listing`.
    """

    title: str
    root: Path
    photos: list[Photo]
    left_out: dict[str, str]
    generated: bool
    notes: tuple[str, ...] = ()
    address: str = ""
    listed: tuple[str, ...] = ()
    summary: str = ""
    unlabelled: Sequence[Photo] = ()
    drafts: frozenset[str] = frozenset()

    @classmethod
    def announced(
        cls,
        listing: Listing,
        photos: list[Photo],
        classes: Sequence[str],
        notes: Sequence[str] = (),
        seed: int | None = None,
        **targets: Any,
    ) -> Self:
        """Make the set from a listing's split photos, and tell the user what was read."""
        notes = (*listing.notes, *notes, *leak_notes(photos))
        announce(listing, classes, photos, notes, seed)
        return cls(
            listing.title,
            listing.root,
            photos,
            listing.left_out,
            listing.generated,
            notes,
            listing.address,
            tuple(classes),
            summary_line(listing, classes, photos, seed),
            drafts=listing.drafts,
            **targets,
        )

    @cached_property
    def classes(self) -> list[str]:
        return list(self.listed)

    @cached_property
    def groups(self) -> np.ndarray:
        return np.array([photo.group for photo in self.photos], int)

    @cached_property
    def identity(self) -> str:
        """Changes with any photo's content, target or split, but not when the folder moves."""
        return fingerprint([(p.digest, p.label, p.split) for p in self.photos])

    @property
    def other_inputs(self) -> dict[str, str]:
        """Fingerprints of what a run depends on, beside the photos, targets and splits."""
        return {}

    def shown(self, photo: Photo) -> Sequence[str]:
        """The names of the classes that a photo shows."""
        return [photo.label]

    def target(self, at: int, size: int) -> np.ndarray:
        """What a network should answer for the photo at this position, squeezed to `size`."""
        raise NotImplementedError

    def indices(self, *wanted: str) -> np.ndarray:
        return np.flatnonzero([photo.split in wanted for photo in self.photos])

    def only(self, *wanted: str) -> Self:
        """The photos of these splits."""
        return replace(self, photos=[photo for photo in self.photos if photo.split in wanted])

    def with_classes(self, classes: Sequence[str]) -> Self:
        """The same under a model's list of classes, and in its spelling."""
        spelling = {class_key(name): name for name in classes}
        photos = [replace(p, label=spelling.get(class_key(p.label), p.label)) for p in self.photos]
        return replace(self, photos=photos, listed=tuple(classes))

    def joined(self, other: Self) -> Self:
        """These photos, and then those of `other` that are not among them."""
        taken = {photo.digest for photo in self.photos}
        new = [photo for photo in other.photos if photo.digest not in taken]
        return replace(self, photos=[*self.photos, *new])

    def table(self) -> pd.DataFrame:
        return split_table(self.photos)


def in_fold(
    listing: Listing, fold: Fold, seed: int, stratum_of: Callable[[Photo], Hashable]
) -> Listing:
    """Make a fold of grouped photos their test split. One that the data gives is not used."""
    free = [photo for photo in listing.photos if photo.split != "test"]
    photos = fold.as_test(free, list(map(stratum_of, free)), seed)
    return replace(listing, photos=photos, split_origin=f"fold {fold.number} of {fold.count}")


def split_scenes(
    listing: Listing,
    shown: Callable[[Photo], Sequence[Hashable]],
    seed: int,
    run_folder: Path | None,
    fold: Fold | None,
    val_share: float,
) -> tuple[Listing, list[Photo]]:
    """Group and split inspected photos that may each show several classes.

    Returns the listing with any notes, and its photos in their splits. Those are the ones that
    `run_folder` stored, if it is a run on these same photos.
    """
    labels = {photo.name: photo.label for photo in listing.photos}

    def labelled(photos: Sequence[Photo]) -> list[Photo]:
        return [replace(photo, label=labels[photo.name]) for photo in photos]

    grouped, notes = group_photos([replace(photo, label="") for photo in listing.photos])
    if fold:
        free = labelled([photo for photo in grouped if photo.split != "test"])
        counts = Counter(name for photo in free for name in shown(photo))
        rarest = {p.name: min(shown(p), key=counts.__getitem__, default=0) for p in free}
        if max(Counter(rarest.values()).values(), default=0) < fold.count:
            rarest = dict.fromkeys(rarest, 0)  # no class is common enough to spread over the folds
        listing = in_fold(replace(listing, photos=grouped), fold, seed, lambda p: rarest[p.name])
        grouped = listing.photos
    stored = with_stored_split(labelled(grouped), run_folder)
    return listing.noting(*notes), stored or labelled(
        splits.complete_splits(grouped, seed, val_share)
    )


def require_filled(listing: Listing, photos: Sequence[Photo], needs: Sequence[str]) -> None:
    filled = {photo.split for photo in photos}
    if empty := [split for split in needs if split not in filled]:
        announce_left_out(listing.left_out)
        raise InputError(
            f"{listing.root} has too few different, readable photos to fill its {empty[0]} split"
        )
