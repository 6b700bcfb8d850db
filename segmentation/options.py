"""The options that the segmentation commands share."""

from data_tools.support import cli
from fridgesnap_ml.core.options import add_run_options, add_training_options

DATA_HELP = "a labelling tool's export, images/ and masks/ with classes.txt, foodseg103 or sample"


def add_limit(parser: cli.Parser) -> None:
    parser.add_argument("--limit", type=cli.positive, metavar="N", help="use N photos in all")


def add_segmenter_options(parser: cli.Parser, data_required: bool = True) -> None:
    add_run_options(parser, DATA_HELP, data_required)
    add_limit(parser)
    add_training_options(parser)
