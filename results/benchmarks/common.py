"""What the benchmarks on the real data share."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from data_tools.support import cli
from data_tools.support.console import print_table
from data_tools.support.files import write_csv
from data_tools.support.machine import describe_processor


def benchmark_parser(name: str, description: str | None) -> cli.Parser:
    parser = cli.Parser(f"results.benchmarks.{name}", description)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("runs", type=Path, help="the folder of the run folders")
    return parser


def record(name: str, rows: Iterable[Mapping[str, object]]) -> None:
    """Print a table, and write it to `results/<name>.csv`."""
    table = pd.DataFrame(list(rows))
    print_table(name, table)
    write_csv(
        Path(__file__).parents[1] / f"{name}.csv", table.assign(hardware=describe_processor())
    )
