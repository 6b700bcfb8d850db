"""Export a model for phones or the web, and check it against the original."""

from functools import partial

from data_tools.support import cli
from fridgesnap_ml.export import main, parser as parser_for

parser = partial(parser_for, "segmenter")

if __name__ == "__main__":
    cli.run(parser, main)
