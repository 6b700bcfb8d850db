"""Food photo classification: the FridgeSnap paper's sweep, and better models beyond it."""

from data_tools import __version__ as __version__
from data_tools.support.exports import export as _export

# The names that `segmentation` has too.
SHARED_NAMES = {
    "data_tools.support.console": "set_verbose",
    "data_tools.support.errors": "InputError",
    "data_tools.support.latex": "to_latex",
    "fridgesnap_ml.core.export.report": "Export",
    "fridgesnap_ml.core.runs.folder": "Run",
    "fridgesnap_ml.core.runs.report": "Evaluation",
    "fridgesnap_ml.core.serving.explanations": "write_explanations",
    "fridgesnap_ml.core.serving.results": "Explanation",
    "fridgesnap_ml.core.tools.compare": "Comparison compare",
    "fridgesnap_ml.core.tools.ensemble": "ensemble",
    "fridgesnap_ml.core.training.dataset": "Dataset",
}

_export(
    __name__,
    SHARED_NAMES
    | {
        "fridgesnap_ml.classification.paper.config": "SCALES Grid",
        "fridgesnap_ml.classification.reports.published": "beside_paper published",
        "fridgesnap_ml.classification.serving.classifier": "Classifier Guess Prediction",
        "fridgesnap_ml.classification.calls": "load_classifier predict",
        "fridgesnap_ml.classification.serving.search": "Match embed embed_text search",
        "fridgesnap_ml.classification.training.own_model": "save_classifier",
        "fridgesnap_ml.classification.sweep": "sweep",
        "fridgesnap_ml.core.backbones.registry": "pretrained_backbone register_backbone",
        "fridgesnap_ml.core.tools.evaluate": "evaluate",
        "fridgesnap_ml.core.tools.export": "export",
        "fridgesnap_ml.core.tools.train": "load_dataset train",
        "fridgesnap_ml.detection.findings": "Detection Found",
        "fridgesnap_ml.detection.model": "Detector",
        "fridgesnap_ml.detection.prediction": "detect load_detector",
        "fridgesnap_ml.multilabel.model": "Labels MultiLabelClassifier",
    },
)
