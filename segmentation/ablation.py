"""Run the segmentation paper's experiments: Tables 4 and 5, with two controls."""

from argparse import Namespace

from data_tools.support import cli
from segmentation import options


def parser() -> cli.Parser:
    parser = cli.Parser("segmentation.ablation", __doc__)
    options.add_segmenter_options(parser)
    return parser


def main(arguments: Namespace) -> None:
    from segmentation.reports.page import print_run
    from segmentation.training.train import ablation

    print_run(ablation(**vars(arguments)))


if __name__ == "__main__":
    cli.run(parser, main)
