"""The detectors' speed and their exports, beside `detect` with a classifier and beside YOLO11n."""

import json
import subprocess
import timeit
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import fridgesnap_ml as api
from data_tools.images.find import find_photos
from data_tools.support import cli
from data_tools.support.files import read_json
from data_tools.support.machine import measure
from fridgesnap_ml.detection.recipes import RECIPES
from results.benchmarks.common import benchmark_parser, record
from results.benchmarks.detectors import COSTS

_EXPORTS = {
    "detector": [("litert", "int8"), ("onnx", "int8")],
    "mobile-detector": [("litert", "float16"), ("litert", "int8"), ("onnx", "float16")],
}
Row = dict[str, object]


def parser() -> cli.Parser:
    parser = benchmark_parser("detector_speed", __doc__)
    parser.add_argument("python", help="a Python with Ultralytics, OpenVINO, NNCF and ONNX Runtime")
    return parser


def _answering(model: Path, photos: list[Path]) -> Row:
    """Milliseconds a photo, decoding included, and the peak memory of the command on two."""
    loaded = api.load_classifier(model) if model.name.endswith("-0") else api.load_detector(model)

    def milliseconds(batches: list[list[Path]]) -> float:
        seconds = timeit.repeat(
            lambda: [api.detect(loaded, x) for x in batches], number=1, repeat=3
        )
        return 1000 * min(seconds) / sum(map(len, batches))

    row: Row = {
        "one_photo_ms": milliseconds([[x] for x in photos[::3]]),
        "a_folder_ms": milliseconds([photos]),
    }
    return row | {"gb": measure("fridgesnap_ml.detect", [model, *photos[:2]]).peak_gb}


def _ours(runs: Path, photos: list[Path]) -> Iterator[Row]:
    test = runs / "one-fridge-test"
    named = api.train(None, runs / "one-fridge-0", classes=test / "classes.txt").folder
    yield {"model": "a classifier and OWL-ViT", **_answering(named, photos[:6])}
    for recipe, exports in _EXPORTS.items():
        run, config = api.Run(runs / f"one-fridge-72-photos-{recipe}"), RECIPES[recipe]
        some = photos[: 24 if recipe == "detector" else None]
        epoch = np.median([each["seconds"] for each in run.records()[0].history])
        yield {"model": recipe, "setting": "model.keras", "size": config.size} | {
            "f1": api.evaluate(run.folder, test).scores["f1"],
            **_answering(run.folder, some),
            "training_ms": 1000 * epoch / config.shortest_epoch,
            **{f"train_{x}": read_json(run.folder.with_suffix(".json"))[x] for x in COSTS},
        }
        for format, quantize in exports:
            out = runs / f"{recipe}-{format}-{quantize}"
            exported = api.export(run.folder, out, format=format, quantize=quantize)
            yield {"model": recipe, "setting": f"{format}, {quantize}", "size": config.size} | {
                "f1": api.evaluate(out, test).scores["f1"],
                **_answering(out, some),
                "mb": exported.size / 1e6,
            }


def main(arguments: Namespace) -> None:
    api.set_verbose(False)
    photos = list(find_photos(arguments.data / "food-scenes/one-fridge/images"))
    job = {"paths": list(map(str, photos)), "sizes": [640, RECIPES["mobile-detector"].size]}
    command = [arguments.python, Path(__file__).with_name("yolo.py")]
    printed = subprocess.check_output(command, input=json.dumps(job), text=True)
    peers: dict[tuple, Row] = {}
    for work, setting, size, seconds in json.loads(printed.splitlines()[-1]):
        row = peers.setdefault(
            (setting, size), {"model": "YOLO11n", "setting": setting, "size": size}
        )
        row[f"{work.replace(' ', '_')}_ms"] = 1000 * seconds
    record("detection/speed", [*_ours(arguments.runs / "detection", photos), *peers.values()])


if __name__ == "__main__":
    cli.run(parser, main)
