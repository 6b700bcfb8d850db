"""Find and name every food in each photo."""

import json
from argparse import Namespace
from pathlib import Path

from data_tools.support import cli
from data_tools.support.console import counted
from fridgesnap_ml.core.options import MODEL_HELP, add_model_and_photos


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.detect", __doc__)
    add_model_and_photos(parser, MODEL_HELP)
    parser.add_argument("--json", action="store_true", help="print one JSON object a photo")
    parser.add_argument("--out", type=Path, metavar="DIR", help="draw the boxes into this folder")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also write a row a box")
    parser.add_argument(
        "--threshold",
        type=float,
        default=0.5,
        metavar="P",
        help="the probability from which a food is named (default: 0.5)",
    )
    parser.add_argument(
        "--labels",
        choices=("yolo", "coco", "labelme"),
        help="also write the photos and boxes into --out, as a data set to correct",
    )
    return parser


def main(arguments: Namespace) -> int:
    from fridgesnap_ml.detection.prediction import detect

    status, options = 0, {name: value for name, value in vars(arguments).items() if name != "json"}
    for result in detect(**options, stream=True):
        if result.problem:
            status = 1
        elif arguments.json:
            print(json.dumps(result.to_dict()), flush=True)
        else:
            text = ", ".join(dict.fromkeys(food.label for food in result.foods)) or "no known food"
            if result.unsure:
                text += f" (unsure of {counted(len(result.unsure), 'more object')})"
            print(f"{result.image.name}: {text}", flush=True)
    return status


if __name__ == "__main__":
    cli.run(parser, main)
