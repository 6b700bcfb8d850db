"""Classification scores, from logits (or log-probabilities) and class indices."""

import math

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax
from scipy.stats import binomtest, norm
from sklearn.metrics import precision_recall_fscore_support

CALIBRATION_BINS = 15


def accuracy_and_loss(logits: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    log_likelihood = log_softmax(logits.astype(float), axis=1)[np.arange(len(targets)), targets]
    return float((logits.argmax(axis=1) == targets).mean()), float(-log_likelihood.mean())


def split_scores(split: str, logits: np.ndarray, targets: np.ndarray) -> dict[str, float]:
    accuracy, loss = accuracy_and_loss(logits, targets)
    return {f"{split}_accuracy": accuracy, f"{split}_loss": loss}


def top_k_accuracy(logits: np.ndarray, targets: np.ndarray, k: int) -> float:
    likeliest = np.argsort(-logits, axis=1, kind="stable")[:, :k]
    return float((likeliest == targets[:, None]).any(axis=1).mean())


def wilson_interval(accuracy: float, count: float) -> tuple[float, float]:
    """The 95% interval of an accuracy measured on `count` photos.

    Wilson's is too narrow next to a single miss or hit, and covers only 84% there. That end is
    Poisson's instead, as Brown, Cai and DasGupta (2001) advise.
    """
    hits, count = round(accuracy * count), int(count)
    low, high = binomtest(hits, count).proportion_ci(method="wilson")
    nearest = -math.log(0.95) / count
    return float(nearest if hits == 1 else low), float(1 - nearest if hits == count - 1 else high)


def share_with_interval(name: str, share: float, count: int) -> dict[str, float]:
    low, high = wilson_interval(share, count)
    return {name: share, f"{name}_low": low, f"{name}_high": high}


def reliability(logits: np.ndarray, targets: np.ndarray) -> pd.DataFrame:
    """Mean confidence, accuracy and photos in each occupied bin of confidence."""
    confidence = softmax(logits.astype(float), axis=1).max(axis=1)
    photos = pd.DataFrame({"confidence": confidence, "accuracy": logits.argmax(axis=1) == targets})
    bins = photos.groupby(np.ceil(confidence * CALIBRATION_BINS))
    return bins.mean().assign(photos=bins.size()).reset_index(drop=True)


def calibration_error(logits: np.ndarray, targets: np.ndarray) -> float:
    bins = reliability(logits, targets)
    return float(np.average((bins.confidence - bins.accuracy).abs(), weights=bins.photos))


def per_class(targets: np.ndarray, predicted: np.ndarray, classes: list[str]) -> pd.DataFrame:
    """Each class's scores, which are NaN where there is nothing to score."""
    precision, recall, f1, photos = precision_recall_fscore_support(
        targets, predicted, labels=range(len(classes)), zero_division=np.nan
    )
    scores = {"precision": precision, "recall": recall, "f1": f1}
    return pd.DataFrame({"class": classes, "photos": photos.astype(int), **scores})


def summary(logits: np.ndarray, targets: np.ndarray) -> dict[str, float]:
    accuracy, loss = accuracy_and_loss(logits, targets)
    return {
        "photos": len(targets),
        **share_with_interval("accuracy", accuracy, len(targets)),
        **share_with_interval("top3_accuracy", top_k_accuracy(logits, targets, 3), len(targets)),
        "loss": loss,
        "calibration_error": calibration_error(logits, targets),
    }


def paired_difference(first: np.ndarray, second: np.ndarray) -> tuple[float, float, float]:
    """How far the first accuracy leads the second on the same photos, with its 95% interval.

    Each argument says which photos were named rightly, in a row for each seed. The interval covers
    the choice of photos and, where there are several, of seeds.
    """
    first, second = np.atleast_2d(first).astype(float), np.atleast_2d(second).astype(float)
    gaps = first.mean(axis=0) - second.mean(axis=0)
    # Add half a photo to each cell (Agresti and Min, 2005), so that a few photos on which both
    # agree do not give an interval of zero width.
    count = len(gaps) + 2
    variance = (np.square(gaps).sum() + 1 - gaps.sum() ** 2 / count) / count**2
    variance += sum(x.mean(axis=1).var(ddof=1) / len(x) for x in (first, second) if len(x) > 1)
    low, high = norm.interval(0.95, gaps.sum() / count, np.sqrt(variance))
    return float(gaps.mean()), max(float(low), -1.0), min(float(high), 1.0)
