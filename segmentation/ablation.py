"""Run the segmentation paper's experiments: Tables 4 and 5, with two controls."""

from argparse import Namespace

from data_tools.support import cli
from fridgesnap_ml.core.options import (
    add_run_options,
)
from fridgesnap_ml.core.settings import add_flags
from fridgesnap_ml.core.tasks.registry import (
    get_task,
)
from segmentation.recipes import Ablation


def parser() -> cli.Parser:
    parser = cli.Parser("segmentation.ablation", __doc__)
    add_run_options(parser, get_task("segmenter").data_help)
    add_flags(parser, Ablation())
    return parser


def main(arguments: Namespace) -> None:
    from segmentation.calls import ablation

    get_task("segmenter").print_run(ablation(**vars(arguments)))


if __name__ == "__main__":
    cli.run(parser, main)
