"""Draw Grad-CAM for a class's pixels, or for a multi-label model's answer."""

from argparse import Namespace

from data_tools.support import cli
from fridgesnap_ml.core.options import add_explain_options


def parser() -> cli.Parser:
    parser = cli.Parser("segmentation.explain", __doc__)
    add_explain_options(parser)
    return parser


def main(arguments: Namespace) -> int:
    from fridgesnap_ml.core.serving.explanations import print_explanations
    from segmentation.serving.loading import load_segmenter

    options = vars(arguments)
    return 0 if print_explanations(load_segmenter(options.pop("model")), **options) else 1


if __name__ == "__main__":
    cli.run(parser, main)
