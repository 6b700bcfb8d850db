import sys

from data_tools.support.cli import dispatch
from fridgesnap_ml.__main__ import SEGMENTATION_COMMANDS

dispatch("python -m segmentation", SEGMENTATION_COMMANDS, sys.argv[1:])
