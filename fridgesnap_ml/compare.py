"""Score two runs on the test photos that neither was trained on, and show what changed."""

from argparse import Namespace
from pathlib import Path

from data_tools.support import cli
from data_tools.support.console import print_table
from fridgesnap_ml.core.options import (
    task_parser,
)
from fridgesnap_ml.core.tasks.registry import (
    DEFAULT_TASK,
)

_NAMED = 10


def parser(task: str = DEFAULT_TASK) -> cli.Parser:
    parser = task_parser(task, "compare", __doc__)
    parser.add_argument("first", metavar="RUN", help="the earlier run, or one of its .keras files")
    parser.add_argument("second", metavar="RUN", help="the later one, whose labels hold")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write a page with the pictures")
    return parser


def main(arguments: Namespace) -> None:
    from fridgesnap_ml.core.tools.compare import compare

    result = compare(arguments.first, arguments.second, arguments.out)
    print_table("By class", result.per_class)
    for change, rows in result.photos[result.photos.change != ""].groupby("change"):
        more = f", the first {_NAMED} (--out has all)" if len(rows) > _NAMED else ""
        print_table(f"Photos {change}{more}", rows.head(_NAMED).drop(columns="change"))
    print("", *result.notes, result.verdict, sep="\n")


if __name__ == "__main__":
    cli.run(parser, main)
