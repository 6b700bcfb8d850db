"""Draw where a model finds its evidence, as a heat map."""

from functools import partial

from data_tools.support import cli
from fridgesnap_ml.explain import main, parser as parser_for

parser = partial(parser_for, "segmenter")

if __name__ == "__main__":
    cli.run(parser, main)
