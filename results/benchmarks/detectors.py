"""The trained detectors, beside `best` on the same boxes. Each is trained from an empty cache."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd

import fridgesnap_ml as api
from data_tools.datasets.crops import readable_boxes
from data_tools.datasets.sources import read_source
from data_tools.images.find import find_photos
from data_tools.support import cli
from data_tools.support.files import read_json, temporary_cache, write_json
from data_tools.support.machine import measure
from fridgesnap_ml.detection.data import with_boxes
from fridgesnap_ml.detection.evaluation import rank
from fridgesnap_ml.detection.training.confidence import RIGHT_OVERLAP
from results.benchmarks.common import benchmark_parser, record
from results.benchmarks.detection import split, write_boxes

RECIPES = ("detector", "mobile-detector")
COSTS = ("seconds", "gb")  # of the whole command, which `detector_speed` reports for the first two
_TEST_PHOTOS = {"one-fridge": 30, "products": 30, "second-fridge": 10}
_SCORES = ("photos", "f1", "f1_low", "f1_high", "box_ap50", "coco_ap50", "coco_ap")
Job = tuple[str, str, str, list[object]]  # the data, what is learnt from, the recipe, its options


def _jobs(scenes: Path, runs: Path) -> Iterator[Job]:
    for name, test_photos in _TEST_PHOTOS.items():
        data = readable_boxes(read_source(scenes / name))
        test, pool = split(data, test_photos)
        write_boxes(runs / f"{name}-test", data, test)
        is_main = name == "one-fridge"  # `detection` has its rows for `best`
        folders = {
            count: write_boxes(runs / f"{name}-{count}-photos", data, pool[:count])
            for count in ((len(pool), 20, 5) if is_main else (len(pool),))
        }
        names = ["--classes", folders[len(pool)] / "classes.txt"]
        for count, folder in folders.items():
            for recipe in RECIPES if is_main else (*RECIPES, "best"):
                yield name, f"{count} photos", recipe, ["--data", folder, *names]
        if is_main:
            unlabelled = ["--unlabelled", folders[len(pool)] / "images", *names]
            yield name, f"names and {len(pool)} unlabelled", RECIPES[1], unlabelled
            taught = f"20 photos and {len(pool) - 20} unlabelled"
            yield name, taught, RECIPES[1], ["--data", folders[20], *unlabelled]


def _calibration_error(model: api.Detector, test: Path) -> float:
    """The mean gap between probability and the share that is right, over ten bins of all boxes."""
    boxes = with_boxes(read_source(test))[1]
    found = [
        [api.Found(x.candidates, x.shares(result.size)) for x in (*result.foods, *result.unsure)]
        for result in model.predict(list(boxes))
    ]
    rankings = [rank(name, list(boxes.values()), found, RIGHT_OVERLAP) for name in model.classes]
    chances = np.array([each.probability for ranking in rankings for each in ranking.found])
    gaps = pd.Series(np.concatenate([ranking.hits for ranking in rankings]) - chances)
    return float(gaps.groupby(np.ceil(10 * chances)).sum().abs().sum() / max(len(gaps), 1))


def _row(job: Job, data: Path, runs: Path, folder: Path) -> dict[str, object]:
    name, learnt, recipe, options = job
    with temporary_cache():
        cost = measure("fridgesnap_ml.train", [*options, "--recipe", recipe, "--out", folder])
    scores = api.evaluate(folder, runs / f"{name}-test").scores
    row = {"data": name, "learnt_from": learnt, "recipe": recipe} | {x: scores[x] for x in _SCORES}
    if recipe in RECIPES:
        model = api.load_detector(folder)
        row["calibration_error"] = _calibration_error(model, runs / f"{name}-test")
        non_food = model.predict(list(find_photos(data / "non-food"))[1::3])
        row["non_food"] = fmean(bool(result.foods) for result in non_food)
        homes = model.predict(data / "food-scenes/home-fridges")
        row["foods_elsewhere"] = fmean(len(result.foods) for result in homes)
    return row | dict(zip(COSTS, (cost.seconds, cost.peak_gb), strict=True))


def main(arguments: Namespace) -> None:
    runs, rows = arguments.runs / "detection", []
    for job in _jobs(arguments.data / "food-scenes", runs):
        stem = "-".join(job[:3]).replace(" ", "-")
        if not (kept := runs / f"{stem}.json").exists():
            write_json(kept, _row(job, arguments.data, runs, runs / stem))
        rows.append({k: v for k, v in read_json(kept).items() if k not in COSTS})
    record("detection/detectors", rows)


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("detectors", __doc__), main)
