"""Tables as LaTeX, which needs only the booktabs package."""

import re

import pandas as pd

from data_tools.support.console import format_cell

_COMMANDS = {
    "\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "<": "textless",
    ">": "textgreater", "|": "textbar",
}  # fmt: skip


def to_latex(table: pd.DataFrame) -> str:
    r"""A `tabular` with three decimals, escaped text, and nothing in the place of a missing value.

    Args:
        table: Any table of a run.

    Returns:
        The LaTeX source.

    >>> to_latex(pd.DataFrame({"model": ["a_b"], "accuracy": [0.5]})).splitlines()[4]
    'a\\_b & 0.500 \\\\'
    """

    def row(cells: object) -> str:
        return " & ".join(_escaped(format_cell(cell)) for cell in cells) + r" \\"  # type: ignore

    columns = "".join("r" if kind.kind in "iuf" else "l" for kind in table.dtypes)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    lines += [row(str(name).replace("_", " ") for name in table), r"\midrule"]
    lines += map(row, table.astype(object).itertuples(index=False))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _escaped(text: str) -> str:
    def escape(match: re.Match) -> str:
        return rf"\{_COMMANDS[match[0]]}{{}}" if match[0] in _COMMANDS else rf"\{match[0]}"

    text = re.sub(r"[\\~^<>|&%$#_{}]", escape, " ".join(text.split()))
    # At the start of a row, these would be read as options of the line break before them.
    return re.sub(r"^([\[*])", r"{\1}", text)
