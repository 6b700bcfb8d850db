"""The same names as `segmentation` has at its top, all imported at once."""

from segmentation import *  # noqa: F403
