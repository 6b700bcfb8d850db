from data_tools.support.console import set_verbose as set_verbose
from data_tools.support.errors import InputError as InputError
from data_tools.support.latex import to_latex as to_latex
from fridgesnap_ml.classification.calls import (
    load_classifier as load_classifier,
    predict as predict,
)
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
from fridgesnap_ml.classification.serving.search import (
    Match as Match,
    embed as embed,
    embed_text as embed_text,
    search as search,
)
from fridgesnap_ml.classification.sweep import sweep as sweep
from fridgesnap_ml.classification.training.own_model import save_classifier as save_classifier
from fridgesnap_ml.core.backbones.registry import (
    pretrained_backbone as pretrained_backbone,
    register_backbone as register_backbone,
)
from fridgesnap_ml.core.export.report import Export as Export
from fridgesnap_ml.core.runs.folder import Run as Run
from fridgesnap_ml.core.runs.report import Evaluation as Evaluation
from fridgesnap_ml.core.serving.explanations import write_explanations as write_explanations
from fridgesnap_ml.core.serving.results import Explanation as Explanation
from fridgesnap_ml.core.tools.compare import Comparison as Comparison, compare as compare
from fridgesnap_ml.core.tools.ensemble import ensemble as ensemble
from fridgesnap_ml.core.tools.evaluate import evaluate as evaluate
from fridgesnap_ml.core.tools.export import export as export
from fridgesnap_ml.core.tools.train import load_dataset as load_dataset, train as train
from fridgesnap_ml.core.training.dataset import Dataset as Dataset
from fridgesnap_ml.detection.findings import Detection as Detection, Found as Found
from fridgesnap_ml.detection.model import Detector as Detector
from fridgesnap_ml.detection.prediction import detect as detect, load_detector as load_detector
from fridgesnap_ml.multilabel.model import (
    Labels as Labels,
    MultiLabelClassifier as MultiLabelClassifier,
)

__version__: str
