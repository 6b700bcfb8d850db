"""Score a segmenter, or the masks that another tool predicted, on a test split."""

from functools import partial

from data_tools.support import cli
from fridgesnap_ml.evaluate import main, parser as parser_for

parser = partial(parser_for, "segmenter")

if __name__ == "__main__":
    cli.run(parser, main)
