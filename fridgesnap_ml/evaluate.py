"""Score a classifier on labelled photos (on their test split, where they have one)."""

import json
from argparse import Namespace

from data_tools.support import cli
from data_tools.support.console import print_table


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.evaluate", __doc__)
    parser.add_argument("model", metavar="MODEL", help="a .keras or .tflite file")
    parser.add_argument("data", metavar="DIR", help=cli.DATA_HELP)
    parser.add_argument("--json", action="store_true", help="print the scores as one JSON object")
    return parser


def main(arguments: Namespace) -> None:
    import pandas as pd

    from fridgesnap_ml.models.scoring import evaluate

    result = evaluate(arguments.model, arguments.data)
    if arguments.json:
        print(json.dumps({"data": result.data, **result.scores, "left_out": result.left_out}))
    else:
        print_table("By class", result.per_class)
        print_table(f"Scores on {result.data}", pd.DataFrame([result.scores]))


if __name__ == "__main__":
    cli.run(parser, main)
