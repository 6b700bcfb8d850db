"""Say what each photo shows: its likeliest labels, or each food's mask and share."""

from argparse import Namespace

from data_tools.support import cli
from fridgesnap_ml.core.options import (
    add_json,
    add_model_and_photos,
    print_results,
    task_parser,
)
from fridgesnap_ml.core.settings import add_flags
from fridgesnap_ml.core.tasks.registry import (
    DEFAULT_TASK,
    TASKS,
    get_task,
)


def parser(task: str = DEFAULT_TASK) -> cli.Parser:
    parser = task_parser(task, "predict", __doc__)
    add_model_and_photos(parser)
    add_json(parser)
    add_flags(parser, *(get_task(name).predictor for name in TASKS if get_task(name).recipes))
    return parser


def main(arguments: Namespace) -> int:
    from fridgesnap_ml.core.tools.predict import predict

    as_json = vars(arguments).pop("json")
    return print_results(predict(**vars(arguments), stream=True), as_json, arguments.out)


if __name__ == "__main__":
    cli.run(parser, main)
