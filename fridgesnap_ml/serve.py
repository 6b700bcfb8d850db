"""Answer POST /predict and /detect over HTTP, with the JSON of those commands."""

from argparse import Namespace
from functools import partial
from typing import TYPE_CHECKING

from data_tools.support import cli
from fridgesnap_ml.core.options import MODEL_HELP, add_server_options

if TYPE_CHECKING:
    from fridgesnap_ml.classification.serving.classifier import Classifier
    from fridgesnap_ml.core.serving.http import Route


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.serve", __doc__)
    add_server_options(parser, MODEL_HELP)
    return parser


def routes(classifier: "Classifier") -> dict[str, "Route"]:
    from fridgesnap_ml.core.serving.http import Route, array_of
    from fridgesnap_ml.detection.prediction import detect_one
    from fridgesnap_ml.detection.selection import THRESHOLD

    guesses = array_of(label="string", probability="number")
    pixels = {"type": "array", "items": {"type": "integer"}}
    foods = array_of(label="string", probability="number", box=pixels, score="number")
    unsure = array_of(box=pixels, score="number", candidates=guesses)
    return {
        "/predict": Route(
            "Name the food in a photo",
            classifier.predict,
            {"known": {"type": "boolean"}, "predictions": guesses},
            {"top": 3},
        ),
        "/detect": Route(
            "Find every food. A box is left, top, right and bottom, in the upright photo's pixels",
            partial(detect_one, classifier),
            {"size": pixels, "foods": foods, "unsure": unsure},
            {"threshold": THRESHOLD},
        ),
    }


def main(arguments: Namespace) -> None:
    from fridgesnap_ml.classification.serving.loading import load_classifier
    from fridgesnap_ml.core.serving.http import serve_model, token_for

    token_for(arguments.host)  # before the model takes its time to load
    classifier = load_classifier(arguments.model)
    serve_model(classifier, routes(classifier), arguments.host, arguments.port)


if __name__ == "__main__":
    cli.run(parser, main)
