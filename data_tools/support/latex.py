"""Tables as LaTeX, which needs only the booktabs package."""

import re
from collections.abc import Iterable

import pandas as pd

from data_tools.support.console import format_cell

_COMMANDS = {
    "\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "<": "textless",
    ">": "textgreater", "|": "textbar",
}  # fmt: skip
# The page of LaTeX's article class holds about this many characters of small type, and rows.
_LINE, _ROWS = 70, 40
_COLUMN_GAP = 2
_LONGEST_CELL = 26  # longer text is wrapped


def to_latex(table: pd.DataFrame) -> str:
    r"""A `tabular` with three decimals, escaped text, and nothing in the place of a missing value.

    A table that is too wide or too long for a page becomes several. Each repeats the first column.

    Args:
        table: Any table of a run.

    Returns:
        The LaTeX source.

    >>> to_latex(pd.DataFrame({"model": ["a_b"], "accuracy": [0.5]})).splitlines()[4]
    'a\\_b & 0.500 \\\\'
    """

    texts = table.astype(object).map(format_cell)
    headings = [str(name).replace("_", " ").split() or [""] for name in table]
    widths, kinds = [], []
    for at, words in enumerate(headings):
        longest = max(map(len, texts.iloc[:, at]), default=0)
        widths.append(_COLUMN_GAP + max(min(longest, _LONGEST_CELL), *map(len, words)))
        kind = "r" if table.dtypes.iloc[at].kind in "iuf" else "l"
        kinds.append(f"p{{{_LONGEST_CELL / 2}em}}" if longest > _LONGEST_CELL else kind)

    def tabular(columns: list[int], rows: pd.DataFrame) -> str:
        lines = [
            r"{\small\setlength{\tabcolsep}{4pt}\noindent"
            rf"\begin{{tabular}}{{{''.join(kinds[at] for at in columns)}}}",
            r"\toprule",
            _row(_stacked(headings[at]) for at in columns),
            r"\midrule",
            *(_row(map(_escaped, row)) for row in rows.iloc[:, columns].itertuples(index=False)),
        ]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", ""])

    starts = range(0, max(len(texts), 1), _ROWS)
    parts = [tabular(x, texts[start : start + _ROWS]) for x in _fitting(widths) for start in starts]
    return "\n\\medskip\n".join(parts)


def _fitting(widths: list[int]) -> list[list[int]]:
    """The columns' positions in groups that each fit a line, and begin with the first column."""
    groups = [[0]]
    for at in range(1, len(widths)):
        if len(groups[-1]) > 1 and sum(widths[x] for x in [*groups[-1], at]) > _LINE:
            groups.append([0])
        groups[-1].append(at)
    return groups


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _stacked(words: list[str]) -> str:
    """A heading with a word to a line, which keeps its column narrow."""
    lines = r"\\".join(map(_escaped, words))
    return rf"\shortstack{{{lines}}}" if words[1:] else lines


def _escaped(text: str) -> str:
    def escape(match: re.Match) -> str:
        return rf"\{_COMMANDS[match[0]]}{{}}" if match[0] in _COMMANDS else rf"\{match[0]}"

    text = re.sub(r"[\\~^<>|&%$#_{}]", escape, " ".join(text.split()))
    # At the start of a row, these would be read as options of the line break before them.
    return re.sub(r"^([\[*])", r"{\1}", text)
