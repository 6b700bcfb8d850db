"""Our answers against the same networks in OpenVINO and Transformers."""

import json
import subprocess
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import fridgesnap_ml as api
import segmentation as segmenting
from data_tools.datasets.sources import read_source
from data_tools.images.find import find_photos
from data_tools.support import cli
from data_tools.support.machine import has_bfloat16, measure
from results.benchmarks.common import benchmark_parser, record
from segmentation.zero_shot.scene import shared_backbones


def parser() -> cli.Parser:
    parser = benchmark_parser("transformers_speed", __doc__)
    parser.add_argument("python", help="a Python with PyTorch, Transformers, OpenVINO and NNCF")
    return parser


def _ours(module: str, options: list[object], photos: list[Path]) -> dict[str, float]:
    """Through the command. Its time for two photos is taken off, since the peers' start is too."""
    measure(module, [*options, *photos[:2]])
    start, whole = (measure(module, [*options, *some]) for some in (photos[:2], photos))
    seconds = (whole.seconds - start.seconds) / (len(photos) - 2)
    return {"our_seconds": seconds, "our_gb": whole.peak_gb}


def _calls(owner: object, method: str, work: Callable[[], object]) -> list:
    with patch.object(owner, method, wraps=getattr(owner, method)) as watched:
        work()
    return watched.call_args_list


def main(arguments: Namespace) -> None:
    data, runs = arguments.data, arguments.runs
    fridge = read_source(data / "food-scenes/one-fridge")
    namer = api.train(None, runs / "detection/one-fridge-0", classes=fridge.classes).folder
    names = data / "leftovers/classes.txt"
    outliner = segmenting.train(None, runs / "outlines/leftovers", classes=names).folder
    photos = {
        "embed": list(find_photos(data / "packs25"))[::3],
        "detect": [photo.path for photo in fridge.photos[::6]],
        "outline": list(find_photos(data / "leftovers/images")),
    }
    ours = {
        "embed": _ours("fridgesnap_ml.predict", [namer], photos["embed"]),
        "detect": _ours("fridgesnap_ml.detect", [namer], photos["detect"]),
        "outline": _ours(
            "segmentation.predict", ["--out", runs / "outlines/timed", outliner], photos["outline"]
        ),
    }

    classifier, trays = api.load_classifier(namer), photos["outline"][:6]
    (named,) = _calls(
        classifier, "answers_with_features", lambda: api.detect(classifier, photos["detect"][0])
    )
    regions = _calls(shared_backbones(), "embed", lambda: segmenting.predict(outliner, trays))
    job = {name: list(map(str, paths)) for name, paths in photos.items()} | {
        "names": classifier.classes,
        "boxes": len(named.args[0]),
        "regions": round(len(regions) / len(trays)),
        "has_bfloat16": has_bfloat16(),
    }
    command = [arguments.python, Path(__file__).with_name("in_pytorch.py")]
    printed = subprocess.check_output(command, input=json.dumps(job), text=True)
    rows = [
        {"job": name, "peer": peer, "peer_seconds": seconds, **ours[name]}
        | {"ratio": seconds / ours[name]["our_seconds"]}
        for name, peer, seconds in sorted(json.loads(printed.splitlines()[-1]))
    ]
    record("benchmarks/transformers", rows)


if __name__ == "__main__":
    cli.run(parser, main)
