"""Download and compile everything now, so that later commands work offline."""

import os
from argparse import Namespace

from data_tools.support import cli
from data_tools.support.files import cache_root
from fridgesnap_ml.core.options import (
    MODEL_HELP,
    task_parser,
)
from fridgesnap_ml.core.tasks.registry import (
    DEFAULT_TASK,
)

# Those of `mobile`, the default segmenter and the paper's ResNet34 models. `foods` brings `best`'s.
_BACKBONES = ("efficientnet_b0_ra", "dinov2_small", "resnet34_a1")


def parser(task: str = DEFAULT_TASK) -> cli.Parser:
    parser = task_parser(task, "prepare", __doc__)
    parser.add_argument(
        "models",
        metavar="MODEL",
        nargs="*",
        default=["foods"],
        help=f"{MODEL_HELP} (default: foods)",
    )
    parser.add_list(
        "--backbones", str, f"the weights to train with (default: {' '.join(_BACKBONES)})"
    )
    return parser


def main(arguments: Namespace) -> None:
    os.environ["KERAS_BACKEND"] = "tensorflow"  # only it can compile a model
    from fridgesnap_ml.core.tools.prepare import prepare

    prepare(arguments.models, arguments.backbones or _BACKBONES, arguments.task)
    print(f"Ready. To predict and serve on another machine, copy {cache_root()} there.")


if __name__ == "__main__":
    cli.run(parser, main)
