"""Serve FridgeSnap: photograph food, confirm it, and get recipes."""

import getpass
import os
import sys
from argparse import BooleanOptionalAction, Namespace
from pathlib import Path

from data_tools.support import cli
from data_tools.support.errors import InputError
from fridgesnap_ml.app.options import add_database
from fridgesnap_ml.core.options import MODEL_HELP


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.app", __doc__)
    parser.add_argument(
        "model",
        metavar="MODEL",
        nargs="?",
        default="foods",
        help=f"{MODEL_HELP} (default: foods)",
    )
    parser.add_argument(
        "--shelf",
        action=BooleanOptionalAction,
        help="find every food in a photo (default: unless the model is a small classifier)",
    )
    parser.add_argument(
        "--recipes",
        type=Path,
        metavar="DIR",
        help="Markdown, JSON or saved pages (default: a built-in set)",
    )
    parser.add_argument("--port", type=int, default=8000, help="default: 8000")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="0.0.0.0 lets phones in, by their accounts or the password in FRIDGESNAP_PASSWORD",
    )
    parser.add_argument(
        "--collect", type=Path, metavar="DIR", help="keep confirmed photos, and learn from them"
    )
    add_database(parser)
    return parser


def _shared_password(is_needed: bool) -> str | None:
    from fridgesnap_ml.app.accounts import MIN_PASSWORD

    password = os.environ.get("FRIDGESNAP_PASSWORD")
    if not password and is_needed and sys.stdin.isatty():
        password = getpass.getpass("Choose a password for this app: ")
    if (password or is_needed) and len(password or "") < MIN_PASSWORD:
        raise InputError(
            f"other devices need a password of {MIN_PASSWORD}+ characters; set "
            "FRIDGESNAP_PASSWORD, or first create an account on this computer"
        )
    return password or None


def main(arguments: Namespace) -> None:
    for module in ("flask_login", "ingredient_parser", "markdown_it", "segno"):
        cli.require_extra(module, "app")
    from fridgesnap_ml.app.accounts import Accounts
    from fridgesnap_ml.app.camera import Camera
    from fridgesnap_ml.app.collection import Collection
    from fridgesnap_ml.app.cookbook import BUILT_IN, read_cookbook
    from fridgesnap_ml.app.database import Database
    from fridgesnap_ml.app.server import create_app
    from fridgesnap_ml.app.spoonacular import Spoonacular
    from fridgesnap_ml.core.serving.web import is_loopback, listen
    from fridgesnap_ml.core.tasks.registry import load_model
    from fridgesnap_ml.detection.model import Detector, OnePass
    from fridgesnap_ml.detection.two_stage.finder import TwoStage

    database = Database(arguments.database)
    password = _shared_password(not is_loopback(arguments.host) and Accounts(database).is_open)
    cookbook = read_cookbook(arguments.recipes or BUILT_IN)
    model = load_model(arguments.model, "classifier", "classifier", "detector")
    if isinstance(model, Detector):
        if arguments.collect or arguments.shelf is False:
            raise InputError("--collect and --no-shelf need a classifier, and this is a detector")
        camera = Camera(model, OnePass())
    else:
        is_large = any(name.startswith("siglip") for name in model.card.weights)
        finder = TwoStage() if (is_large if arguments.shelf is None else arguments.shelf) else None
        camera = Camera(model, finder, arguments.collect and Collection(arguments.collect, model))
    key = os.environ.get("SPOONACULAR_API_KEY", "").strip()
    online = Spoonacular(key) if key else None
    listen(
        create_app(camera, database, cookbook, online, password, arguments.host),
        arguments.host,
        arguments.port,
        lambda address: print(f"FridgeSnap is at {address} (Ctrl-C stops it)", flush=True),
    )


if __name__ == "__main__":
    cli.run(parser, main)
