"""How often each kind of 95% interval holds the true score, by simulation.

Each function draws one experiment, and gives its interval and the score that it should hold.
"""

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
from scipy.stats import norm

from data_tools.support import cli
from fridgesnap_ml.classification.metrics import paired_difference, wilson_interval
from fridgesnap_ml.core.runs.folds import mean_with_interval
from fridgesnap_ml.core.runs.intervals import paired_gain, with_intervals
from results.benchmarks.common import benchmark_parser, record

Outcome = tuple[float, float, float]  # the interval's ends, and the true score
Experiment = Callable[[np.random.Generator], Outcome]
_REPEATS, _SEED = 2000, 0
_ACCURACIES = (0.6, 0.8, 0.95, 0.99)


def accuracy(photos: int, true: float, rng: np.random.Generator) -> Outcome:
    return *wilson_interval(rng.binomial(photos, true) / photos, photos), true


def paired(photos: int, true: float, rng: np.random.Generator) -> Outcome:
    """Two models that find the same photos hard, of which the second makes a third more errors."""
    hardness = rng.random(photos)
    other = np.where(rng.random(photos) < 0.7, hardness, rng.random(photos))
    gap = (1 - true) / 3
    return *paired_difference(hardness < true, other < true - gap)[1:], gap


def folds(count: int, photos: int, best: float, rng: np.random.Generator) -> Outcome:
    """A nearest-mean classifier of two Gaussians in five dimensions, whose accuracy is known.

    The true score is the mean accuracy of the folds' models on new photos.
    """
    centre = np.eye(5)[0] * norm.ppf(best)
    signs = np.resize([1, -1], photos)
    points = rng.normal(size=(photos, 5)) + np.outer(signs, centre)
    scores, true = [], []
    for held in np.array_split(np.arange(photos), count):
        weights = np.delete(points * signs[:, None], held, axis=0).mean(axis=0)
        score = float(np.mean(np.sign(points[held] @ weights) == signs[held]))
        scores.append((score, *wilson_interval(score, len(held))))
        true.append(norm.cdf(weights @ centre / np.linalg.norm(weights)))
    return *mean_with_interval(*zip(*scores, strict=True))[1:], float(np.mean(true))


def _masks(photos: int, right: float, rng: np.random.Generator) -> np.ndarray:
    """The intersection and union of three foods in each photo. A few are missed altogether."""
    areas = rng.lognormal(0, 0.7, (photos, 3)) * (rng.random((photos, 3)) < (0.9, 0.6, 0.3))
    found = rng.beta(30, 2, (photos, 3)) * (rng.random((photos, 1)) < right)
    return np.stack([areas * found, areas], axis=1)


def _miou(counts: np.ndarray) -> float:
    hits, unions = counts.sum(axis=0)
    return float(np.mean(hits[unions > 0] / unions[unions > 0])) if unions.any() else np.nan


def _pairs(photos: int, right: float, rng: np.random.Generator) -> np.ndarray:
    """Twice the foods that are found in each photo, and the foods shown plus those named."""
    shown = 1 + rng.poisson(2, photos)
    found, false = rng.binomial(shown, right), rng.poisson(1 - right, photos)
    return np.stack([2 * found, shown + found + false], axis=1)[..., np.newaxis]


def jackknife(draw: Callable, photos: int, right: float) -> Experiment:
    """Both mIoU and F1 are means of ratios of sums over the photos."""
    true = _miou(draw(200_000, right, np.random.default_rng(1)))

    def experiment(rng: np.random.Generator) -> Outcome:
        counts = draw(photos, right, rng)
        scores = with_intervals(lambda at: {"score": _miou(counts[at])}, photos)
        return scores["score_low"], scores["score_high"], true

    return experiment


def paired_jackknife(photos: int, right: float) -> Experiment:
    """The gain in mIoU of a segmenter over one that misses a further 3% of the photos."""

    def draw(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        better = _masks(count, right, rng)
        worse = better.copy()
        worse[:, 0] *= rng.beta(60, 1, (count, 3)) * (rng.random((count, 1)) > 0.03)
        return better, worse

    first, second = map(_miou, draw(200_000, np.random.default_rng(1)))

    def experiment(rng: np.random.Generator) -> Outcome:
        better, worse = draw(photos, rng)
        return *paired_gain(lambda at: _miou(better[at]) - _miou(worse[at]), photos)[
            1:
        ], first - second

    return experiment


def experiments() -> Iterator[tuple[str, str, Experiment]]:
    """The kind of interval, the setting and the experiment."""
    for photos, right in product((5, 17, 60, 300), _ACCURACIES):
        setting = f"{photos} photos, {right:.0%} right"
        yield "accuracy", setting, partial(accuracy, photos, right)
        yield "paired difference", setting, partial(paired, photos, right)
        yield "jackknife, mIoU", setting, jackknife(_masks, photos, right)
        yield "jackknife, F1", setting, jackknife(_pairs, photos, right)
        yield "paired jackknife, mIoU", setting, paired_jackknife(photos, right)
    for count, photos, right in product((2, 5, 10), (30, 200), _ACCURACIES):
        setting = f"{count} folds of {photos} photos, {right:.0%} right"
        yield "folds", setting, partial(folds, count, photos, right)


def coverage(experiment: Experiment, repeats: int) -> float:
    rng = np.random.default_rng(_SEED)
    outcomes = (experiment(rng) for _ in range(repeats))
    return float(np.mean([low <= true <= high for low, high, true in outcomes]))


def main(arguments: Namespace) -> None:
    found: dict[str, dict[str, float]] = {}
    for kind, setting, experiment in experiments():
        found.setdefault(kind, {})[setting] = coverage(experiment, _REPEATS)
    rows = [
        {"interval": kind, "settings": len(own), "mean_coverage": np.mean(list(own.values()))}
        | {"least_coverage": min(own.values()), "least_at": min(own, key=own.__getitem__)}
        | {"seed": _SEED}
        for kind, own in found.items()
    ]
    record("benchmarks/intervals", rows)


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("intervals", __doc__), main)
