"""Draw where a model finds its evidence, as a heat map."""

from argparse import Namespace
from pathlib import Path

from data_tools.support import cli
from data_tools.support.files import printable
from fridgesnap_ml.core.options import (
    add_model_and_photos,
    task_parser,
)
from fridgesnap_ml.core.tasks.registry import (
    DEFAULT_TASK,
    load_model,
)


def parser(task: str = DEFAULT_TASK) -> cli.Parser:
    parser = task_parser(task, "explain", __doc__)
    add_model_and_photos(parser, "a .keras file")
    parser.add_argument("--out", type=Path, required=True, help="folder for the pictures")
    parser.add_argument("--label", help="the class to explain (default: the model's own answer)")
    parser.add_argument(
        "--method",
        choices=("gradcam", "gradcam++", "patches"),
        help="default: patches for a classifier on SigLIP, and otherwise gradcam",
    )
    return parser


def main(arguments: Namespace) -> int:
    from fridgesnap_ml.core.serving.explanations import explain_into

    status, options = 0, vars(arguments)
    model = load_model(options.pop("model"), options.pop("task"))
    for path, result in explain_into(model, **options):
        if result.problem:
            status = 1
        else:
            print(f"{printable(path)}: {result.caption}")
    return status


if __name__ == "__main__":
    cli.run(parser, main)
