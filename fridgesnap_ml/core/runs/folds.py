"""The scores of a cross-validation: a row for each fold, and their mean with its interval."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import t as student_t

from fridgesnap_ml.core.runs.folder import Run


def mean_with_interval(
    scores: Sequence[float], lows: Sequence[float], highs: Sequence[float]
) -> tuple[float, float, float]:
    """The mean over folds and its 95% interval, given each fold's score and own interval.

    Folds share most of their training photos, so their scores vary less than independent runs
    would. Nadeau and Bengio's correction (2003) widens the interval for that. A few folds can
    also agree by chance, so it is never narrower than their own intervals make it.
    """
    count, mean = len(scores), float(np.mean(scores))
    correction = math.sqrt(1 / count + 1 / (count - 1))
    between = float(student_t.ppf(0.975, count - 1) * np.std(scores, ddof=1))
    below, above = (
        math.sqrt(np.mean(np.subtract(ends, scores) ** 2) / count) for ends in (lows, highs)
    )
    reach = correction * between
    return mean, max(0.0, mean - max(reach, below)), min(1.0, mean + max(reach, above))


def folds_table(folds: Sequence[Run], score: str) -> pd.DataFrame:
    """`score` is a column of each fold's `trials.csv`."""
    winners = pd.concat(fold.table("trials").query("winner") for fold in folds)
    scores = winners[score].tolist()
    interval = score.removesuffix("_accuracy")  # a classifier's is in test_low and test_high
    photos = [int((fold.table("split").split == "test").sum()) for fold in folds]
    mean, low, high = mean_with_interval(
        scores, winners[f"{interval}_low"].tolist(), winners[f"{interval}_high"].tolist()
    )
    return pd.DataFrame(
        {
            "fold": [*range(1, len(folds) + 1), "mean"],
            "photos": [*photos, sum(photos)],
            score: [*scores, mean],
            "low": [*[None] * len(folds), low],
            "high": [*[None] * len(folds), high],
        }
    )


def folds_sentence(run: Run) -> str:
    table = run.table("folds")
    mean, score = table.iloc[-1], table.columns[2]
    return (
        f"Over {len(table) - 1} folds of {mean.photos:,} photos, the mean "
        f"{score.removeprefix('test_')} is {mean[score]:.3f} (95% interval {mean.low:.3f} to "
        f"{mean.high:.3f})."
    )
