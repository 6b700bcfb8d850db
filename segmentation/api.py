"""The calls behind the commands, for notebooks and programs."""

from segmentation.experiments.published import beside_paper
from segmentation.experiments.recipes import SCALES
from segmentation.experiments.running import ablation, train
from segmentation.models.outputs import predict
from segmentation.models.segmenter import load_segmenter
from segmentation.scoring.evaluation import evaluate

__all__ = ["SCALES", "ablation", "beside_paper", "evaluate", "load_segmenter", "predict", "train"]
