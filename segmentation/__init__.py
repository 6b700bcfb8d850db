"""Food segmentation: the FoodSeg103 paper's models and ablation, and a better default."""

from data_tools import __version__ as __version__
from data_tools.support.exports import export as _export
from fridgesnap_ml import SHARED_NAMES

_export(
    __name__,
    SHARED_NAMES
    | {
        "segmentation.calls": "ablation evaluate export load_dataset load_segmenter predict train",
        "segmentation.config": "SCALES",
        "segmentation.reports.published": "beside_paper",
        "segmentation.serving.leftovers": "Leftovers leftovers",
        "segmentation.serving.segmenter": "Segmentation Segmenter",
        "segmentation.training.own_model": "save_segmenter",
    },
)
