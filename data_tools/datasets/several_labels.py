"""Photos that a list gives several labels: on several rows, or in one cell."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace

from data_tools.formats.listing import Listing, Photo
from data_tools.support.errors import InputError, option
from data_tools.support.names import class_key


def labels_by_photo(listing: Listing, expected: bool) -> dict[str, list[str]]:
    """Each photo's labels, by its name. `expected` says whether the user spoke of several."""
    cells: dict[str, dict[str, None]] = defaultdict(dict)
    for photo in listing.photos:
        cells[photo.name][photo.label] = None
    distinct = {photo.label for photo in listing.photos}
    has_a_row_each = any(len(own) > 1 for own in cells.values())
    separator = None if has_a_row_each else _separator(distinct, expected)
    parts = {cell: _split(cell, separator) for cell in distinct}
    return {
        name: list(dict.fromkeys(label for cell in own for label in parts[cell]))
        for name, own in cells.items()
    }


def _split(cell: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell] if cell else []
    if separator == "," and re.fullmatch(r"\[.*\]", cell):  # a Python list that pandas saved
        return [part for part in (x.strip(" '\"") for x in cell[1:-1].split(",")) if part]
    return [part.strip() for part in cell.split(separator) if part.strip()]


def _separator(cells: Collection[str], expected: bool) -> str | None:
    """What stands between the labels of one cell, if anything does.

    One name may hold any of these marks, as "ice cream" does. So a mark separates labels only if
    the parts of most cells that have it are labels of other cells too.
    """
    for mark in ";|, ":
        parts = [{class_key(part) for part in _split(cell, mark)} for cell in cells]
        several = [own for own in parts if len(own) > 1]
        if several and expected and mark != " ":
            return mark
        may_be_words = mark in ", " and not expected
        uses = Counter(key for own in parts if len(own) == 1 or not may_be_words for key in own)
        least_uses = 1 if may_be_words else 2  # otherwise each part counts its own cell too
        fitting = sum(all(uses[key] >= least_uses for key in own) for own in several)
        if fitting >= max(len(several) / 2, 2 if mark == " " else 1):
            return mark
        if several and mark in ";|" and len(several) > len(parts) / 2:
            return mark
    return None


def without_several_labels(listing: Listing, must_remain: bool) -> Listing:
    """Leave out the photos of a list that have no label, or several.

    With `must_remain`, refuse a list in which most photos have several.
    """
    if listing.empty_cell and must_remain:
        raise InputError(
            f"{listing.empty_cell}: the label is empty; only {option('multilabel')} learns from "
            "photos that have none"
        )
    labels, left_out, several = labels_by_photo(listing, expected=False), {}, []
    for name, own in labels.items():
        if len(own) > 1:
            several.append(name)
            left_out[name] = (
                f"it has several labels ({', '.join(own)}), which needs {option('multilabel')}"
            )
        elif not own:
            left_out[name] = "it has no label"
    if must_remain and len(several) > len(labels) / 2:
        raise InputError(
            f"most photos of {listing.title} have several labels, such as {several[0]} "
            f"({', '.join(labels[several[0]])}); train on them with {option('multilabel')}"
        )
    kept: list[Photo] = [photo for photo in listing.photos if photo.name not in left_out]
    return replace(listing, photos=kept, left_out=listing.left_out | left_out)
