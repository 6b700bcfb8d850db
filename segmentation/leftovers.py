"""Measure how much of each served food is left, from photos before and after a meal."""

from argparse import Namespace
from pathlib import Path

from data_tools.support import cli
from fridgesnap_ml.core.options import MODEL_HELP


def parser() -> cli.Parser:
    parser = cli.Parser("segmentation.leftovers", __doc__)
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument(
        "pairs", type=Path, metavar="PAIRS", help="a CSV file with the columns before and after"
    )
    parser.add_argument("--out", type=Path, required=True, help="folder to write")
    return parser


def main(arguments: Namespace) -> int:
    from data_tools.support.console import print_table
    from segmentation.serving.leftovers import AREA_IS_NOT_WEIGHT, leftovers

    result = leftovers(**vars(arguments))
    if len(result.waste):
        print_table("Waste by food", result.waste)
    print(f"\n{AREA_IS_NOT_WEIGHT}")
    print(f"Wrote leftovers.csv, waste.csv and report.html in {arguments.out}")
    return 1 if result.left_out else 0


if __name__ == "__main__":
    cli.run(parser, main)
