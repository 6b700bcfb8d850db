"""A CSV list of paths and labels, as people save it from a spreadsheet."""

import csv
import io
import itertools
import os
import re
import unicodedata
from pathlib import Path

from data_tools.datasets.listing import Listing, Photo, class_name, split_named
from data_tools.support.errors import InputError

MAX_BYTES = 200_000_000
_HEADER_SEARCH_ROWS = 20
_HEADINGS = {
    "path": {"path", "filepath", "file", "filename", "image", "imagepath", "photo"},
    "label": {"label", "class", "classname", "category"},
    "split": {"split", "set", "subset"},
}


def list_spreadsheet(file: Path) -> Listing:
    """List the photos in a CSV file. Relative paths start from the file's folder."""
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file} is over the limit of {MAX_BYTES // 10**6} MB")
    try:
        text = file.read_text(encoding="utf-8-sig")
        photos = _read_rows(file, text)
    except UnicodeDecodeError as error:
        raise InputError(f'{file} is not UTF-8 text; save it as "CSV UTF-8"') from error
    except csv.Error as error:
        raise InputError(f"{file} is not a valid CSV file: {error}") from error
    if not any(photo.path.exists() for photo in photos):
        example = f", such as {photos[0].path}" if photos else ""
        raise InputError(f"{file} lists no photo that exists{example}")
    return Listing(class_name(file.name), file.parent, photos)


def _read_rows(file: Path, text: str) -> list[Photo]:
    delimiter, header_line, header, columns = _find_header(file, text)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    photos: dict[tuple[str, str, str], Photo] = {}
    spellings: dict[str, str] = {}
    first_has_split = None
    for raw in reader:
        row = [cell.strip() for cell in raw]
        if reader.line_num <= header_line or not any(row) or row == header:
            continue
        where = f"{file}, line {reader.line_num}"
        if any(row[len(header) :]):
            raise InputError(
                f"{where}: more cells than headings; quote cells that hold a {delimiter!r}"
            )
        cells = {role: row[at] if at < len(row) else "" for role, at in columns.items()}
        for role in ("path", "label"):
            if not cells[role]:
                raise InputError(f"{where}: the {role} is empty")
        label = class_name(" ".join(cells["label"].split()))
        if (first := spellings.setdefault(label.casefold(), label)) != label:
            raise InputError(f"{where}: the label {label!r} is also written {first!r}; use one")
        split = split_named(given) if (given := cells.get("split", "")) else ""
        first_has_split = bool(given) if first_has_split is None else first_has_split
        if split is None or bool(given) != first_has_split:
            raise InputError(f"{where}: every split must be train, val or test, got {given!r}")
        name = os.path.normpath(cells["path"].replace("\\", "/"))
        photos[name, label, split] = Photo(_locate(file.parent, name), name, label, split)
    return list(photos.values())


def _locate(folder: Path, name: str) -> Path:
    forms = [folder / name] + [folder / unicodedata.normalize(f, name) for f in ("NFC", "NFD")]
    return next((path for path in forms if path.exists()), forms[0])


def _find_header(file: Path, text: str) -> tuple[str, int, list[str], dict[str, int]]:
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        for row in itertools.islice(reader, _HEADER_SEARCH_ROWS):
            words = [re.sub(r"[\W_]|s\s*$", "", cell.lower()) for cell in row]
            found = {
                role: [at for at, word in enumerate(words) if {word, word + "s"} & names]
                for role, names in _HEADINGS.items()
            }
            if found["path"] and found["label"]:
                columns = {role: _choose(file, role, at, row) for role, at in found.items() if at}
                return delimiter, reader.line_num, [cell.strip() for cell in row], columns
    raise InputError(f"{file} needs a header row with the columns path and label (and maybe split)")


def _choose(file: Path, role: str, candidates: list[int], header: list[str]) -> int:
    exact = [at for at in candidates if header[at].strip().lower() == role] or candidates
    if len(exact) > 1:
        names = " and ".join(repr(header[at]) for at in exact)
        raise InputError(f"{file}: the columns {names} could each be the {role}; keep one")
    return exact[0]
