"""Segmenting with no drawn mask: from names, through a student, from boxes, and leftovers."""

import shutil
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import segmentation as api
from data_tools.datasets.mask_set import MaskSet, load_masks
from data_tools.datasets.sources import read_source
from data_tools.images.masks import read_labels
from data_tools.support import cli
from results.benchmarks.common import benchmark_parser, record
from results.benchmarks.detection import write_boxes
from results.benchmarks.few_masks import write_masks


def _row(model: Path, title: str, data: str, folder: Path) -> dict:
    scores = api.evaluate(model, folder).scores
    return {"data": data, "model": title} | {
        name: scores[name] for name in ("photos", "miou", "miou_low", "miou_high")
    }


def _without_drawing(data: MaskSet, source: Path, runs: Path) -> Iterator[dict]:
    """Each learns from the training photos without their masks, and is scored on the test split."""
    test = write_masks(runs / "test", data.classes, data.part("test"))
    photos = [pair.photo for pair in data.pairs if pair.photo.split != "test"]
    boxes = write_boxes(runs / "boxes", read_source(source), photos)
    shutil.copytree(boxes / "images", runs / "unlabelled", dirs_exist_ok=True)
    student = api.train(
        None, runs / "student", classes=data.classes, unlabelled=runs / "unlabelled"
    )
    models = {
        "names": runs / data.title,
        f"its student, on {len(photos)} photos": student.folder,
        f"boxes of {len(photos)} photos": api.train(boxes, runs / "from-boxes").folder,
    }
    for title, model in models.items():
        yield _row(model, title, f"{data.title}, test", test)


def _leftover_errors(model: Path, folder: Path) -> dict:
    """Against the ratio of the true masks' areas. A food that was missed counts as none left."""
    table, errors, missed = api.leftovers(model, folder / "pairs.csv").table, [], 0
    found = table.set_index(["after", "food"]).share_left
    classes = api.load_segmenter(model).classes
    for pair in pd.read_csv(folder / "pairs.csv").itertuples():
        before, after = (
            read_labels(folder / "masks" / f"{Path(name).stem}.png")
            for name in (pair.before, pair.after)
        )
        for food in np.unique(before[before > 0]):
            true = min(1, np.mean(after == food) / np.mean(before == food))
            missed += (pair.after, classes[food]) not in found
            errors.append(abs(found.get((pair.after, classes[food]), 0) - true))
    return {"servings": len(errors), "missed": missed, "mean_error": np.mean(errors)} | {
        "not_served": len(table) - len(errors) + missed
    }


def main(arguments: Namespace) -> None:
    runs, rows = arguments.runs / "outlines", []
    for name in ("leftovers", "ingredients"):
        folder = arguments.data / name
        model = api.train(None, runs / name, classes=folder / "classes.txt").folder
        rows.append(_row(model, "names", name, folder))
    errors = _leftover_errors(runs / "leftovers", arguments.data / "leftovers")
    record("segmentation/leftovers", [errors])
    source = arguments.data / "ingredients"
    record("segmentation/outlines", [*rows, *_without_drawing(load_masks(source), source, runs)])


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("outlines", __doc__), main)
