"""A list of classes: a name a line, and after a colon any descriptions or other names.

It may also be a table, a list with bullets, numbers or headings, or a YOLO data set's YAML.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from data_tools.formats.yolo_config import YAML_SUFFIXES, read_yaml
from data_tools.support.errors import InputError
from data_tools.support.files import peek_text, read_text
from data_tools.support.names import class_key, class_name
from fridgesnap_ml.core.class_tables import is_header, read_table

MAX_CLASSES = 5000
Classes = str | Path | Sequence[str] | Mapping[str, Sequence[str]]
Row = tuple[str, list[str]]  # a name, and its descriptions

_MOST_BYTES = 2_000_000
_BULLET = re.compile(r"(?:[-*+\u2022\u2013\u25e6]|\d+[.)])\s+(?:\[[ xX]\]\s+)?")
_NOT_TEXT = re.compile(r"\s*(\{\\rtf|PK\x03\x04|%PDF|<(!doctype|html|\?xml)|[\[{]\s*[\"{])", re.I)
# With their full-width forms. A colon between digits, as in "soup 2:1", is part of the name.
_COLONS, _SEMICOLONS = "(?<!\\d):|:(?!\\d)|[\uff1a\t]", "[;\uff1b\t]"
_UNDERLINE = re.compile(r"[-=_*]{3,}")


def read_classes(source: Classes) -> dict[str, list[str]]:
    """Each name with its descriptions, from a file, a list of such lines, or a mapping.

    >>> read_classes(["milk", "aubergine: eggplant; a long purple vegetable"])
    {'milk': [], 'aubergine': ['eggplant', 'a long purple vegetable']}
    """
    if hasattr(source, "columns"):
        raise InputError("classes are one list of names, so pass one column of the DataFrame")
    if isinstance(source, Mapping) and all(isinstance(key, int) for key in source):
        rows = [_parse(str(source[key])) for key in sorted(source)]
    elif isinstance(source, Mapping):
        rows = [(n, [o] if isinstance(o, str) else list(o)) for n, o in source.items()]
    elif isinstance(source, str | Path):
        rows = _read_file(Path(source).expanduser())
    else:
        rows = [_parse(line) for line in map(str, source) if line.strip()[:1] not in ("", "#")]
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
    lines = [line.strip(" ") for line in text.split("\n")]
    lines = [x for x in lines if x.strip() and not x.lstrip().startswith(("#", "sep=", "```"))]
    if lines and _is_table(path, lines):
        return [_parse_cells(*row) for row in read_table(path, lines)]
    lines = _without_markup(path, [line.strip().rstrip(",;") for line in lines])
    if lines and is_header([lines[0].rstrip(":")]):
        lines = lines[1:]
    rows = [_parse(line) for line in lines]
    for line, (name, _) in zip(lines, rows, strict=True):
        is_several = len(re.findall("[,;\uff0c\u3001]", name)) > 1 or re.search("[;\uff1b]", name)
        if (is_several or ("," in name and len(rows) == 1)) and not line.startswith('"'):
            raise InputError(
                f"{path}: {name!r} could be one class or several; put each class on its own line, "
                "or quotes around a name that has commas"
            )
    return rows


def _is_table(path: Path, lines: list[str]) -> bool:
    first = lines[0].strip(",;\t")
    if re.search("[\t,;|]", first) and is_header(re.split("[\t,;|]", first)):
        return True
    # A list in our own form may have been saved as a sheet of one column.
    if any(re.search(_COLONS, re.split("[\t,;]", line.strip())[0]) for line in lines):
        return False
    # People put a space after a comma, and programs do not.
    has_cells = len(lines) > 1 and all(re.search(r"^\||\S[,\t]\S", line) for line in lines)
    return has_cells or path.suffix.lower() in (".csv", ".tsv")


def _without_headings(path: Path, lines: list[str]) -> list[str]:
    """Drop the headings of a list's parts: lines that are underlined, or that end in a colon."""
    lines = [
        line
        for line, below in zip(lines, [*lines[1:], ""], strict=False)
        if not (_UNDERLINE.fullmatch(line) or _UNDERLINE.fullmatch(below))
    ]
    ends_in_colon = [line.strip("*_").endswith((":", "\uff1a")) for line in lines]
    if not any(ends_in_colon) or all(re.search(_COLONS, line) for line in lines):
        return lines
    if not ends_in_colon[0]:
        raise InputError(
            f"{path}: {lines[ends_in_colon.index(True)]!r} could be a heading or a class; start a "
            "heading with #, or remove a class's colon"
        )
    return [line for line, is_heading in zip(lines, ends_in_colon, strict=True) if not is_heading]


def _without_markup(path: Path, lines: list[str]) -> list[str]:
    """The lines without bullets, numbers or headings."""
    if any(map(_BULLET.match, lines)):
        lines = [
            line for line in lines if _BULLET.match(line) or not line.strip("*_").endswith(":")
        ]
        lines = [line[match.end() :] if (match := _BULLET.match(line)) else line for line in lines]
    lines = _without_headings(path, lines)
    numbered = [re.fullmatch(r"(\d+)[\s:,]+(\S.*)", line) for line in lines]
    numbers = [int(match[1]) for match in numbered if match]
    if len(lines) > 1 and numbers in (list(range(len(lines))), list(range(1, len(lines) + 1))):
        lines = [match[2] for match in numbered if match]
    return [line.replace("**", "").replace("`", "") for line in lines]


def _parse(line: str) -> Row:
    # A spreadsheet puts quotes around a cell that holds a comma, and a tab between two cells.
    name, *rest = re.split(_COLONS, line.strip(" \n"), maxsplit=1)
    return _parse_cells(name, *rest)


def _parse_cells(name: str, *descriptions: str) -> Row:
    parts = [name, *re.split(_SEMICOLONS, ";".join(descriptions))]
    name, *others = (" ".join(part.split()).strip('"') for part in parts)
    return class_name(name), list(filter(None, others))
