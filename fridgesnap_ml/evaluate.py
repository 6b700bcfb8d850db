"""Score a classifier on labelled photos or on boxes (on their test split, if they have one)."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from data_tools.support import cli
from fridgesnap_ml.core.options import MODEL_HELP

if TYPE_CHECKING:
    from data_tools.datasets.sources import Data
    from fridgesnap_ml.classification.serving.classifier import Classifier
    from fridgesnap_ml.core.runs.report import Evaluation


def evaluate(model: "str | Path | Classifier", data: "Data") -> "Evaluation":
    """Score a classifier, leaving out the photos that it was trained on and their copies.

    Args:
        model: "foods", a classifier's file or folder, or a loaded classifier.
        data: Any data set with labels or boxes. Only its test split is scored, if it has one.
            Photos with boxes are scored on the foods that `detect` finds in them.

    Returns:
        An `Evaluation`. Its scores include "accuracy" for labels, and "f1" for boxes.

    >>> evaluate("runs/best", (["lunch.jpg"], ["tomato"])).scores["accuracy"]
    1.0
    """
    from data_tools.datasets.sources import read_source
    from fridgesnap_ml.classification.serving.evaluation import evaluate_labels
    from fridgesnap_ml.classification.serving.loading import load_classifier
    from fridgesnap_ml.detection.evaluation import evaluate_boxes

    if isinstance(data, str | Path):  # a fault in the data shows before the model is loaded
        listing, classifier = read_source(data), load_classifier(model)
    else:
        classifier = load_classifier(model)
        listing = read_source(data, classes=classifier.classes)
    if listing.shapes:
        return evaluate_boxes(classifier, listing)
    return evaluate_labels(classifier, listing)


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.evaluate", __doc__)
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_data(cli.DATA_HELP)
    parser.add_argument("--json", action="store_true", help="print the scores as one JSON object")
    return parser


def main(arguments: Namespace) -> None:
    from fridgesnap_ml.core.runs.report import print_evaluation

    print_evaluation(evaluate(arguments.model, arguments.data), arguments.json, "f1")


if __name__ == "__main__":
    cli.run(parser, main)
