"""A one-hot list, such as Roboflow's `_classes.csv`: a row a photo, and a column a class."""

import csv
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from data_tools.formats.listing import Listing, Photo, with_one_spelling
from data_tools.formats.scan import Scan
from data_tools.formats.spreadsheet import HEADINGS, body_rows, possible_headers
from data_tools.support.errors import InputError
from data_tools.support.files import peek_text, read_text
from data_tools.support.names import class_name, split_in

_MARK = re.compile(r"[01]([.,]0*)?")  # pandas and spreadsheets may write 1.0
_OTHER_ROLES = HEADINGS["label"] | HEADINGS["split"] | HEADINGS["group"]


@dataclass(frozen=True)
class _Header:
    delimiter: str
    line: int
    cells: list[str]
    path_column: int
    classes: dict[int, str]  # by column


def _find_header(file: Path) -> _Header | None:
    """A row that names a path and two or more other columns, whose first cells are all 0 or 1."""
    with suppress(csv.Error):
        rows = [row for row in possible_headers(peek_text(file, 200_000)) if any(row[2])]
        for (delimiter, line, row), (_, _, below) in pairwise(rows):
            cells = [cell.strip() for cell in row]
            words = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
            paths = [at for at, word in enumerate(words) if word in HEADINGS["path"]]
            classes = {at: class_name(x) for at, x in enumerate(cells) if x and at not in paths}
            is_marked = all(
                at < len(below) and _MARK.fullmatch(below[at].strip()) for at in classes
            )
            if (
                len(paths) == 1
                and len(classes) > 1
                and is_marked
                and _OTHER_ROLES.isdisjoint(words)
            ):
                return _Header(delimiter, line, cells, paths[0], classes)
    return None


def is_one_hot(file: Path) -> bool:
    return _find_header(file) is not None


def find(scan: Scan) -> list[Path]:
    return list(filter(is_one_hot, scan.annotation_files(".csv")))


def read(scan: Scan) -> Listing:
    photos, left_out = [], {}
    for file in find(scan):
        header = _find_header(file)
        assert header is not None
        for _, row in body_rows(file, read_text(file), header.delimiter, header.line, header.cells):
            row += [""] * (len(header.cells) - len(row))
            try:
                photo = scan.lookup.find(row[header.path_column], file)
                labels = _marked(header.classes, row)
            except InputError as error:
                left_out[f"{scan.name(file)}: {row[header.path_column]}"] = str(error)
                continue
            split = split_in(Path(*scan.folders_of(photo)))
            photos += [Photo(photo, scan.name(photo), label, split) for label in labels or [""]]
    photos, notes = with_one_spelling(photos)
    return Listing("", scan.root, photos, left_out, notes=notes)


def _marked(classes: dict[int, str], row: list[str]) -> list[str]:
    if not all(_MARK.fullmatch(row[at]) for at in classes):
        raise InputError("its row needs a 0 or a 1 for each class")
    marked = (name for at, name in classes.items() if row[at].startswith("1"))
    return [name for name in marked if name.lower() != "unlabeled"]
