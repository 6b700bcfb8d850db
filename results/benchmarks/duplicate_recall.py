"""Edit some photos of any folder, and see which duplicate finders pair each edit with its photo."""

import shutil
import tempfile
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from data_tools.duplicates.findings import find_duplicates
from data_tools.images.decode import read_photo
from data_tools.images.find import find_photos
from data_tools.images.index import Facts, open_index
from data_tools.support import cli
from data_tools.support.console import print_table, say
from data_tools.support.files import temporary_cache, write_csv
from data_tools.support.machine import describe_processor
from results.benchmarks.edits import EDITS, save_edit

Groups = list[list[str]]  # file names


def build_set(source: Path, folder: Path, count: int, seed: int) -> dict[int, Path]:
    """Write `<n>-original` and `<n>-<edit>` for `count` photos, and return each one's source."""
    rng, paths = np.random.default_rng(seed), list(find_photos(Path(source)))
    with open_index() as index:
        found = zip(paths, index.inspect(paths), strict=True)
        distinct = list({f.digest: path for path, f in found if isinstance(f, Facts)}.values())
    chosen = dict(enumerate(distinct[at] for at in rng.permutation(len(distinct))[:count]))
    for number, path in chosen.items():
        shutil.copyfile(path, folder / f"{number}-original{path.suffix}")
        edit = EDITS[number % len(EDITS)]
        save_edit(read_photo(path), edit, folder / f"{number}-{edit}", rng)
    return chosen


def score(groups: Groups, count: int) -> dict[str, float]:
    """Recall by edit, and how many source photos were joined to another source photo."""
    found, joined = set(), 0
    for group in groups:
        sources = [int(name.split("-")[0]) for name in group]
        found |= {source for source in sources if sources.count(source) == 2}
        joined += len(set(sources)) - 1
    hits = defaultdict(list)
    for number in range(count):
        hits[EDITS[number % len(EDITS)]].append(number in found)
    by_edit = {edit: float(np.mean(values)) for edit, values in hits.items()}
    return {"recall": len(found) / count, "sources_joined": joined, **by_edit}


def _ours(folder: Path, method: str = "confirmed", threshold: int | None = None) -> Groups:
    with temporary_cache():
        table = find_duplicates(folder, method, threshold).table
    return [list(group.path) for _, group in table.groupby("group")]


def _cleanvision(folder: Path) -> Groups:
    lab = cli.require_extra("cleanvision", "peers").Imagelab(data_path=str(folder), verbose=False)
    lab.find_issues({"near_duplicates": {}, "exact_duplicates": {}}, verbose=False)
    sets = lab.info["near_duplicates"]["sets"] + lab.info["exact_duplicates"]["sets"]
    return [list(names) for names in {frozenset(Path(p).name for p in paths) for paths in sets}]


_FINDERS: dict[str, Callable[[Path], Groups]] = {
    "cleanvision": _cleanvision,
    "pHash at 4": partial(_ours, method="perceptual", threshold=4),
    "pHash at 10": partial(_ours, method="perceptual", threshold=10),
    "ours": _ours,
}


def parser() -> cli.Parser:
    parser = cli.Parser("results.benchmarks.duplicate_recall", __doc__)
    parser.add_argument("data", metavar="DIR", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="CSV file to write")
    parser.add_argument("--photos", type=cli.positive, default=900)
    parser.add_argument("--seed", type=cli.seed, default=0)
    return parser


def main(arguments: Namespace) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        sources = build_set(arguments.data, Path(scratch), arguments.photos, arguments.seed)
        for name, finder in _FINDERS.items():
            start = time.perf_counter()
            groups = finder(Path(scratch))
            seconds = time.perf_counter() - start
            rows.append({"finder": name, **score(groups, len(sources)), "seconds": seconds})
    # The folder may hold real copies of its own, so our joins are named for a person to look at.
    for group in groups:
        if len(joined := {str(sources[int(name.split("-")[0])]) for name in group}) > 1:
            say(f"Joined by ours: {' '.join(sorted(joined))}")
    table = pd.DataFrame(rows)
    print_table("Recall of edited copies", table)
    settings = {"data": arguments.data.name, "photos": len(sources), "seed": arguments.seed}
    write_csv(arguments.out, table.assign(**settings, hardware=describe_processor()))


if __name__ == "__main__":
    cli.run(parser, main)
