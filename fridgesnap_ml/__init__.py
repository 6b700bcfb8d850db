"""Food photo classification: the FridgeSnap paper's sweep, and better models beyond it."""

from typing import TYPE_CHECKING

from data_tools import __version__ as __version__
from data_tools.support.lazy import export_lazily

if TYPE_CHECKING:
    from data_tools.support.console import set_verbose as set_verbose
    from data_tools.support.errors import InputError as InputError
    from data_tools.support.latex import to_latex as to_latex
    from fridgesnap_ml.classification.paper.config import SCALES as SCALES, Grid as Grid
    from fridgesnap_ml.classification.reports.published import (
        beside_paper as beside_paper,
        published as published,
    )
    from fridgesnap_ml.classification.serving.classifier import (
        Classifier as Classifier,
        Guess as Guess,
        Prediction as Prediction,
    )
    from fridgesnap_ml.classification.serving.comparison import (
        Comparison as Comparison,
        compare as compare,
    )
    from fridgesnap_ml.classification.serving.export import export as export
    from fridgesnap_ml.classification.serving.loading import load_classifier as load_classifier
    from fridgesnap_ml.classification.serving.prediction import predict as predict
    from fridgesnap_ml.classification.serving.search import (
        Match as Match,
        embed as embed,
        embed_text as embed_text,
        search as search,
    )
    from fridgesnap_ml.classification.training.dataset import load_dataset as load_dataset
    from fridgesnap_ml.classification.training.ensemble import ensemble as ensemble
    from fridgesnap_ml.classification.training.own_model import save_classifier as save_classifier
    from fridgesnap_ml.classification.training.sweep import sweep as sweep
    from fridgesnap_ml.classification.training.train import train as train
    from fridgesnap_ml.core.backbones.registry import (
        pretrained_backbone as pretrained_backbone,
        register_backbone as register_backbone,
    )
    from fridgesnap_ml.core.export.checked import Export as Export
    from fridgesnap_ml.core.runs.folder import Run as Run
    from fridgesnap_ml.core.runs.report import Evaluation as Evaluation
    from fridgesnap_ml.core.serving.explanations import write_explanations as write_explanations
    from fridgesnap_ml.core.serving.results import Explanation as Explanation
    from fridgesnap_ml.core.training.dataset import Dataset as Dataset
    from fridgesnap_ml.detection.findings import Found as Found
    from fridgesnap_ml.detection.prediction import Detection as Detection, detect as detect
    from fridgesnap_ml.evaluate import evaluate as evaluate

export_lazily(__name__)
