"""Export a model for phones or the web, and check it against the original."""

from argparse import Namespace
from pathlib import Path

from data_tools.support import cli
from fridgesnap_ml.core.export.formats import FORMATS
from fridgesnap_ml.core.options import (
    task_parser,
)
from fridgesnap_ml.core.tasks.registry import (
    DEFAULT_TASK,
)


def parser(task: str = DEFAULT_TASK) -> cli.Parser:
    parser = task_parser(task, "export", __doc__)
    parser.add_argument("model", metavar="MODEL", help="a .keras file")
    parser.add_argument("--out", type=Path, required=True, help="folder to write")
    parser.add_argument("--format", choices=FORMATS, default="litert", help="default: litert")
    parser.add_argument(
        "--quantize", choices=("none", "float16", "int8"), help="default: the recipe's choice"
    )
    parser.add_argument(
        "--input-range",
        choices=("255", "unit"),
        default="255",
        help="unit takes pixels in 0-1, as the original app feeds them",
    )
    parser.add_argument("--data", help="labelled photos to check on (default: the run's test)")
    return parser


def main(arguments: Namespace) -> None:
    from fridgesnap_ml.core.export.report import print_export
    from fridgesnap_ml.core.tools.export import export

    print_export(export(**vars(arguments)))


if __name__ == "__main__":
    cli.run(parser, main)
