"""Progress and notes on standard error, results on standard output."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

if TYPE_CHECKING:
    import pandas as pd


def say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def progress(
    items: Iterable[Any] | None, title: str, total: int | None = None, unit: str = "photo"
) -> tqdm:
    """A bar with the time remaining. In a log it is written twice a minute."""
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(items, title, total, leave=False, unit=unit, mininterval=interval, delay=interval)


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
