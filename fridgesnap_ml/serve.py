"""Answer photos over HTTP, with the JSON of predict and, for a classifier, of detect."""

from argparse import Namespace

from data_tools.support import cli
from fridgesnap_ml.core.options import (
    MODEL_HELP,
    task_parser,
)
from fridgesnap_ml.core.tasks.registry import (
    DEFAULT_TASK,
)


def parser(task: str = DEFAULT_TASK) -> cli.Parser:
    parser = task_parser(task, "serve", __doc__)
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--port", type=int, default=8080, help="default: 8080")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="0.0.0.0 lets other machines in, with the token in FRIDGESNAP_TOKEN",
    )
    return parser


def main(arguments: Namespace) -> None:
    from fridgesnap_ml.core.tools.serve import serve

    serve(**vars(arguments))


if __name__ == "__main__":
    cli.run(parser, main)
