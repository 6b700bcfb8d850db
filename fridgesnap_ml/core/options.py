"""The arguments that several commands share."""

import json
from collections.abc import Iterable
from pathlib import Path

from data_tools.support.cli import Parser
from data_tools.support.console import say
from fridgesnap_ml.core.serving.results import Result
from fridgesnap_ml.core.tasks.registry import get_task

MODEL_HELP = "foods, a .keras, .tflite or .onnx file, or its folder"


def task_parser(task: str, command: str, description: str | None) -> Parser:
    """The parser of a tool, in the package whose ready model and recipes are those of `task`."""
    parser = Parser(f"{get_task(task).package}.{command}", description)
    parser.set_defaults(task=task)
    return parser


def add_run_options(parser: Parser, data_help: str, data_required: bool = True) -> None:
    parser.add_argument("--data", required=data_required, help=data_help)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="RUN", help="run folder to write, or go on with"
    )


def add_model_and_photos(parser: Parser, model_help: str = MODEL_HELP) -> None:
    parser.add_argument("model", metavar="MODEL", help=model_help)
    parser.add_argument("images", metavar="PATH", nargs="+", help="photos, or folders of photos")


def add_json(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object a photo")


def print_results(results: Iterable[Result], as_json: bool, out: Path | None) -> int:
    """Print each result as it comes. Returns the exit status."""
    status = 0
    for result in results:
        if result.problem:
            status = 1
        elif as_json:
            print(json.dumps(result.to_dict()), flush=True)
        else:
            print(f"{result.image.name}: {result.caption}", flush=True)
    if out:
        say(f"The results are in {out}")
    return status
