"""Marks on the labels that a model drafted, by which we know those that nobody has changed."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
from PIL import PngImagePlugin

from data_tools.formats.listing import Listing, Photo
from data_tools.formats.shapes import Shape, corners_of
from data_tools.images.masks import read_labels
from data_tools.support.console import counted
from data_tools.support.files import fingerprint, peek_text

ORIGIN = "model-drafted"
# A line for each photo, with a digest of its shapes. It lies at the top of a folder of drafts.
DRAFTS_FILE = ".fridgesnap-drafts"
_DEEPEST_ANNOTATION = 3  # folders between that file and an annotation, as in labels/train/


def record_draft(folder: Path, stem: str, shapes: Iterable[Shape]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / DRAFTS_FILE).open("a") as file:
        file.write(f"\n{_shapes_digest(stem, shapes)}")


def mask_mark(labels: np.ndarray) -> PngImagePlugin.PngInfo:
    """The comment in a drafted mask's file."""
    mark = PngImagePlugin.PngInfo()
    mark.add_text("Comment", f"{ORIGIN} {_mask_digest(labels)}")
    return mark


def unchanged_drafts(listing: Listing) -> frozenset[str]:
    """The names of the photos whose shapes or mask are still as a model drafted them."""

    @cache
    def recorded(folder: Path) -> set[str]:
        files = [home / DRAFTS_FILE for home in (folder, *folder.parents)[:_DEEPEST_ANNOTATION]]
        return {line for file in files if file.exists() for line in file.read_text().split()}

    def is_unchanged(photo: Photo) -> bool:
        if mask := listing.masks.get(photo.name):
            mark = mask.exists() and re.search(rf"{ORIGIN} (\w{{16}})", peek_text(mask, 200))
            return bool(mark and mark[1] == _mask_digest(read_labels(mask)))
        annotated = listing.shapes.get(photo.name)
        if not (annotated and (digests := recorded(annotated.source.absolute().parent))):
            return False
        return _shapes_digest(photo.path.stem, annotated.shapes) in digests

    return frozenset(photo.name for photo in listing.photos if is_unchanged(photo))


def draft_notes(photos: Iterable[Photo], drafts: frozenset[str]) -> list[str]:
    """What a reader of a score on these photos must know, if any of them is in `drafts`."""
    if not (count := sum(photo.name in drafts for photo in photos)):
        return []
    return [
        f"Uncorrected drafts: a model made the labels of {counted(count, 'photo')}, and nobody "
        "has changed them. A score on those says only how well that model is copied."
    ]


def _mask_digest(labels: np.ndarray) -> str:
    return hashlib.sha256(labels.tobytes()).hexdigest()[:16]


def _shapes_digest(stem: str, shapes: Iterable[Shape]) -> str:
    """The same for shapes as they are written and as they are read back, in any order."""

    def described(shape: Shape) -> str:
        points = np.rint(shape.outline or corners_of(shape.box)).astype(int).tolist()
        runs = shape.segmentation["counts"] if isinstance(shape.segmentation, dict) else ""
        return repr([shape.label.casefold(), points, runs])

    return fingerprint([stem, sorted(map(described, shapes))])
