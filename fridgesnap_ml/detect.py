"""Find and name every food in each photo."""

from argparse import Namespace

from data_tools.support import cli
from fridgesnap_ml.core.options import (
    add_json,
    add_model_and_photos,
    print_results,
)
from fridgesnap_ml.core.settings import add_flags
from fridgesnap_ml.core.tasks.registry import (
    get_task,
)


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.detect", __doc__)
    add_model_and_photos(parser)
    add_json(parser)
    add_flags(parser, get_task("detector").predictor)
    return parser


def main(arguments: Namespace) -> int:
    from fridgesnap_ml.detection.prediction import detect

    as_json = vars(arguments).pop("json")
    return print_results(detect(**vars(arguments), stream=True), as_json, arguments.out)


if __name__ == "__main__":
    cli.run(parser, main)
