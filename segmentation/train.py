"""Train one segmenter: from the foods' names, our best from masks, or one of the paper's."""

from functools import partial

from data_tools.support import cli
from fridgesnap_ml.train import main, parser as parser_for

parser = partial(parser_for, "segmenter")

if __name__ == "__main__":
    cli.run(parser, main)
