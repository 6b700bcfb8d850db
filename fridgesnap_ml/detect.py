"""Find and name every food in each photo."""

import json
from argparse import Namespace
from collections import Counter
from pathlib import Path

from data_tools.support import cli
from fridgesnap_ml.core.options import MODEL_HELP, add_model_and_photos


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.detect", __doc__)
    add_model_and_photos(parser, MODEL_HELP)
    parser.add_argument("--json", action="store_true", help="print one JSON object a photo")
    parser.add_argument("--out", type=Path, metavar="DIR", help="draw the boxes into this folder")
    return parser


def main(arguments: Namespace) -> int:
    from fridgesnap_ml.detection.prediction import detect

    status = 0
    for result in detect(arguments.model, arguments.images, arguments.out, stream=True):
        if result.problem:
            status = 1
        elif arguments.json:
            print(json.dumps(result.to_dict()), flush=True)
        else:
            counts = Counter(food.label for food in result.foods)
            text = ", ".join(f"{label} x{n}" if n > 1 else label for label, n in counts.items())
            print(f"{result.image.name}: {text or 'no known food'}", flush=True)
    return status


if __name__ == "__main__":
    cli.run(parser, main)
