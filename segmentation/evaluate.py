"""Score a segmenter, or the masks that another tool predicted, on a test split."""

import json
from argparse import Namespace

from data_tools.support import cli
from data_tools.support.console import print_table
from segmentation import options


def parser() -> cli.Parser:
    parser = cli.Parser("segmentation.evaluate", __doc__)
    parser.add_argument(
        "model", metavar="MODEL", help="a .keras file, or a folder of <stem>.png masks"
    )
    parser.add_argument("--data", required=True, help=options.DATA_HELP)
    options.add_limit(parser)
    parser.add_split_seed()
    parser.add_argument("--json", action="store_true", help="print the scores as one JSON object")
    return parser


def main(arguments: Namespace) -> None:
    import pandas as pd

    from segmentation.scoring.evaluation import evaluate

    result = evaluate(arguments.model, arguments.data, arguments.limit, arguments.split_seed)
    table = result.per_class
    if arguments.json:
        by_class = (
            {} if table is None else table.dropna(subset="iou").set_index("class").iou.to_dict()
        )
        print(json.dumps({**result.scores, "per_class_iou": by_class, "data": result.data}))
        return
    print_table(
        f"Test split of {result.data}",
        pd.DataFrame(result.scores.items(), columns=["score", "value"]),
    )
    if table is not None:
        print_table("By class", table)


if __name__ == "__main__":
    cli.run(parser, main)
