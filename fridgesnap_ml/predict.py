"""Print the likeliest labels for each photo."""

import json
from argparse import Namespace
from pathlib import Path

from data_tools.support import cli
from fridgesnap_ml.core.options import MODEL_HELP, add_model_and_photos


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.predict", __doc__)
    add_model_and_photos(parser, MODEL_HELP)
    parser.add_argument("--json", action="store_true", help="print one JSON object a photo")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also write a row a photo")
    parser.add_argument("--top", type=cli.positive, default=3, metavar="N", help="default: 3")
    return parser


def main(arguments: Namespace) -> int:
    from fridgesnap_ml.classification.serving.prediction import predict

    status = 0
    for result in predict(
        arguments.model, arguments.images, arguments.top, arguments.csv, stream=True
    ):
        if result.problem:
            status = 1
        elif arguments.json:
            print(json.dumps(result.to_dict()), flush=True)
        else:
            text = ", ".join(f"{g.label} {g.probability:.1%}" for g in result.guesses)
            text = text if result.known else f"none of these (nearest: {text})"
            print(f"{result.image.name}: {text}", flush=True)
    return status


if __name__ == "__main__":
    cli.run(parser, main)
