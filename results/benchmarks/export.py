"""Every model in every format: its size and its score on its run's test photos."""

import re
from argparse import Namespace
from pathlib import Path

import cv2
import numpy as np

import fridgesnap_ml as api
import segmentation as segmenting
from data_tools.images.decode import read_photo, read_square
from data_tools.images.find import find_photos
from data_tools.support import cli
from data_tools.support.files import read_json, write_json
from fridgesnap_ml.core.serving.card import read_card
from fridgesnap_ml.core.serving.model import model_file
from results.benchmarks.common import benchmark_parser, record

_FORMATS = ("litert", "onnx", "coreml")


def _aliasing(model: Path, folder: Path) -> dict:
    """How often one plain bilinear step, as phones take, changes the answer."""
    classifier, same = api.load_classifier(model), []
    size = classifier.card.size
    for path in find_photos(folder):
        rough = cv2.resize(
            np.asarray(read_photo(path)), (size, size), interpolation=cv2.INTER_LINEAR
        )
        smooth, aliased = classifier.probabilities(np.stack([read_square(path, size), rough]))
        same.append(smooth.argmax() == aliased.argmax())
    return {"data": folder.name, "photos": len(same), "same_answer": np.mean(same)}


def main(arguments: Namespace) -> None:
    runs, rows = arguments.runs, []
    wanted: list[tuple[str, str, str | None]] = [("mobile", "litert", "int8")]
    wanted += [(name, f, None) for name in ("mobile", "best", "segmenter") for f in _FORMATS]
    wanted += [("paper", "litert", None), ("foods", "litert", None)]
    for name, format, quantize in wanted:
        out = runs / "exports" / f"{name}-{format}-{quantize or 'default'}"
        if not (done := out / "row.json").exists():
            export = segmenting.export if name == "segmenter" else api.export
            model, data = (
                ("foods", runs / "best" / "split.csv")
                if name == "foods"
                else (
                    runs / name,
                    runs / name / "split.csv" if format == "litert" and name == "mobile" else None,
                )
            )
            result = export(model, out, format=format, quantize=quantize, data=data)
            scores = {
                re.sub("_(accuracy|miou)", "", key): value for key, value in result.scores.items()
            }
            scores.pop("latency_ms", None)  # a desktop core's says little of a phone's
            quantize = (
                quantize
                or read_card(
                    model_file(runs / "best" if name == "foods" else model),
                    "classifier",
                    "segmenter",
                ).quantize
            )
            write_json(
                done,
                {
                    "model": name,
                    "format": format,
                    "quantize": quantize,
                    "megabytes": result.size / 1e6,
                }
                | scores,
            )
        rows.append(read_json(done))
    record("benchmarks/export", rows)
    phone = runs / "exports" / "mobile-litert-default"
    record("benchmarks/aliasing", [_aliasing(phone, arguments.data / "food-scenes" / "products")])


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("export", __doc__), main)
