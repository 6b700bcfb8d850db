"""Join several runs' models into one, which averages their probabilities."""

from argparse import Namespace
from pathlib import Path

from data_tools.support import cli
from data_tools.support.console import print_table
from fridgesnap_ml.core.options import (
    task_parser,
)
from fridgesnap_ml.core.tasks.registry import (
    DEFAULT_TASK,
    find_model,
)


def parser(task: str = DEFAULT_TASK) -> cli.Parser:
    parser = task_parser(task, "ensemble", __doc__)
    parser.add_argument("runs", metavar="RUN", nargs="+", help="two or more, of the same classes")
    parser.add_argument("--out", type=Path, required=True, help="run folder to write")
    return parser


def main(arguments: Namespace) -> None:
    from fridgesnap_ml.core.tools.ensemble import ensemble

    run = ensemble(arguments.runs, arguments.out)
    if run.has("members.csv"):
        print_table("The ensemble's gain over each member", run.table("members"))
    find_model(run.model_path, arguments.task)[0].print_run(run)


if __name__ == "__main__":
    cli.run(parser, main)
