"""Everything that can be named as data, read into one kind of result."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from data_tools.datasets import archives, downloads, sample, stored
from data_tools.datasets.choice import Wanted, read_scan
from data_tools.datasets.in_memory import read_in_memory
from data_tools.datasets.location import scan_path, without_format
from data_tools.datasets.several_labels import without_several_labels
from data_tools.formats import one_hot, spreadsheet
from data_tools.formats.drafts import draft_notes, unchanged_drafts
from data_tools.formats.listing import Listing
from data_tools.formats.readers import FOLDERS, READERS
from data_tools.support.errors import InputError

Data: TypeAlias = str | Path | pd.DataFrame | tuple[Any, Any] | Listing

_LIST_SUFFIXES = (".csv", ".tsv", ".txt")


def read_source(data: Data, wanted: Wanted = "labels", classes: Sequence[str] = ()) -> Listing:
    """Read a folder, a zip, an annotation file, a list, a run's `split.csv` or a built-in set.

    A folder that has the name of a built-in set is reached as `./sample`, or as a `Path`.

    Args:
        data: Its path or name. A prefix such as `coco:` or `folders:` chooses the format.
            It may also be a DataFrame, or a tuple of images and their labels or masks.
        wanted: "labels" for one a photo, "several labels", "outlines", or "either".
        classes: What the numbers in a DataFrame's or a tuple's labels or masks mean.
    """
    if isinstance(data, Listing):
        return data
    listing = _read(data, wanted, classes)
    is_a_list = listing.format != READERS[FOLDERS].title and not (listing.shapes or listing.masks)
    if is_a_list and wanted in ("labels", "either"):
        return without_several_labels(listing, must_remain=wanted == "labels")
    return listing


def _read(data: Data, wanted: Wanted, classes: Sequence[str]) -> Listing:
    if not isinstance(data, str | Path):
        return read_in_memory(data, classes)
    if _is_built_in(data, "sample"):
        folder = sample.mixed_plates() if wanted == "outlines" else sample.single_foods()
        return replace(read_source(folder, wanted), title=sample.TITLE, generated=True, address="")
    if _is_built_in(data, "foodseg103"):
        return replace(read_source(archives.download_foodseg103(), wanted), title="FoodSeg103")
    if _is_built_in(data, "fridgesnap"):
        return downloads.list_fridgesnap()
    if isinstance(data, str) and data.startswith("tfds:"):
        return downloads.list_tfds(data.removeprefix("tfds:"))
    format, path = without_format(data)
    if stored.data_root(path):
        return _read_run_split(path, wanted)
    if path.is_file() and path.suffix.lower() in _LIST_SUFFIXES and not one_hot.is_one_hot(path):
        return spreadsheet.read_file(path, path.parent)
    scan, title = scan_path(path)
    listing = read_scan(scan, path, wanted, format)
    drafts = unchanged_drafts(listing)
    return replace(listing, title=title, drafts=drafts).noting(*draft_notes(listing.photos, drafts))


def _is_built_in(data: str | Path, name: str) -> bool:
    if data == name and Path(name).exists():
        raise InputError(
            f"{name!r} is both a built-in data set and a folder here; write ./{name} for the "
            "folder, or run from another folder for the built-in one"
        )
    return data == name


def _read_run_split(file: Path, wanted: Wanted) -> Listing:
    """A run's own photos, in its splits and groups."""
    columns, root = stored.split_columns(file), stored.data_root(file)
    assert root is not None
    if wanted != "outlines" and "label" in columns and "scene" not in columns:
        return spreadsheet.read_file(file, root)  # as a list, so that its labels may be edited
    photos = [replace(p, given_group=str(p.group)) for p in stored.read_split(file)]
    if wanted != "outlines" and "scene" in columns:
        return Listing(file.name, root, photos, format="crops of boxes", split_origin=file.name)
    source = read_source(stored.data_address(file), "outlines")
    paths = {photo.name: photo.path for photo in source.photos}
    # An ensemble also lists other data sets' photos, by whole paths, whose masks are not here.
    photos = [photo for photo in photos if not Path(photo.name).is_absolute()]
    if gone := [photo.path for photo in photos if photo.name not in paths]:
        raise InputError(f"{file} lists {gone[0]}, which is no longer there")
    photos = [replace(photo, path=paths[photo.name]) for photo in photos]
    return replace(source, photos=photos, split_origin=file.name)
