"""Photos without labels, from which a small model learns a larger one's answers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from data_tools.datasets.grouping import group_photos
from data_tools.datasets.inspection import inspect_unlabelled
from data_tools.datasets.summary import announce_left_out
from data_tools.formats.listing import Photo
from data_tools.support.errors import InputError


def unlabelled_photos(folder: Path, labelled: Sequence[Photo]) -> list[Photo]:
    """A folder's readable photos, less any copy of a labelled one, which may be a test photo."""
    listing = inspect_unlabelled(folder)
    announce_left_out(listing.left_out)
    if not listing.photos:
        raise InputError(f"{folder} has no readable photos")
    grouped = group_photos([replace(p, scene="") for p in (*labelled, *listing.photos)])[0]
    taken = {photo.copy_set for photo in grouped[: len(labelled)]}
    if not (new := [photo for photo in grouped if photo.copy_set not in taken]):
        raise InputError(f"{folder} has no readable photos that are not already in the data")
    return new
