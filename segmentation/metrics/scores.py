"""The benchmark's scores, and beside them the other things that get called "mIoU"."""

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from data_tools.images.masks import IGNORE
from fridgesnap_ml.core.numerics import multilabel_scores
from segmentation.metrics.counts import Counts, pool, ratio, stack

EXPLANATION = (
    "miou is the benchmark's: pixels are counted over the whole split at each photo's own size, "
    "and averaged over the classes that occur in truth or prediction, background included. "
    "miou_per_image averages within each image first. miou_per_image_absent_as_1 also gives a "
    "perfect score to each class that an image lacks. The multilabel scores ask only which foods "
    "an image shows. They are different measures of the same predictions."
)


def mean_iou(images: list[Counts]) -> float:
    total = pool(images)
    return float(np.nanmean(ratio(total.hits, total.union)))


def share_gaps(images: list[Counts]) -> np.ndarray:
    """By image and class, the predicted share of the food area less the true one.

    It is NaN for the background, and for a food that neither shows.
    """
    each = stack(images)
    true, given = (
        x / np.maximum(x[:, 1:].sum(1, keepdims=True), 1) for x in (each.true, each.predicted)
    )
    gaps = np.where(each.union > 0, given - true, np.nan)
    gaps[:, 0] = np.nan
    return gaps


def per_class(pixels: list[Counts], boundaries: list[Counts]) -> pd.DataFrame:
    """NaN where a class is in neither truth nor prediction."""
    total, edges = pool(pixels), pool(boundaries)
    occurs, gaps = total.union > 0, pd.DataFrame(share_gaps(pixels))
    return pd.DataFrame(
        {
            "pixels": total.true,
            "iou": ratio(total.hits, total.union),
            "dice": ratio(2 * total.hits, total.true + total.predicted),
            # A class that is there and never predicted scores 0, and is not left out.
            "precision": np.where(
                occurs, np.nan_to_num(ratio(total.hits, total.predicted)), np.nan
            ),
            "recall": ratio(total.hits, total.true),
            "boundary_iou": ratio(edges.hits, edges.union),
            "share_error": gaps.abs().mean(),
            "share_bias": gaps.mean(),
        }
    )


def segmentation_scores(pixels: list[Counts], boundaries: list[Counts]) -> dict[str, float]:
    means, each = per_class(pixels, boundaries).mean(), stack(pixels)
    iou = pd.DataFrame(ratio(each.hits, each.union)[each.true.any(axis=1)])
    scores = {
        "miou": means.iou,
        "mean_class_accuracy": means.recall,
        "pixel_accuracy": each.hits.sum() / max(each.true.sum(), 1),
        "dice": means.dice,
        "precision": means.precision,
        "recall": means.recall,
        "boundary_iou": means.boundary_iou,
        "share_error": pd.Series(share_gaps(pixels).ravel()).abs().mean(),
        "miou_per_image": iou.mean(axis=1).mean(),
        "miou_per_image_absent_as_1": iou.fillna(1).mean(axis=1).mean(),
    }
    foods = multilabel_scores(each.true[:, 1:] > 0, each.predicted[:, 1:] > 0)
    return {name: float(value) for name, value in scores.items()} | foods


def pixel_loss(logits: np.ndarray, truth: np.ndarray) -> tuple[float, int]:
    """Summed cross-entropy, and the pixels that it is summed over."""
    scored = truth != IGNORE
    picked = np.take_along_axis(log_softmax(logits[scored], axis=1), truth[scored][:, None], 1)
    return -float(picked.sum(dtype=float)), len(picked)
