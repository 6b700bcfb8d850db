"""A list of classes: a name a line, and after a colon any descriptions or other names.

It may also be a spreadsheet whose first column has the names, a list with bullets or numbers, or a
YOLO data set's YAML.
"""

import csv
import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from data_tools.formats.yolo_config import YAML_SUFFIXES, read_yaml
from data_tools.support.errors import InputError
from data_tools.support.files import peek_text, read_text
from data_tools.support.names import class_key, class_name

MAX_CLASSES = 5000
Classes = str | Path | Sequence[str] | Mapping[str, Sequence[str]]
Row = tuple[str, list[str]]  # a name, and its descriptions

_MOST_BYTES = 2_000_000
_NAME_HEADING = re.compile(
    r"((class|food|label|category|item|product|ingredient)[ _]?)?names?|class(es)?|labels?"
    r"|categor(y|ies)|foods?|items?|products?|ingredients?",
    re.I,
)
_DESCRIPTION_HEADING = re.compile(r"desc.*|other[ _]?names?|synonyms?|alias(es)?|prompts?", re.I)
_BULLET = re.compile(r"(?:[-*+\u2022\u2013\u25e6]|\d+[.)])\s+(?:\[[ xX]\]\s+)?")
_NOT_TEXT = re.compile(r"\s*(\{\\rtf|PK\x03\x04|%PDF|<(!doctype|html|\?xml)|[\[{]\s*[\"{])", re.I)
_COLONS, _SEMICOLONS = "[:\uff1a\t]", "[;\uff1b\t]"  # with their full-width forms


def read_classes(source: Classes) -> dict[str, list[str]]:
    """Each name with its descriptions, from a file, a list of such lines, or a mapping.

    >>> read_classes(["milk", "aubergine: eggplant; a long purple vegetable"])
    {'milk': [], 'aubergine': ['eggplant', 'a long purple vegetable']}
    """
    if isinstance(source, Mapping):
        rows = [(n, [o] if isinstance(o, str) else list(o)) for n, o in source.items()]
    elif isinstance(source, str | Path):
        rows = _read_file(Path(source).expanduser())
    else:
        rows = [_parse(line) for line in source if line.strip()[:1] not in ("", "#")]
    if not rows:
        raise InputError("the list of classes is empty")
    if len(rows) > MAX_CLASSES:
        raise InputError(f"a model has at most {MAX_CLASSES} classes, got {len(rows)}")
    spellings: dict[str, str] = {}
    classes: dict[str, list[str]] = {}
    for name, others in rows:
        if not name or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
            raise InputError(f"the list of classes has a line without a readable name: {name!r}")
        own = classes.setdefault(spellings.setdefault(class_key(name), name), [])
        own += [text for text in others if text not in own]
    return classes


def _read_file(path: Path) -> list[Row]:
    if _NOT_TEXT.match(peek_text(path, 100)):
        raise InputError(f"{path} is not plain text; save it as a .txt or .csv file, a name a line")
    text = read_text(path, _MOST_BYTES).replace("\u200b", "")
    if path.suffix.lower() in YAML_SUFFIXES or re.search(r"^(nc: *\d|names: *\[)", text, re.M):
        return [(name, []) for name in read_yaml(path).names.values()]
    lines = [line.strip() for line in text.split("\n")]
    lines = [line for line in lines if line and not line.startswith(("#", "sep=", "```"))]
    if path.suffix.lower() in (".csv", ".tsv"):
        return _read_sheet(path, lines)
    lines = _without_markup(lines)
    if lines and _is_header(re.split("[:\t,;]", lines[0])):
        if re.search("[\t,;]", lines[0]):
            return _read_sheet(path, lines)
        lines = lines[1:]
    rows = [_parse(line.rstrip(",;")) for line in lines]
    for line, (name, _) in zip(lines, rows, strict=True):
        is_several = len(re.findall("[,;\uff0c\u3001]", name)) > 1 or re.search("[;\uff1b]", name)
        if (is_several or ("," in name and len(rows) == 1)) and not line.startswith('"'):
            raise InputError(
                f"{path}: {name!r} could be one class or several; put each class on its own line, "
                "or quotes around a name that has commas"
            )
    return rows


def _without_markup(lines: list[str]) -> list[str]:
    """The lines without bullets, numbers, or the headings of a list that has bullets."""
    if any(map(_BULLET.match, lines)):
        lines = [
            line for line in lines if _BULLET.match(line) or not line.strip("*_").endswith(":")
        ]
        lines = [line[match.end() :] if (match := _BULLET.match(line)) else line for line in lines]
    numbered = [re.fullmatch(r"(\d+)[\s:,]+(\S.*)", line) for line in lines]
    numbers = [int(match[1]) for match in numbered if match]
    if len(lines) > 1 and numbers in (list(range(len(lines))), list(range(1, len(lines) + 1))):
        lines = [match[2] for match in numbered if match]
    return [line.replace("**", "").replace("`", "") for line in lines]


def _read_sheet(path: Path, lines: list[str]) -> list[Row]:
    """The names are in the first column that is not a number, or in the one that is headed so."""
    delimiter = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
    # A list in our own form may have been saved as a sheet of one column.
    if any(re.match(r'"?[^\t;,]+:', line) for line in lines):
        return [_parse(line.strip(",;")) for line in lines if not _is_header([line])]
    try:
        rows = list(
            csv.reader(
                (f"{line}\n" for line in lines),
                delimiter=delimiter,
                skipinitialspace=True,
                strict=True,
            )
        )
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from error
    rows = [[" ".join(cell.split()) for cell in row] for row in rows if any(row)]
    start = next((at for at, row in enumerate(rows[:5]) if _is_header(row)), None)
    if start is not None:
        header, rows = rows[start], rows[start + 1 :]
        names = [at for at, cell in enumerate(header) if _NAME_HEADING.fullmatch(cell)]
        first = next((at for at in names if "name" in header[at].lower()), names[0])
        others = [at for at, cell in enumerate(header) if _DESCRIPTION_HEADING.fullmatch(cell)]
        rows = [[row[at] if at < len(row) else "" for at in (first, *others)] for row in rows]
    elif all(len(row) > 1 and row[0].isdigit() for row in rows):
        rows = [row[1:] for row in rows]
    return [_parse("\t".join(row)) for row in rows]


def _is_header(cells: Sequence[str]) -> bool:
    """Whether a line names columns. "food" with a description of it is a class."""
    cells = [cell.strip(' "') for cell in cells if cell.strip(' "')]
    has_names = any(map(_NAME_HEADING.fullmatch, cells))
    return has_names and all(len(cell.split()) <= 2 for cell in cells)


def _parse(line: str) -> Row:
    # A spreadsheet puts quotes around a cell that holds a comma, and a tab between two cells.
    name, *rest = re.split(_COLONS, line.strip(" \n"), maxsplit=1)
    parts = [name, *re.split(_SEMICOLONS, "".join(rest))]
    name, *others = (" ".join(part.split()).strip('"') for part in parts)
    return class_name(name), list(filter(None, others))
