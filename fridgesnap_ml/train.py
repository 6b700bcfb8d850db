"""Train one classifier: our best, one for phones, or one of the paper's."""

from argparse import Namespace

from data_tools.support import cli
from fridgesnap_ml.backbones.registry import BACKBONES
from fridgesnap_ml.experiments.recipes import RECIPES


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.train", __doc__)
    parser.add_run_options(cli.DATA_HELP)
    parser.add_argument(
        "--limit-per-class", type=cli.positive, metavar="N", help="use fewer photos"
    )
    parser.add_argument("--recipe", choices=RECIPES, default="best", help="default: best")
    parser.add_list("--backbone", str, f"in place of the recipe's, from {', '.join(BACKBONES)}")
    parser.add_argument("--size", type=cli.positive, help="in pixels, in place of the recipe's")
    parser.add_argument("--fine-tune", action="store_true", help="also train the last blocks")
    parser.add_argument(
        "--epochs",
        type=cli.positive,
        help="at most this many (default: 50 for the paper's recipes, 10 for fine-tuning)",
    )
    parser.add_argument(
        "--seed", type=cli.seed, default=0, help="seed of the training (default: 0)"
    )
    return parser


def main(arguments: Namespace) -> int:
    from fridgesnap_ml.experiments.training import train
    from fridgesnap_ml.runs.tables import print_run

    options = vars(arguments)
    run = train(backbones=options.pop("backbone"), **options)
    print_run(run)
    return 1 if run.failures else 0


if __name__ == "__main__":
    cli.run(parser, main)
