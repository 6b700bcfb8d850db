"""Classification scores, from logits (or log-probabilities) and class indices."""

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

_Z_95 = 1.959964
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


def wilson_interval(accuracy: float, count: int) -> tuple[float, float]:
    """The 95% interval of an accuracy measured on `count` photos."""
    spread = _Z_95**2 / count
    half = (spread * accuracy * (1 - accuracy) + spread**2 / 4) ** 0.5
    return (accuracy + spread / 2 - half) / (1 + spread), (accuracy + spread / 2 + half) / (
        1 + spread
    )


def reliability(logits: np.ndarray, targets: np.ndarray) -> pd.DataFrame:
    """Mean confidence, accuracy and photos in each occupied bin of confidence."""
    confidence = softmax(logits.astype(float), axis=1).max(axis=1)
    photos = pd.DataFrame({"confidence": confidence, "accuracy": logits.argmax(axis=1) == targets})
    bins = photos.groupby(np.ceil(confidence * CALIBRATION_BINS))
    return bins.mean().assign(photos=bins.size()).reset_index(drop=True)


def calibration_error(logits: np.ndarray, targets: np.ndarray) -> float:
    bins = reliability(logits, targets)
    return float(np.average((bins.confidence - bins.accuracy).abs(), weights=bins.photos))


def confusion(targets: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """int64 counts, with a row for each true class."""
    cells = targets.astype(np.int64) * classes + predicted
    return np.bincount(cells.ravel(), minlength=classes**2).reshape(classes, classes)


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """`part / whole`, and NaN where there is nothing to score."""
    return np.divide(part, whole, out=np.full(np.shape(part), np.nan), where=whole > 0)


def per_class(counts: np.ndarray, classes: list[str]) -> pd.DataFrame:
    hits, true, predicted = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0)
    scores = {
        "precision": ratio(hits, predicted),
        "recall": ratio(hits, true),
        "f1": ratio(2 * hits, true + predicted),
    }
    return pd.DataFrame({"class": classes, "photos": true, **scores})


def summary(logits: np.ndarray, targets: np.ndarray) -> dict[str, float]:
    accuracy, loss = accuracy_and_loss(logits, targets)
    low, high = wilson_interval(accuracy, len(targets))
    return {
        "photos": len(targets),
        "accuracy": accuracy,
        "accuracy_low": low,
        "accuracy_high": high,
        "top3_accuracy": top_k_accuracy(logits, targets, 3),
        "loss": loss,
        "calibration_error": calibration_error(logits, targets),
    }
