"""Progress and notes on standard error, results on standard output."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

if TYPE_CHECKING:
    import pandas as pd


_is_verbose = True


def set_verbose(verbose: bool) -> None:
    """Show or hide progress bars and notes. They are shown at first, on standard error.

    A run's report has its notes either way, and a result names its own `problem`.

    Args:
        verbose: False hides them.

    >>> set_verbose(False)
    >>> set_verbose(True)
    """
    global _is_verbose
    _is_verbose = verbose


def is_verbose() -> bool:
    return _is_verbose


def say(message: str) -> None:
    if _is_verbose:
        tqdm.write(message, file=sys.stderr)


def progress(
    items: Iterable[Any] | None, title: str, total: int | None = None, unit: str = "photo"
) -> tqdm:
    """A bar with the time remaining. In a log it is written twice a minute."""
    interval = 0.2 if sys.stderr.isatty() else 30
    timing = {"mininterval": interval, "delay": interval}
    return tqdm(items, title, total, leave=False, unit=unit, disable=not _is_verbose, **timing)


def format_cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) < 100 else f"{value:.0f}"
    return str(value)


def print_table(title: str, table: "pd.DataFrame") -> None:
    print(f"\n{title}\n{table.astype(object).map(format_cell).to_string(index=False)}")


def counted(count: int, noun: str, plural: str = "") -> str:
    """A number with its noun, as in "1 photo" and "1,200 photos"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {plural or noun + 's'}"


def listed(names: Iterable[str], most: int = 8) -> str:
    """The first few names, and how many others there are."""
    names = list(names)
    shown = ", ".join(names[:most])
    if len(names) > most:
        return f"{shown} and {len(names) - most:,} more"
    return shown
