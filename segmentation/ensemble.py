"""Join several runs' models into one, which averages their probabilities."""

from functools import partial

from data_tools.support import cli
from fridgesnap_ml.ensemble import main, parser as parser_for

parser = partial(parser_for, "segmenter")

if __name__ == "__main__":
    cli.run(parser, main)
