"""The calls behind the commands, for notebooks and programs."""

from fridgesnap_ml.experiments.paper import SCALES, Grid
from fridgesnap_ml.experiments.published import beside_paper, published
from fridgesnap_ml.experiments.sweeping import sweep
from fridgesnap_ml.experiments.training import train
from fridgesnap_ml.models.classifier import load_classifier
from fridgesnap_ml.models.drawing import write_explanations
from fridgesnap_ml.models.exporting import export
from fridgesnap_ml.models.scoring import evaluate
from fridgesnap_ml.runs.folder import Run

__all__ = [
    "SCALES",
    "Grid",
    "Run",
    "beside_paper",
    "evaluate",
    "export",
    "load_classifier",
    "published",
    "sweep",
    "train",
    "write_explanations",
]
