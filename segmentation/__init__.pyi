from data_tools.support.console import set_verbose as set_verbose
from data_tools.support.errors import InputError as InputError
from data_tools.support.latex import to_latex as to_latex
from fridgesnap_ml.core.export.report import Export as Export
from fridgesnap_ml.core.runs.folder import Run as Run
from fridgesnap_ml.core.runs.report import Evaluation as Evaluation
from fridgesnap_ml.core.serving.explanations import write_explanations as write_explanations
from fridgesnap_ml.core.serving.results import Explanation as Explanation
from fridgesnap_ml.core.tools.compare import Comparison as Comparison, compare as compare
from fridgesnap_ml.core.tools.ensemble import ensemble as ensemble
from fridgesnap_ml.core.training.dataset import Dataset as Dataset
from segmentation.calls import (
    ablation as ablation,
    evaluate as evaluate,
    export as export,
    load_dataset as load_dataset,
    load_segmenter as load_segmenter,
    predict as predict,
    train as train,
)
from segmentation.config import SCALES as SCALES
from segmentation.reports.published import beside_paper as beside_paper
from segmentation.serving.leftovers import Leftovers as Leftovers, leftovers as leftovers
from segmentation.serving.segmenter import Segmentation as Segmentation, Segmenter as Segmenter
from segmentation.training.own_model import save_segmenter as save_segmenter

__version__: str
