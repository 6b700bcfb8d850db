"""The calls behind the commands, for notebooks and programs."""

from segmentation.experiments.running import ablation, train
from segmentation.models.outputs import predict
from segmentation.models.segmenter import load_segmenter
from segmentation.scoring.evaluation import evaluate

__all__ = ["ablation", "evaluate", "load_segmenter", "predict", "train"]
