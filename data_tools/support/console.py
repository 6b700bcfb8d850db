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
