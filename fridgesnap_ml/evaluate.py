"""Score a model on labelled photos (on their test split, if they have one)."""

from argparse import Namespace

from data_tools.support import cli
from fridgesnap_ml.core.options import (
    MODEL_HELP,
    task_parser,
)
from fridgesnap_ml.core.tasks.registry import (
    DEFAULT_TASK,
    get_task,
)


def parser(task: str = DEFAULT_TASK) -> cli.Parser:
    parser = task_parser(task, "evaluate", __doc__)
    other_tools = "" if task == DEFAULT_TASK else "; or a folder of <stem>.png masks"
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP + other_tools)
    parser.add_data(get_task(task).data_help)
    parser.add_argument("--limit", type=cli.positive, metavar="N", help="use fewer photos")
    parser.add_split_seed()
    parser.add_argument("--json", action="store_true", help="print the scores as one JSON object")
    return parser


def main(arguments: Namespace) -> None:
    from fridgesnap_ml.core.runs.report import print_evaluation
    from fridgesnap_ml.core.tools.evaluate import evaluate

    given = arguments.model, arguments.data, arguments.limit, arguments.split_seed
    print_evaluation(evaluate(*given, task=arguments.task), arguments.json)


if __name__ == "__main__":
    cli.run(parser, main)
