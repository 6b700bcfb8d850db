"""The segmenter by its number of drawn masks, with and without the foods' names."""

import shutil
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

import segmentation as api
from data_tools.datasets.mask_set import Pair, load_masks
from data_tools.support import cli
from data_tools.support.files import write_text
from results.benchmarks.common import benchmark_parser, record


def write_masks(folder: Path, classes: Sequence[str], pairs: Sequence[Pair]) -> Path:
    """A data set of just these pairs, each in its own split."""
    write_text(folder / "classes.txt", "\n".join(classes))
    for pair in pairs:
        photos, masks = (folder / part / pair.photo.split for part in ("images", "masks"))
        photos.mkdir(parents=True, exist_ok=True)
        masks.mkdir(parents=True, exist_ok=True)
        stem = pair.photo.digest[:16]
        shutil.copyfile(pair.photo.path, photos / f"{stem}{pair.photo.path.suffix}")
        Image.fromarray(pair.labels()).save(masks / f"{stem}.png")
    return folder


def _curve(source: str, runs: Path, whole_run: str) -> Iterator[dict]:
    data = load_masks(source)
    pool = sorted(data.part("train"), key=lambda pair: pair.photo.digest)

    def miou(count: int, with_names: bool) -> float:
        name = f"{data.title}-{count}"
        folder = write_masks(runs / name, data.classes, [*pool[:count], *data.part("test")])
        out = runs / f"{name}-{'names' if with_names else 'alone'}"
        run = api.train(
            folder if count else None, out, classes=data.classes if with_names else None
        )
        if not count:
            return api.evaluate(run.folder, folder).scores["miou"]
        # Of a run's models, the one that validation prefers is kept.
        kept = max(run.records(), key=lambda each: each.results.get("val_miou", -1))
        return kept.results["test_miou"]

    for count in (0, 5, 20, 50):
        yield {"data": data.title, "masks": count} | {
            "names_and_masks": miou(count, True),
            "masks_alone": miou(count, False) if count else None,
        }
    whole = api.train(source, runs.parent / whole_run).table("scores").miou[0]
    yield {"data": data.title, "masks": "all", "masks_alone": whole}


def main(arguments: Namespace) -> None:
    runs = arguments.runs / "few-masks"
    trays = _curve(str(arguments.data / "lunch-trays"), runs, "segmenter")
    dishes = _curve(f"labelme:{arguments.data / 'lunch-dishes'}", runs, "dishes")
    record("segmentation/few_masks", [*trays, *dishes])


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("few_masks", __doc__), main)
