"""How many edited copies of training photos are still scored, and how many new photos are not."""

import tempfile
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

from data_tools.datasets.grouping import group_photos
from data_tools.datasets.inspection import inspect_listing, inspect_unlabelled
from data_tools.datasets.training_photos import TrainingPhotos
from data_tools.duplicates.matching import copy_edits, find_links
from data_tools.formats.listing import Listing, Photo
from data_tools.images.decode import read_photo
from data_tools.images.find import find_photos
from data_tools.images.index import open_index
from data_tools.support import cli
from data_tools.support.errors import InputError
from results.benchmarks.common import benchmark_parser, record
from results.benchmarks.edits import EDITS, augmented, save_edit

_SETS = {
    "fridgesnap9": "fridgesnap9",
    "packs25": "packs25",
    "lunch-trays": "lunch-trays/Images/img_dir",
    "products": "food-scenes/products/images",
}
_MOST_PHOTOS, _COPIES_OF_A_KIND, _BRIGHTENED, _SEED = 3000, 40, 300, 1


def _write_copies(originals: list[Photo], folder: Path, rng: np.random.Generator) -> None:
    """Each copy's stem starts with its original's digest."""
    for edit in (*EDITS, "trimmed", "augmented"):
        for at in rng.choice(len(originals), _COPIES_OF_A_KIND, replace=False):
            photo, stem = read_photo(originals[at].path), folder / f"{originals[at].digest}-{edit}"
            if edit == "trimmed":
                box = np.multiply((0.03, 0.03, 0.97, 0.97), photo.size * 2)
                photo.resize(photo.size, Image.Resampling.BICUBIC, tuple(box)).save(f"{stem}.jpg")
            elif edit == "augmented":
                augmented(photo, rng).save(f"{stem}.jpg", quality=80)
            else:
                save_edit(photo, edit, stem, rng)


def _brightened(originals: list[Photo], folder: Path) -> list[Photo]:
    folder.mkdir()
    for photo in originals:
        brighter = ImageEnhance.Brightness(read_photo(photo.path)).enhance(1.2)
        brighter.save(folder / f"{photo.digest}.jpg", quality=88)
    return inspect_unlabelled(folder).photos


def _scored(known: TrainingPhotos, photos: list[Photo]) -> int:
    """Each photo is judged alone, so that no copy is found through another."""
    count = 0
    for photo in photos:
        with suppress(InputError):
            count += len(known.unseen([photo]))
    return count


def _measure(folder: Path) -> dict[str, float]:
    rng, paths = np.random.default_rng(_SEED), list(find_photos(folder))
    chosen = [Photo(paths[at], "", "") for at in rng.permutation(len(paths))[:_MOST_PHOTOS]]
    photos = group_photos(inspect_listing(Listing("", folder, chosen))[0].photos)[0]
    train, rest = photos[: len(photos) * 2 // 3], photos[len(photos) * 2 // 3 :]
    trained_sets = {photo.copy_set for photo in train}
    new = [photo for photo in rest if photo.copy_set not in trained_sets]
    known = TrainingPhotos.of(train)
    with tempfile.TemporaryDirectory() as scratch, open_index() as index:
        _write_copies(train, Path(scratch), rng)
        copies = inspect_unlabelled(Path(scratch)).photos
        find_links(index, [photo.digest for photo in copies])
        found = [p for p in copies if copy_edits(index, p.digest, p.name.partition("-")[0])]
        brightened = _brightened(train[:_BRIGHTENED], Path(scratch, "brightened"))
    return {
        "training_photos": len(train),
        "copies_that_dedup_finds": len(found),
        "copies_scored": _scored(known, found) / len(found),
        "brightened_scored": _scored(known, brightened) / len(brightened),
        "new_photos": len(new),
        "new_left_out": 1 - _scored(known, new) / len(new),
        "seed": _SEED,
    }


def main(arguments: Namespace) -> None:
    rows = [{"data": name, **_measure(arguments.data / path)} for name, path in _SETS.items()]
    record("benchmarks/training_copies", rows)


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("training_copies", __doc__), main)
