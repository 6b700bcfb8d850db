"""Roboflow's `_classes.csv` for classification: a row a photo, and a column a class."""

import csv
import io
import re
from pathlib import Path

from data_tools.formats.listing import Listing, Photo, with_one_spelling
from data_tools.formats.scan import Scan
from data_tools.support.errors import InputError
from data_tools.support.files import peek_text, read_text
from data_tools.support.names import class_name, split_in

_HEADER_AND_ROW = re.compile(
    r'"?file_?name"?\s*([,;\t]).+\n.+?(\1\s*"?[01]"?\s*){2,}$', re.I | re.M
)


def find(scan: Scan) -> list[Path]:
    return [
        p for p in scan.annotation_files(".csv") if _HEADER_AND_ROW.match(peek_text(p, 200_000))
    ]


def read(scan: Scan) -> Listing:
    photos, left_out = [], {}
    for path in find(scan):
        text = read_text(path)
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        classes = [class_name(cell.strip()) for cell in next(rows)[1:]]
        for reference, *cells in (row for row in rows if any(row)):
            try:
                photo = scan.lookup.find(reference, path)
                label = _only_label(classes, cells)
            except InputError as error:
                left_out[f"{scan.name(path)}: {reference}"] = str(error)
                continue
            split = split_in(Path(*scan.folders_of(photo)))
            photos.append(Photo(photo, scan.name(photo), label, split))
    photos, notes = with_one_spelling(photos)
    return Listing("", scan.root, photos, left_out, notes=notes)


def _only_label(classes: list[str], cells: list[str]) -> str:
    marks = [cell.strip() for cell in cells]
    if len(marks) != len(classes) or not set(marks) <= {"0", "1"}:
        raise InputError("its row needs a 0 or a 1 for each class")
    marked = [name for name, mark in zip(classes, marks, strict=True) if mark == "1"]
    if len(marked) > 1:
        raise InputError(
            f"it has several labels ({', '.join(marked)}), and a classifier learns one"
        )
    if not marked or marked[0].lower() == "unlabeled":
        raise InputError("it has no label")
    return marked[0]
