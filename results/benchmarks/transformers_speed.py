"""Extraction and detection against the same networks in Transformers, on photos of one fridge."""

import json
import subprocess
import time
from argparse import Namespace
from pathlib import Path

from data_tools.datasets.sources import read_source
from data_tools.images.decode import read_photo
from data_tools.images.find import find_photos
from data_tools.support import cli
from data_tools.support.machine import measure
from fridgesnap_ml import api
from fridgesnap_ml.detection.detector import Detector
from results.benchmarks.common import benchmark_parser, record


def parser() -> cli.Parser:
    parser = benchmark_parser("transformers_speed", __doc__)
    parser.add_argument("python", help="a Python that has PyTorch, Transformers and Pillow")
    return parser


def main(arguments: Namespace) -> None:
    fridge = read_source(folder := arguments.data / "food-scenes/one-fridge")
    model = api.train(
        None, arguments.runs / "detection/one-fridge-0", classes=fridge.classes
    ).folder
    photos = list(find_photos(folder))
    classifier, detector, few = api.load_classifier(model), Detector(), photos[::10]
    given = json.dumps([list(map(str, few)), classifier.card.classes])
    theirs = json.loads(
        subprocess.check_output(
            [arguments.python, Path(__file__).with_name("in_pytorch.py"), given]
        )
    )
    detector.find(read_photo(few[0]), classifier)
    times = [time.perf_counter()]
    list(classifier.stream(photos))
    times.append(time.perf_counter())
    for path in few:
        detector.find(read_photo(path), classifier)
    ours = {
        "embed": (times[1] - times[0]) / len(photos),
        "detect": (time.perf_counter() - times[1]) / len(few),
    }
    peaks = {
        "embed": measure("fridgesnap_ml.predict", [model, *few]),
        "detect": measure("fridgesnap_ml.detect", [model, *few]),
    }
    record(
        "benchmarks/transformers",
        (
            {"job": job, "pytorch_seconds": theirs[job], "our_seconds": ours[job]}
            | {"ratio": theirs[job] / ours[job], "our_gb": peaks[job].peak_gb}
            for job in ours
        ),
    )


if __name__ == "__main__":
    cli.run(parser, main)
