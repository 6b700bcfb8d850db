"""Print the three likeliest labels for each photo."""

import json
from argparse import Namespace
from dataclasses import asdict

from data_tools.images.find import expand_paths
from data_tools.support import cli
from data_tools.support.console import say
from data_tools.support.files import printable


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.predict", __doc__)
    parser.add_model_and_photos("a .keras or .tflite file")
    parser.add_argument("--json", action="store_true", help="print one JSON object a photo")
    return parser


def main(arguments: Namespace) -> int:
    from fridgesnap_ml.models.classifier import load_classifier

    paths = expand_paths(arguments.paths)
    classifier, status = load_classifier(arguments.model), 0
    for path, answer in zip(paths, classifier.stream(paths), strict=True):
        if isinstance(answer, Exception):
            say(f"Left out {answer}")
            status = 1
            continue
        guesses = classifier.guesses(answer)
        if arguments.json:
            line = json.dumps({"path": str(path), "predictions": list(map(asdict, guesses))})
        else:
            line = f"{printable(path)}: " + ", ".join(
                f"{g.label} {g.probability:.1%}" for g in guesses
            )
        print(line, flush=True)
    return status


if __name__ == "__main__":
    cli.run(parser, main)
