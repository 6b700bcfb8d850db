"""The calls behind the commands, for notebooks and programs."""

from fridgesnap_ml.experiments.paper import Grid
from fridgesnap_ml.experiments.sweeping import sweep
from fridgesnap_ml.experiments.training import train
from fridgesnap_ml.models.classifier import load_classifier
from fridgesnap_ml.models.exporting import export
from fridgesnap_ml.models.scoring import evaluate
from fridgesnap_ml.runs.folder import Run

__all__ = ["Grid", "Run", "evaluate", "export", "load_classifier", "sweep", "train"]
