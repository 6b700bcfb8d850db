"""Food segmentation: the FoodSeg103 paper's models and ablation, and a better default."""

from typing import TYPE_CHECKING

from data_tools import __version__ as __version__
from data_tools.support.lazy import export_lazily

if TYPE_CHECKING:
    from data_tools.support.console import set_verbose as set_verbose
    from data_tools.support.errors import InputError as InputError
    from data_tools.support.latex import to_latex as to_latex
    from fridgesnap_ml.core.export.checked import Export as Export
    from fridgesnap_ml.core.runs.folder import Run as Run
    from fridgesnap_ml.core.runs.report import Evaluation as Evaluation
    from fridgesnap_ml.core.serving.explanations import write_explanations as write_explanations
    from fridgesnap_ml.core.serving.results import Explanation as Explanation
    from fridgesnap_ml.core.training.dataset import Dataset as Dataset
    from segmentation.config import SCALES as SCALES
    from segmentation.reports.published import beside_paper as beside_paper
    from segmentation.serving.evaluation import evaluate as evaluate
    from segmentation.serving.export import export as export
    from segmentation.serving.leftovers import Leftovers as Leftovers, leftovers as leftovers
    from segmentation.serving.loading import load_segmenter as load_segmenter
    from segmentation.serving.prediction import predict as predict
    from segmentation.serving.segmenter import (
        Segmentation as Segmentation,
        Segmenter as Segmenter,
    )
    from segmentation.training.dataset import load_dataset as load_dataset
    from segmentation.training.own_model import save_segmenter as save_segmenter
    from segmentation.training.train import ablation as ablation, train as train

export_lazily(__name__)
