"""Draw where a classifier finds its evidence, with Grad-CAM."""

from argparse import Namespace

from data_tools.support import cli


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.explain", __doc__)
    parser.add_explain_options()
    return parser


def main(arguments: Namespace) -> int:
    from fridgesnap_ml.models.classifier import load_classifier
    from fridgesnap_ml.models.drawing import write_explanations

    classifier = load_classifier(arguments.model)
    return min(
        1,
        write_explanations(
            classifier, arguments.paths, arguments.out, arguments.label, arguments.method
        ),
    )


if __name__ == "__main__":
    cli.run(parser, main)
