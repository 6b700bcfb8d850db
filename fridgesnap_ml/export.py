"""Export a classifier for phones, and check the exported file against the original."""

from argparse import Namespace
from pathlib import Path

from data_tools.support import cli
from data_tools.support.console import print_table
from data_tools.support.files import format_bytes


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.export", __doc__)
    parser.add_argument("model", metavar="MODEL", help="a .keras file")
    parser.add_argument("--out", type=Path, required=True, help="folder to write")
    parser.add_argument(
        "--quantize",
        choices=("none", "float16", "int8"),
        help="default: float16 for the mobile recipe, otherwise none",
    )
    parser.add_argument(
        "--input-range",
        choices=("255", "unit"),
        default="255",
        help="unit takes pixels in 0-1, as the original app feeds them",
    )
    parser.add_argument(
        "--data", help="labelled photos to check on (default: the run's test photos)"
    )
    return parser


def main(arguments: Namespace) -> None:
    import pandas as pd

    from fridgesnap_ml.models.exporting import export

    result = export(**vars(arguments))
    print_table(f"Against the original, on {result.checked_on}", pd.DataFrame([result.scores]))
    print(f"\nModel: {result.path}, size {format_bytes(result.path.stat().st_size)}")


if __name__ == "__main__":
    cli.run(parser, main)
