"""Write each photo's mask, an overlay, and each food's share of the food area."""

from argparse import Namespace
from pathlib import Path

from data_tools.support import cli
from fridgesnap_ml.core.options import MODEL_HELP, add_model_and_photos


def parser() -> cli.Parser:
    parser = cli.Parser("segmentation.predict", __doc__)
    add_model_and_photos(parser, MODEL_HELP)
    parser.add_argument("--out", type=Path, required=True, help="folder to write")
    parser.add_argument("--labelme", action="store_true", help="also write polygons to correct")
    parser.add_argument("--coco", action="store_true", help="also write the masks as COCO")
    return parser


def main(arguments: Namespace) -> int:
    from segmentation.serving.prediction import predict

    problems = [result.problem for result in predict(**vars(arguments), stream=True)]
    drafts = "".join(f"{name}/, " for name in ("labelme", "coco") if getattr(arguments, name))
    print(f"Wrote masks/, overlays/, {drafts}shares.csv and to_correct.csv in {arguments.out}")
    return 1 if any(problems) else 0


if __name__ == "__main__":
    cli.run(parser, main)
