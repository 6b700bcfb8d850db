"""The options that the commands of both tasks share."""

from pathlib import Path

from data_tools.support.cli import Parser, positive, rate, seed
from fridgesnap_ml.core.export.formats import FORMATS

MODEL_HELP = "foods, a .keras, .tflite or .onnx file, or its folder"


def add_run_options(parser: Parser, data_help: str, data_required: bool = True) -> None:
    parser.add_argument("--data", required=data_required, help=data_help)
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="RUN",
        help="run folder to write, or to go on with",
    )
    parser.add_split_seed()


def add_training_options(parser: Parser) -> None:
    """The options that the training commands of both tasks share."""
    parser.add_argument("--size", type=positive, help="in pixels, in place of the recipe's")
    parser.add_argument("--epochs", type=positive, help="in place of the recipe's")
    parser.add_argument("--learning-rate", type=rate, help="in place of the recipe's")
    parser.add_argument("--batch-size", type=positive, help="in place of the recipe's")
    parser.add_argument("--seed", type=seed, default=0, help="seed of the training (default: 0)")
    add_tensorboard(parser)


def add_corrections(parser: Parser) -> None:
    parser.add_argument("--corrections", type=Path, metavar="FILE", help="what review wrote")


def add_folds(parser: Parser) -> None:
    parser.add_argument("--folds", type=positive, metavar="K", help="also cross-validate, K-fold")


def add_ray(parser: Parser) -> None:
    parser.add_argument("--ray", metavar="ADDRESS", help="use a Ray cluster; local starts one")


def add_tensorboard(parser: Parser) -> None:
    parser.add_argument(
        "--tensorboard", action="store_true", help="log each epoch to RUN/tensorboard"
    )


def add_export_options(parser: Parser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a .keras file")
    parser.add_argument("--out", type=Path, required=True, help="folder to write")
    parser.add_argument(
        "--format",
        choices=FORMATS,
        default="litert",
        help="default: litert",
    )
    parser.add_argument(
        "--quantize", choices=("none", "float16", "int8"), help="default: the recipe's choice"
    )
    parser.add_argument(
        "--input-range",
        choices=("255", "unit"),
        default="255",
        help="unit takes pixels in 0-1, as the original app feeds them",
    )
    parser.add_argument("--data", help="labelled photos to check on (default: the run's test)")


def add_model_and_photos(parser: Parser, model_help: str) -> None:
    parser.add_argument("model", metavar="MODEL", help=model_help)
    parser.add_argument("images", metavar="PATH", nargs="+", help="photos, or folders of photos")


def add_explain_options(parser: Parser) -> None:
    add_model_and_photos(parser, "a .keras file")
    parser.add_argument("--out", type=Path, required=True, help="folder for the pictures")
    parser.add_argument("--label", help="the class to explain (default: the model's own answer)")
    parser.add_argument(
        "--method",
        choices=("gradcam", "gradcam++", "patches"),
        help="default: patches for a classifier on SigLIP, and otherwise gradcam",
    )


def add_server_options(parser: Parser, model_help: str) -> None:
    parser.add_argument("model", metavar="MODEL", help=model_help)
    parser.add_argument("--port", type=int, default=8080, help="default: 8080")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="0.0.0.0 lets other machines in, with the token in FRIDGESNAP_TOKEN",
    )
