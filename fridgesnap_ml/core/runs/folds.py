"""The scores of a cross-validation: a row for each fold, and their mean with its interval."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import t as student_t

from fridgesnap_ml.core.runs.folder import Run


def mean_with_interval(scores: Sequence[float]) -> tuple[float, float, float]:
    """The mean over folds and its 95% interval, for a score from 0 to 1.

    Folds share most of their training photos, so their scores vary less than independent runs
    would. Nadeau and Bengio's correction (2003) widens the interval for that.
    """
    count, mean = len(scores), float(np.mean(scores))
    error = math.sqrt(np.var(scores, ddof=1) * (1 / count + 1 / (count - 1)))
    reach = float(student_t.ppf(0.975, count - 1)) * error
    return mean, max(0.0, mean - reach), min(1.0, mean + reach)


def folds_table(folds: Sequence[Run], score: str) -> pd.DataFrame:
    """`score` is a column of each fold's `trials.csv`."""
    scores = [fold.table("trials").query("winner")[score].iloc[0] for fold in folds]
    photos = [int((fold.table("split").split == "test").sum()) for fold in folds]
    mean, low, high = mean_with_interval(scores)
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
