"""Give each photo's mask, an overlay, and each food's share of the food area."""

from functools import partial

from data_tools.support import cli
from fridgesnap_ml.predict import main, parser as parser_for

parser = partial(parser_for, "segmenter")

if __name__ == "__main__":
    cli.run(parser, main)
