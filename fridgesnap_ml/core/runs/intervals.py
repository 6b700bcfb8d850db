"""95% intervals over the choice of photos, for scores that run from 0 to 1."""

import math
from collections.abc import Callable, Mapping

import numpy as np
from scipy.stats import t as student_t

_BLOCKS = 30
# The rule of three: what none of n photos shows may still be true of 3 in n.
_UNSEEN_PHOTOS = 3

Scores = dict[str, float]


def with_intervals(score: Callable[[np.ndarray], Scores], photos: int) -> Scores:
    """The count of photos and their scores, each with a `_low` and a `_high`.

    `score` is given the positions of some photos. The intervals are a jackknife's: each of up to 30
    blocks of photos is left out in turn. That sees no kind of photo that the sample lacks, so each
    end also allows for a few photos that score 0, or 1. One photo's intervals are 0 to 1.
    """
    everything = np.arange(photos)
    blocks = np.array_split(np.random.default_rng(0).permutation(photos), min(photos, _BLOCKS))
    without_each = [score(np.delete(everything, block)) for block in blocks] if photos > 1 else []
    result: Scores = {"photos": photos}
    unseen = _UNSEEN_PHOTOS / (photos + 1)
    for name, value in score(everything).items():
        others = [each[name] for each in without_each if not math.isnan(each[name])]
        reach = math.inf
        if len(others) > 1:
            error = math.sqrt((len(others) - 1) * np.var(others))
            reach = float(student_t.ppf(0.975, len(others) - 1)) * error
        result[name] = value
        if not math.isnan(value):
            result |= {
                f"{name}_low": max(0.0, value - math.hypot(reach, unseen * value)),
                f"{name}_high": min(1.0, value + math.hypot(reach, unseen * (1 - value))),
            }
    return result


def interval_text(scores: Mapping[str, float], name: str) -> str:
    """A score's interval as "0.850 to 0.900", or nothing if it has none."""
    low, high = scores.get(f"{name}_low", math.nan), scores.get(f"{name}_high", math.nan)
    return "" if math.isnan(low) else f"{low:.3f} to {high:.3f}"
