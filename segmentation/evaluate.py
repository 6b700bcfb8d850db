"""Score a segmenter, or the masks that another tool predicted, on a test split."""

from argparse import Namespace

from data_tools.support import cli
from segmentation import options


def parser() -> cli.Parser:
    parser = cli.Parser("segmentation.evaluate", __doc__)
    parser.add_argument(
        "model", metavar="MODEL", help="foods, a .keras file, or a folder of <stem>.png masks"
    )
    parser.add_data(options.DATA_HELP)
    options.add_limit(parser)
    parser.add_split_seed()
    parser.add_argument("--json", action="store_true", help="print the scores as one JSON object")
    return parser


def main(arguments: Namespace) -> None:
    from fridgesnap_ml.core.runs.report import print_evaluation
    from segmentation.serving.evaluation import evaluate

    result = evaluate(arguments.model, arguments.data, arguments.limit, arguments.split_seed)
    print_evaluation(result, arguments.json, "iou")


if __name__ == "__main__":
    cli.run(parser, main)
