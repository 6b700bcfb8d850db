"""Measure how much leaks across our splits, and how far they move when photos are removed."""

import tempfile
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from data_tools.datasets.grouping import group_photos
from data_tools.datasets.manifest import load_manifest
from data_tools.datasets.splits import complete_splits
from data_tools.formats.listing import Photo
from data_tools.images.decode import read_photo
from data_tools.support import cli
from data_tools.support.console import print_table
from data_tools.support.files import write_csv
from results.benchmarks.edits import augmented, save_edit

_COPIES = 3
Edit = Callable[[Image.Image, Path, np.random.Generator], object]
_EDITS: dict[str, Edit] = {
    "tilted, sheared and recoloured": lambda photo, stem, rng: augmented(photo, rng).save(
        f"{stem}.jpg", quality=80
    ),
    "cropped and mirrored": lambda photo, stem, rng: save_edit(
        ImageOps.mirror(photo) if rng.random() < 0.5 else photo, "cropped", stem, rng
    ),
}


def leaked_share(photos: list[Photo], edit: Edit, rng: np.random.Generator) -> float:
    """The share of test photos with a copy in another split, given edited copies of each photo."""
    with tempfile.TemporaryDirectory() as scratch:
        for number, photo in enumerate(photos):
            Path(scratch, photo.label).mkdir(exist_ok=True)
            for copy in range(_COPIES):
                edit(read_photo(photo.path), Path(scratch, photo.label, f"{number}_{copy}"), rng)
        table = load_manifest(scratch).table()
    source, is_test = table.path.str.rpartition("_")[0], table.split == "test"
    return float(source[is_test].isin(source[~is_test]).mean())


def moved_share(photos: list[Photo], rng: np.random.Generator) -> float:
    """The share of the other photos that change split when one of each class is removed."""
    removed = {photos[at].label: photos[at] for at in rng.permutation(len(photos))}
    rest = [replace(photo, split="") for photo in photos if photo is not removed[photo.label]]
    before = {photo.name: photo.split for photo in photos}
    after = complete_splits(group_photos(rest)[0], 0)
    return float(np.mean([photo.split != before[photo.name] for photo in after]))


def parser() -> cli.Parser:
    parser = cli.Parser("results.benchmarks.leaks", __doc__)
    parser.add_argument("data", metavar="DIR", nargs="+", help="class folders")
    parser.add_argument("--out", type=Path, required=True, help="CSV file to write")
    parser.add_argument("--limit-per-class", type=cli.positive, default=60)
    return parser


def main(arguments: Namespace) -> None:
    rows, rng = [], np.random.default_rng(0)
    for data in arguments.data:
        manifest = load_manifest(data, arguments.limit_per_class)
        photos = manifest.photos
        series = pd.DataFrame(photos).groupby("group").copy_set.transform("nunique") > 1
        rows.append(
            {"data": manifest.title, "photos": len(photos), "in_series": series.mean()}
            | {f"leaked when {name}": leaked_share(photos, e, rng) for name, e in _EDITS.items()}
            | {"moved": np.mean([moved_share(photos, rng) for _ in range(3)]), "seed": 0}
        )
    print_table("Shares of the photos", pd.DataFrame(rows))
    write_csv(arguments.out, pd.DataFrame(rows))


if __name__ == "__main__":
    cli.run(parser, main)
