"""A one-hot list, such as Roboflow's `_classes.csv`: a row a photo, and a column a class."""

import csv
import io
import re
from pathlib import Path

from data_tools.formats.listing import Listing, Photo, with_one_spelling
from data_tools.formats.scan import Scan
from data_tools.formats.spreadsheet import HEADINGS
from data_tools.support.errors import InputError
from data_tools.support.files import peek_text, read_text
from data_tools.support.names import class_name, split_in

_HEADER_AND_ROW = re.compile(
    r'"?(?:file_?name|file|path|image|photo)"?\s*([,;\t]).+\n.+?(\1\s*"?[01]"?\s*){2,}$',
    re.I | re.M,
)


def is_one_hot(path: Path) -> bool:
    text = peek_text(path, 200_000)
    headings = re.findall(r"\w+", text.partition("\n")[0].lower())
    other_roles = HEADINGS["label"] | HEADINGS["split"] | HEADINGS["group"]
    return bool(_HEADER_AND_ROW.match(text)) and other_roles.isdisjoint(headings)


def find(scan: Scan) -> list[Path]:
    return list(filter(is_one_hot, scan.annotation_files(".csv")))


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
                labels = _marked(classes, cells)
            except InputError as error:
                left_out[f"{scan.name(path)}: {reference}"] = str(error)
                continue
            split = split_in(Path(*scan.folders_of(photo)))
            photos += [Photo(photo, scan.name(photo), label, split) for label in labels or [""]]
    photos, notes = with_one_spelling(photos)
    return Listing("", scan.root, photos, left_out, notes=notes)


def _marked(classes: list[str], cells: list[str]) -> list[str]:
    marks = [cell.strip() for cell in cells]
    if len(marks) != len(classes) or not set(marks) <= {"0", "1"}:
        raise InputError("its row needs a 0 or a 1 for each class")
    marked = [name for name, mark in zip(classes, marks, strict=True) if mark == "1"]
    return [name for name in marked if name.lower() != "unlabeled"]
