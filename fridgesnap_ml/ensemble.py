"""Join several runs' classifiers into one model, which averages their probabilities."""

from argparse import Namespace
from pathlib import Path

from data_tools.support import cli
from data_tools.support.console import print_table


def parser() -> cli.Parser:
    parser = cli.Parser("fridgesnap_ml.ensemble", __doc__)
    parser.add_argument("runs", metavar="RUN", nargs="+", help="two or more, of the same classes")
    parser.add_argument("--out", type=Path, required=True, help="run folder to write")
    return parser


def main(arguments: Namespace) -> None:
    from fridgesnap_ml.classification.reports.tables import print_run
    from fridgesnap_ml.classification.training.ensemble import ensemble

    run = ensemble(arguments.runs, arguments.out)
    if run.has("members.csv"):
        print_table("The ensemble's gain over each member", run.table("members"))
    print_run(run)


if __name__ == "__main__":
    cli.run(parser, main)
