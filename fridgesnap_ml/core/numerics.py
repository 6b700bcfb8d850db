"""The little arithmetic that inference needs, so that the small install can do without SciPy."""

import numpy as np


def softmax(logits: np.ndarray, axis: int = -1) -> np.ndarray:
    powers = np.exp(logits - logits.max(axis=axis, keepdims=True))
    return powers / powers.sum(axis=axis, keepdims=True)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def logit(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities) - np.log1p(-probabilities)


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def presence_scores(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Scores of which classes are there, from counts pooled over every photo and class."""
    hits, wanted, given = (int(x.sum(dtype=np.int64)) for x in (true & predicted, true, predicted))
    return {
        "precision": hits / max(given, 1),
        "recall": hits / max(wanted, 1),
        "f1": 2 * hits / max(wanted + given, 1),
    }


def multilabel_scores(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """The same under the names of the segmentation paper's Table 5, which has two more."""
    scores = {"accuracy": float((true == predicted).mean()), **presence_scores(true, predicted)}
    scores["iou"] = int((true & predicted).sum()) / max(int((true | predicted).sum()), 1)
    return {f"multilabel_{name}": value for name, value in scores.items()}


def distribution_difference(first: np.ndarray, second: np.ndarray) -> dict[str, float]:
    """How alike two sets of probabilities are, whose classes are on the last axis."""
    return {
        "agreement": float(np.mean(first.argmax(axis=-1) == second.argmax(axis=-1))),
        "probability_moved": float(np.abs(first - second).sum(axis=-1).mean() / 2),
    }
