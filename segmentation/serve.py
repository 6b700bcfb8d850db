"""Answer POST /predict over HTTP, with a photo's mask and each food's share."""

from functools import partial

from data_tools.support import cli
from fridgesnap_ml.serve import main, parser as parser_for

parser = partial(parser_for, "segmenter")

if __name__ == "__main__":
    cli.run(parser, main)
