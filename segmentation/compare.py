"""Score two runs on the test photos that neither was trained on, and show what changed."""

from functools import partial

from data_tools.support import cli
from fridgesnap_ml.compare import main, parser as parser_for

parser = partial(parser_for, "segmenter")

if __name__ == "__main__":
    cli.run(parser, main)
