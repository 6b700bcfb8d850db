"""A list of classes that is a table: which column has the names, and which describe them."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from data_tools.support.console import listed
from data_tools.support.errors import InputError

_FOOD = r"foods?|items?|products?|ingredients?|dish(es)?|meals?"
# Headings of the column of names. An earlier pattern wins, so "Category,Food" gives the foods.
_NAME_HEADINGS = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"((class|label|{_FOOD})[ _]?)?names?",
        rf"class(es)?|labels?|(food[ _]?)?({_FOOD})",
        r"categor(y|ies)([ _]?names?)?",
    )
]
_DESCRIPTION_HEADING = re.compile(r"desc.*|other[ _]?names?|synonyms?|alias(es)?|prompts?", re.I)
_QUANTITY = re.compile(r"[$£€]?\s*-?\d[\d.,]*\s*([$£€%]|k?g|m?l|kcal)?", re.I)
_HEADER_SEARCH_ROWS = 5


def is_header(cells: Sequence[str]) -> bool:
    """Whether a line names columns. "food" with a long description of it is a class."""
    cells = [cell.strip(' "') for cell in cells]
    has_names = any(heading.fullmatch(cell) for heading in _NAME_HEADINGS for cell in cells)
    return has_names and all(len(cell.split()) <= 3 for cell in cells)


def read_table(path: Path, lines: list[str]) -> list[list[str]]:
    """Each class's name and then its descriptions."""
    rows = _split_cells(path, lines)
    header = [""] * len(rows[0])
    start = next((at for at, row in enumerate(rows[:_HEADER_SEARCH_ROWS]) if is_header(row)), None)
    if start is None and any(_heads_numbers(column) for column in zip(*rows, strict=True)):
        start = 0
    if start is not None:
        header, rows = rows[start], rows[start + 1 :]
    if not rows:
        return []
    columns = list(zip(*rows, strict=True))
    filled = [at for at, column in enumerate(columns) if any(column)]
    texts = [at for at in filled if not _are_numbers(columns[at])] or filled[:1]
    if start is None:
        names, *others = texts
    else:
        others = [at for at in texts if _DESCRIPTION_HEADING.fullmatch(header[at])]
        candidates = [at for at in filled if at in texts or is_header([header[at]])]
        names = _name_column(path, header, [at for at in candidates if at not in others], texts)
    # A column that repeats itself beside other text is more likely the foods' categories.
    rivals = [at for at in texts if at != names and not _DESCRIPTION_HEADING.fullmatch(header[at])]
    is_named = any(heading.fullmatch(header[names]) for heading in _NAME_HEADINGS[:2])
    if rivals and not is_named and (start is not None or len(set(columns[names])) < len(rows)):
        raise _which_column(path, [header[at] or columns[at][0] for at in (names, *rivals)])
    return [[row[at] for at in (names, *others)] for row in rows]


def _split_cells(path: Path, lines: list[str]) -> list[list[str]]:
    """Rows of equal length, without blank ones or the rule under a Markdown table's header."""
    delimiter = max("\t;,|", key=lambda mark: sum(mark in line for line in lines))
    reader = csv.reader(
        (f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    try:
        rows = [[" ".join(cell.split()) for cell in row] for row in reader]
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from error
    rows = [row for row in rows if "".join(row).strip("-:")] or [[""]]
    width = max(map(len, rows))
    return [row + [""] * (width - len(row)) for row in rows]


def _are_numbers(cells: Sequence[str]) -> bool:
    return any(cells) and all(_QUANTITY.fullmatch(cell) for cell in cells if cell)


def _heads_numbers(column: Sequence[str]) -> bool:
    return bool(column[0]) and not _are_numbers(column[:1]) and _are_numbers(column[1:])


def _name_column(path: Path, header: list[str], candidates: list[int], texts: list[int]) -> int:
    """Choose by heading. Numbers are names only where no column of text could be."""
    candidates = [at for at in candidates if at in texts] or candidates or texts
    for heading in _NAME_HEADINGS:
        if found := [at for at in candidates if heading.fullmatch(header[at])]:
            if len(found) > 1:
                raise _which_column(path, [header[at] for at in found])
            return found[0]
    return candidates[0]


def _which_column(path: Path, columns: list[str]) -> InputError:
    return InputError(
        f"{path}: which column has the classes, of {listed(map(repr, columns))}? Head that one "
        "'name', and any that describe them 'description'"
    )
