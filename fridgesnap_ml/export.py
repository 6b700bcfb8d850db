"""Export a classifier for phones or the web, and check it against the original."""

from argparse import Namespace

from data_tools.support import cli
from fridgesnap_ml.core.options import add_export_options


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.export", __doc__)
    add_export_options(parser)
    return parser


def main(arguments: Namespace) -> None:
    from fridgesnap_ml.classification.serving.export import export
    from fridgesnap_ml.core.export.checked import print_export

    print_export(export(**vars(arguments)))


if __name__ == "__main__":
    cli.run(parser, main)
