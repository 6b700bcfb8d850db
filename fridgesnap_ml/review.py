"""Settle a run's suspected label errors on a local page. No photo is moved."""

import shlex
import sys
import webbrowser
from argparse import Namespace
from pathlib import Path

from data_tools.support import cli
from data_tools.support.console import counted


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.review", __doc__)
    parser.add_argument("run", metavar="RUN", help="a run folder of train or sweep")
    parser.add_argument(
        "--test",
        action="store_true",
        help="show every test photo instead, in random order and without the model's guess",
    )
    parser.add_argument(
        "--audit", type=Path, metavar="DIR", help="also offer the photos that this audit flagged"
    )
    parser.add_argument("--port", type=int, default=0, help="default: any that is free")
    return parser


def main(arguments: Namespace) -> None:
    from fridgesnap_ml.classification.review.server import create_app
    from fridgesnap_ml.classification.review.session import Review
    from fridgesnap_ml.core.runs.folder import Run
    from fridgesnap_ml.core.serving.web import listen

    review = Review(run := Run(arguments.run), arguments.test, arguments.audit)
    again = (
        f"your {run.command} command, with --corrections {shlex.quote(str(review.path))} and "
        "another --out"
    )

    def ready(address: str) -> None:
        print(f"{counted(len(review.items), 'photo')} to check at {address} (Ctrl-C stops it)")
        print(f"Afterwards, repeat {again}.", flush=True)
        if sys.stdout.isatty():
            webbrowser.open(address)

    listen(create_app(review, again), "127.0.0.1", arguments.port, ready)


if __name__ == "__main__":
    cli.run(parser, main)
