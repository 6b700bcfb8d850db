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
    without_each = [score(rest) for rest in _without_each_block(photos)]
    result: Scores = {"photos": photos}
    unseen = _UNSEEN_PHOTOS / (photos + 1)
    for name, value in score(np.arange(photos)).items():
        reach = _half_width([each[name] for each in without_each])
        result[name] = value
        if not math.isnan(value):
            result |= {
                f"{name}_low": max(0.0, value - math.hypot(reach, unseen * value)),
                f"{name}_high": min(1.0, value + math.hypot(reach, unseen * (1 - value))),
            }
    return result


def paired_gain(gain: Callable[[np.ndarray], float], photos: int) -> tuple[float, float, float]:
    """How far one model's score leads another's on the same photos, with its 95% interval.

    `gain` is given the positions of some photos. The interval also allows for a few photos of a
    kind that the sample lacks, on which either model might win outright.
    """
    reach = _half_width([gain(rest) for rest in _without_each_block(photos)])
    value, reach = gain(np.arange(photos)), math.hypot(reach, _UNSEEN_PHOTOS / (photos + 1))
    return value, max(value - reach, -1.0), min(value + reach, 1.0)


def _without_each_block(photos: int) -> list[np.ndarray]:
    blocks = np.array_split(np.random.default_rng(0).permutation(photos), min(photos, _BLOCKS))
    return [np.delete(np.arange(photos), block) for block in blocks] if photos > 1 else []


def _half_width(jackknifed: list[float]) -> float:
    values = [value for value in jackknifed if not math.isnan(value)]
    if len(values) < 2:
        return math.inf
    error = math.sqrt((len(values) - 1) * np.var(values))
    return float(student_t.ppf(0.975, len(values) - 1)) * error


def interval_text(scores: Mapping[str, float], name: str) -> str:
    """A score's interval as "0.850 to 0.900", or nothing if it has none."""
    low, high = scores.get(f"{name}_low", math.nan), scores.get(f"{name}_high", math.nan)
    return "" if math.isnan(low) else f"{low:.3f} to {high:.3f}"
