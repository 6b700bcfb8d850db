"""Train one model: our best, or one of the papers'."""

from argparse import Namespace

from data_tools.support import cli
from fridgesnap_ml.core.backbones.registry import BACKBONES
from fridgesnap_ml.core.options import (
    add_run_options,
    task_parser,
)
from fridgesnap_ml.core.settings import add_flags
from fridgesnap_ml.core.tasks.registry import (
    DEFAULT_TASK,
    switched,
    variants_of,
)


def parser(task: str = DEFAULT_TASK) -> cli.Parser:
    parser = task_parser(task, "train", __doc__)
    tasks = variants_of(task)
    add_run_options(parser, tasks[0].data_help, data_required=False)
    recipes = dict.fromkeys(name for each in tasks for name in each.recipes)
    parser.add_argument("--recipe", metavar="NAME", help=", ".join(recipes))
    for other in (each for each in tasks if each.switch):
        parser.add_argument(f"--{other.switch}", action="store_true", help=other.__doc__)
    add_flags(parser, *(recipe for each in tasks for recipe in each.recipes.values()))
    parser.epilog = f"Backbones: {', '.join(BACKBONES)}, or keras:<Model>."
    return parser


def main(arguments: Namespace) -> int:
    from fridgesnap_ml.core.tools.train import train

    run = train(**vars(arguments))
    switched(arguments.task, arguments.recipe, vars(arguments)).print_run(run)
    return 1 if run.failures else 0


if __name__ == "__main__":
    cli.run(parser, main)
