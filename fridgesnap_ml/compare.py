"""Score two runs on the test photos that neither was trained on, and show what changed."""

from argparse import Namespace
from pathlib import Path

from data_tools.support import cli
from data_tools.support.console import print_table

_NAMED = 10


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.compare", __doc__)
    parser.add_argument("first", metavar="RUN", help="the earlier run")
    parser.add_argument("second", metavar="RUN", help="the later run, whose labels hold")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write a page with the pictures")
    return parser


def main(arguments: Namespace) -> None:
    from fridgesnap_ml.classification.serving.comparison import compare

    result = compare(**vars(arguments))
    print_table("Accuracy by class", result.per_class)
    for change, rows in result.photos[result.photos.change != ""].groupby("change"):
        more = f", the first {_NAMED} (--out has all)" if len(rows) > _NAMED else ""
        print_table(f"Photos {change}{more}", rows.head(_NAMED).drop(columns="change"))
    print("", *result.notes, result.verdict, sep="\n")


if __name__ == "__main__":
    cli.run(parser, main)
