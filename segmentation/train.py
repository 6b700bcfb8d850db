"""Train one segmenter: from the foods' names, our best from masks, or one of the paper's."""

from argparse import Namespace
from pathlib import Path

from data_tools.support import cli
from fridgesnap_ml.core.options import add_folds, add_ray
from segmentation import options
from segmentation.config import DEFAULT, LOSSES, RECIPES


def parser() -> cli.Parser:
    parser = cli.Parser("segmentation.train", __doc__)
    options.add_segmenter_options(parser, data_required=False)
    parser.add_argument(
        "--classes", type=Path, metavar="FILE", help="a food's name a line; these need no masks"
    )
    parser.add_argument(
        "--unlabelled", type=Path, metavar="DIR", help="photos on which to teach a small model"
    )
    parser.add_argument(
        "--recipe",
        choices=RECIPES,
        metavar="NAME",
        help=f"from {', '.join(RECIPES)} (default: {DEFAULT}, or unet with --backbones)",
    )
    parser.add_argument(
        "--augment", action="store_true", help="flip and crop, which the paper does not"
    )
    parser.add_list("--backbones --backbone", str, "the U-Net's encoder: ours, or keras:<Model>")
    parser.add_argument("--loss", help=f"{', '.join(LOSSES)}, or a sum such as dice+focal")
    parser.add_argument(
        "--class-weights", action="store_true", help="weigh the pixels so that classes count alike"
    )
    add_folds(parser)
    add_ray(parser)
    return parser


def main(arguments: Namespace) -> None:
    from segmentation.reports.page import print_run
    from segmentation.training.train import train

    print_run(train(**vars(arguments)))


if __name__ == "__main__":
    cli.run(parser, main)
