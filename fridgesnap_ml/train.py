"""Train one classifier: our best, one for phones, or one of the paper's."""

from argparse import BooleanOptionalAction, Namespace
from pathlib import Path

from data_tools.support import cli
from fridgesnap_ml.classification.paper import config as paper
from fridgesnap_ml.classification.training.recipes import RECIPES
from fridgesnap_ml.core.backbones.registry import BACKBONES
from fridgesnap_ml.core.options import (
    add_corrections,
    add_folds,
    add_ray,
    add_run_options,
    add_training_options,
)


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.train", __doc__)
    add_run_options(parser, cli.DATA_HELP, data_required=False)
    parser.add_argument(
        "--classes", type=Path, metavar="FILE", help="a name a line; these need no photos"
    )
    add_corrections(parser)
    parser.add_argument(
        "--limit-per-class", type=cli.positive, metavar="N", help="use fewer photos"
    )
    parser.add_argument("--recipe", choices=RECIPES, default="best", help="default: best")
    parser.add_list("--backbones --backbone", str, f"keras:<Model>, or {', '.join(BACKBONES)}")
    add_training_options(parser)
    parser.add_argument("--hidden-units", type=cli.positive, help="the width of the paper's head")
    parser.add_argument("--patience", type=cli.positive, help="epochs to wait for a better score")
    parser.add_argument("--optimizer", type=str.lower, choices=paper.OPTIMIZERS, help="the head's")
    parser.add_argument("--dropout", type=float, help="the head's, from 0 to below 1")
    parser.add_argument(
        "--activation", type=str.lower, choices=paper.ACTIVATIONS, help="the head's"
    )
    parser.add_argument("--pooling", choices=paper.POOLINGS, help="what the paper's head reads")
    for name, help in paper.SWITCHES.items():
        parser.add_argument("--" + name.replace("_", "-"), action=BooleanOptionalAction, help=help)
    parser.add_argument(
        "--distil", action="store_true", help="train the last blocks from best, as mobile does"
    )
    add_folds(parser)
    parser.add_argument(
        "--unlabelled", type=Path, metavar="DIR", help="more photos for mobile to learn from"
    )
    add_ray(parser)
    return parser


def main(arguments: Namespace) -> int:
    from fridgesnap_ml.classification.reports.tables import print_run
    from fridgesnap_ml.classification.training.train import train

    run = train(**vars(arguments))
    print_run(run)
    return 1 if run.failures else 0


if __name__ == "__main__":
    cli.run(parser, main)
