"""Time the duplicate finder from an empty cache, on a folder and on larger sets made from it."""

import tempfile
from argparse import Namespace
from pathlib import Path

import pandas as pd

from data_tools.images.find import find_photos
from data_tools.support import cli
from data_tools.support.console import print_table
from data_tools.support.files import temporary_cache, write_csv
from data_tools.support.machine import describe_processor, measure
from results.benchmarks.derive import derive_photos
from results.benchmarks.duplicate_recall import build_set, score

_HIDDEN = 270  # photos that hide among the collages, each with an edited copy


def parser() -> cli.Parser:
    parser = cli.Parser("results.benchmarks.duplicate_scale", __doc__)
    parser.add_argument("data", metavar="DIR", type=Path, help="class folders")
    parser.add_argument("hidden", type=Path, help="other photos, to hide among the derived ones")
    parser.add_argument("--out", type=Path, required=True, help="CSV file to write")
    parser.add_list("--photos", cli.positive, "sizes of the derived sets (default: 10000 100000)")
    return parser


def _recall(table: Path) -> float:
    found = pd.read_csv(table)
    hidden = found[found.path.str.startswith("hidden/")]
    groups = [[Path(path).name for path in group.path] for _, group in hidden.groupby("group")]
    return score(groups, _HIDDEN)["recall"]


def main(arguments: Namespace) -> None:
    rows = []
    for count in (None, *(arguments.photos or (10_000, 100_000))):
        with tempfile.TemporaryDirectory() as scratch, temporary_cache():
            folder, name = arguments.data, arguments.data.name
            if count:
                folder, name = Path(scratch, "photos"), f"collages of {name}"
                derive_photos(arguments.data, folder, count - 2 * _HIDDEN)
                (folder / "hidden").mkdir()
                build_set(arguments.hidden, folder / "hidden", _HIDDEN, seed=0)
            first, again = (
                measure("data_tools.dedup", [folder, "--out", Path(scratch, "out")])
                for _ in range(2)
            )
            photos = len(list(find_photos(folder)))
            recall = _recall(Path(scratch, "out/duplicates.csv")) if count else None
        rows.append((name, photos, first.seconds, again.seconds, first.peak_gb, recall))
        table = pd.DataFrame(
            rows, columns=["data", "photos", "seconds", "seconds_again", "peak_gb", "recall"]
        )
        write_csv(arguments.out, table.assign(hardware=describe_processor()))
    print_table("Finding duplicates", table)


if __name__ == "__main__":
    cli.run(parser, main)
