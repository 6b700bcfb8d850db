"""A CSV list of paths and labels, as people save it from a spreadsheet."""

import csv
import io
import itertools
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from data_tools.formats.listing import Listing, Photo, with_one_spelling
from data_tools.formats.scan import Scan
from data_tools.images.find import PHOTO_SUFFIXES
from data_tools.support.errors import InputError
from data_tools.support.files import peek_text, read_text, unescape_cell
from data_tools.support.names import class_name, split_in, split_named

_HEADER_SEARCH_ROWS = 20
_HEADER_SEARCH_BYTES = 100_000  # less than the largest cell that csv reads
HEADINGS = {
    "path": {"path", "filepath", "file", "filename", "image", "imagepath", "photo"},
    "label": {"label", "class", "classname", "category"},
    "split": {"split", "set", "subset", "partition"},
    "group": {"group", "groupid"},
}
# Columns that split the rows by numbers or flags, whose meaning differs from tool to tool.
_CODED_SPLIT = re.compile(r"is[\W_]?(valid|val|test|train)(ing|ation)?", re.I)
# Columns of a file of boxes, or of a model's predictions.
_NOT_A_LIST = re.compile(r"[xy]_?(min|max|1|2)|bbox.*|points|polygon|probability", re.I)
_PHOTO_NAME = re.compile(f"({'|'.join(map(re.escape, PHOTO_SUFFIXES))})\\b", re.I)


def find(scan: Scan) -> list[Path]:
    """The lists in a folder that label its photos."""
    found = []
    for path in scan.annotation_files(".csv", ".tsv"):
        start = peek_text(path, _HEADER_SEARCH_BYTES)
        with suppress(InputError, csv.Error):
            headings = _find_header(path, start)[2]
            if _PHOTO_NAME.search(start) and not any(map(_NOT_A_LIST.fullmatch, headings)):
                found.append(path)
    return found


def read(scan: Scan) -> Listing:
    """Those lists as one. A list without splits takes that of its own name, as `train.csv` does."""
    sources: dict[str, tuple[Photo, Path]] = {}
    photos, left_out, empty_cell = [], {}, ""
    for path in find(scan):
        rows, empty = _read_rows(path, path.parent, read_text(path))
        empty_cell = empty_cell or empty
        for row in rows:
            try:
                photo = scan.lookup.find(row.name, path)
            except InputError as error:
                left_out[f"{scan.name(path)}: {row.name}"] = str(error)
                continue
            named = "/".join(re.findall("[A-Za-z]+", path.stem))
            split = row.split or split_in(Path(named, *scan.folders_of(photo)))
            row = replace(row, path=photo, name=scan.name(photo), split=split)
            earlier, source = sources.setdefault(row.name, (row, path))
            if earlier != row and (source != path or earlier.split != split):
                raise InputError(
                    f"{photo} is listed differently in {scan.name(source)} and {scan.name(path)}; "
                    "name the list to use as the data"
                )
            photos.append(row)
    listed, notes = with_one_spelling(list(dict.fromkeys(photos)))
    return Listing(
        "", scan.root, listed, left_out, split_origin="the list", notes=notes, empty_cell=empty_cell
    )


def read_file(file: Path, root: Path) -> Listing:
    """The photos in one list, whose relative paths start from `root`."""
    rows, empty_cell = _read_rows(file, root, read_text(file))
    photos, notes = with_one_spelling(rows)
    if not any(photo.path.exists() for photo in photos):
        example = f", such as {photos[0].path}" if photos else ""
        raise InputError(f"{file} lists no photo that exists{example}")
    title = class_name(file.name)
    return Listing(
        title, root, photos, format="a list", split_origin=title, notes=notes, empty_cell=empty_cell
    )


def read_columns(file: Path, names: Sequence[str]) -> list[list[str]]:
    """The cells of each row under these headings, in any other list. None may be empty."""
    text = read_text(file)
    for delimiter, header_line, header in possible_headers(text):  # noqa: B007
        headings = [cell.strip().lower() for cell in header]
        if set(names) <= set(headings):
            break
    else:
        raise InputError(f"{file} needs a header row with the columns {' and '.join(names)}")
    if repeated := next((name for name in names if headings.count(name) > 1), None):
        raise InputError(f"{file} has two columns named {repeated}; keep one")
    rows = []
    for line, row in body_rows(file, text, delimiter, header_line, [c.strip() for c in header]):
        cells = dict(zip(headings, row, strict=False))
        if empty := next((name for name in names if not cells.get(name)), None):
            raise InputError(f"{file}, line {line}: the column {empty} is empty")
        rows.append([cells[name] for name in names])
    return rows


def body_rows(
    file: Path, text: str, delimiter: str, header_line: int, header: list[str]
) -> list[tuple[int, list[str]]]:
    """The rows below the header, each with its line, less blank ones and repeats of the header."""
    rows = [
        (line, row)
        for line, row in _split_lines(file, text, delimiter)
        if line > header_line and any(row) and row != header
    ]
    for line, row in rows:
        if any(row[len(header) :]):
            raise InputError(
                f"{file}, line {line}: more cells than headings; quote cells that hold a "
                f"{delimiter!r}"
            )
    return rows


def _read_rows(file: Path, root: Path, text: str) -> tuple[list[Photo], str]:
    """The rows as photos, and the place of the first empty label."""
    delimiter, header_line, header, columns = _find_header(file, text)
    rows = body_rows(file, text, delimiter, header_line, header)
    if "split" not in columns and (at := _split_column(file, header, rows)) is not None:
        columns["split"] = at
    photos: dict[tuple[str, str, str], Photo] = {}
    first_has_split, empty_cell = None, ""
    for line, row in rows:
        where = f"{file}, line {line}"
        cells = {role: row[at] if at < len(row) else "" for role, at in columns.items()}
        if not cells["path"]:
            raise InputError(f"{where}: the path is empty")
        if not (cells["label"] or empty_cell):
            empty_cell = where
        label = class_name(" ".join(cells["label"].split()))
        split = split_named(given) if (given := cells.get("split", "")) else ""
        first_has_split = bool(given) if first_has_split is None else first_has_split
        if split is None or bool(given) != first_has_split:
            raise InputError(
                f"{where}: every split must be train, val or test, got {given!r} in the column "
                f"{header[columns['split']]!r}"
            )
        name = os.path.normpath(cells["path"].replace("\\", "/"))
        photos[name, label, split] = Photo(
            locate(root, name), name, label, split, given_group=cells.get("group", "")
        )
    return list(photos.values()), empty_cell


def _split_lines(file: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the line on which it starts."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    unclosed = 'a quote (") is not closed, and takes in the rows after it; remove it'
    try:
        for row in reader:
            later_lines = "".join(cell.partition("\n")[2] for cell in row)
            if delimiter in later_lines and (
                _PHOTO_NAME.search(later_lines) or later_lines.endswith("\n")
            ):
                raise InputError(f"{file}, line {line}: {unclosed}")
            yield line, [unescape_cell(cell.strip()) for cell in row]
            line = reader.line_num + 1
    except csv.Error as error:  # only a cell of over 128 kB, which is what an open quote makes
        raise InputError(f"{file}, line {line}: {unclosed}") from error


def _split_column(file: Path, header: list[str], rows: list[tuple[int, list[str]]]) -> int | None:
    """The column that holds the names of splits, whatever its heading."""
    for at, heading in enumerate(header):
        if _CODED_SPLIT.fullmatch(heading):
            raise InputError(
                f"{file}: the column {heading!r} seems to split the photos; name it split and "
                "fill it with train, val or test, or remove it"
            )
        cells = [row[at] for _, row in rows if at < len(row) and row[at]]
        if cells and sum(map(bool, map(split_named, cells))) > len(cells) / 2:
            return at
    return None


def locate(folder: Path, name: str) -> Path:
    """The file that a cell names, whichever system wrote its slashes and accents."""
    name = name.replace("\\", "/")
    forms = [folder / name] + [folder / unicodedata.normalize(f, name) for f in ("NFC", "NFD")]
    return next((path for path in forms if path.exists()), forms[0])


def possible_headers(text: str) -> Iterator[tuple[str, int, list[str]]]:
    """The first rows under each delimiter, with the delimiter and the line."""
    for delimiter in ",;\t|":
        start = io.StringIO(text[:_HEADER_SEARCH_BYTES], newline=None)
        reader = csv.reader(start, delimiter=delimiter, skipinitialspace=True)
        for row in itertools.islice(reader, _HEADER_SEARCH_ROWS):
            yield delimiter, reader.line_num, row


def _find_header(file: Path, text: str) -> tuple[str, int, list[str], dict[str, int]]:
    for delimiter, line, row in possible_headers(text):
        words = [re.sub(r"[\W_]|s\s*$", "", cell.lower()) for cell in row]
        found = {
            role: [at for at, word in enumerate(words) if {word, word + "s"} & names]
            for role, names in HEADINGS.items()
        }
        if found["path"] and found["label"]:
            columns = {role: _choose(file, role, at, row) for role, at in found.items() if at}
            return delimiter, line, [cell.strip() for cell in row], columns
    raise InputError(
        f"{file} needs a header row with the columns path and label (and maybe split), or with a "
        "path and otherwise only columns of 0 and 1"
    )


def _choose(file: Path, role: str, candidates: list[int], header: list[str]) -> int:
    exact = [at for at in candidates if header[at].strip().lower() == role] or candidates
    if len(exact) > 1:
        names = " and ".join(repr(header[at]) for at in exact)
        raise InputError(f"{file}: the columns {names} could each be the {role}; keep one")
    return exact[0]
