"""The same names as `fridgesnap_ml` has at its top, all imported at once."""

from fridgesnap_ml import *  # noqa: F403
