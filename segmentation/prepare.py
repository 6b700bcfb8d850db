"""Download and compile everything now, so that later commands work offline."""

from functools import partial

from data_tools.support import cli
from fridgesnap_ml.prepare import main, parser as parser_for

parser = partial(parser_for, "segmenter")

if __name__ == "__main__":
    cli.run(parser, main)
