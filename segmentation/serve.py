"""Answer POST /predict over HTTP, with a photo's mask and each food's share."""

from argparse import Namespace
from typing import TYPE_CHECKING

from data_tools.support import cli
from fridgesnap_ml.core.options import MODEL_HELP, add_server_options

if TYPE_CHECKING:
    from fridgesnap_ml.core.serving.http import Route
    from segmentation.serving.segmenter import Segmenter


def parser() -> cli.Parser:
    parser = cli.Parser("segmentation.serve", __doc__)
    add_server_options(parser, MODEL_HELP)
    return parser


def routes(segmenter: "Segmenter") -> dict[str, "Route"]:
    from fridgesnap_ml.core.serving.http import Route, array_of

    fields = {
        "size": {"type": "array", "items": {"type": "integer"}},
        "classes": {"type": "array", "items": {"type": "string"}},
        "shares": array_of(
            food="string", pixels="integer", share="number", share_of_photo="number"
        ),
        "uncertainty": {"type": "number"},
        "mask": {"type": "string", "contentEncoding": "base64", "contentMediaType": "image/png"},
    }
    summary = "Outline each food. The mask is a grey PNG, whose values are positions in classes"
    return {"/predict": Route(summary, segmenter.predict, fields)}


def main(arguments: Namespace) -> None:
    from fridgesnap_ml.core.serving.http import serve_model, token_for
    from segmentation.serving.loading import load_segmenter

    token_for(arguments.host)  # before the model takes its time to load
    segmenter = load_segmenter(arguments.model, ("segmenter",))
    serve_model(segmenter, routes(segmenter), arguments.host, arguments.port)


if __name__ == "__main__":
    cli.run(parser, main)
