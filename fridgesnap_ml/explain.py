"""Draw where a classifier finds its evidence, as a heat map."""

from argparse import Namespace

from data_tools.support import cli
from fridgesnap_ml.core.options import add_explain_options


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.explain", __doc__)
    add_explain_options(parser)
    return parser


def main(arguments: Namespace) -> int:
    from fridgesnap_ml.classification.serving.loading import load_classifier
    from fridgesnap_ml.core.serving.explanations import print_explanations

    options = vars(arguments)
    return 0 if print_explanations(load_classifier(options.pop("model")), **options) else 1


if __name__ == "__main__":
    cli.run(parser, main)
