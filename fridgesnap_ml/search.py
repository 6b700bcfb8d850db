"""Find the photos in a folder that are most like some words, or like another photo."""

import json
from argparse import Namespace

from data_tools.support import cli


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.search", __doc__)
    parser.add_argument("folder", metavar="DIR", help="the photos to search")
    parser.add_argument("query", metavar="QUERY", help="words in quotes, or the path of a photo")
    parser.add_argument("--top", type=cli.positive, default=10, metavar="N", help="default: 10")
    parser.add_argument("--json", action="store_true", help="print one JSON object a photo")
    return parser


def main(arguments: Namespace) -> None:
    from fridgesnap_ml.classification.serving.search import search

    for match in search(arguments.folder, arguments.query, arguments.top):
        print(
            json.dumps(match.to_dict())
            if arguments.json
            else f"{match.score:.3f} {match.image.name}"
        )


if __name__ == "__main__":
    cli.run(parser, main)
