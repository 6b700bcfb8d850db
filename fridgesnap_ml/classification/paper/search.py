"""Which configurations a sweep compares, and which win. Nothing here trains or sees test scores."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from fridgesnap_ml.classification.paper.config import EXTRA_FACTORS, FINAL_BATCH_SIZE, Grid, Trial

Score = tuple[float, float]  # validation accuracy, and minus the validation loss to break ties
# Train each configuration with each seed, and score it. None stands for a failure.
Scorer = Callable[[Sequence[Trial], Sequence[int]], list[Score | None]]


@dataclass(frozen=True)
class Row:
    """A row of Table 2, 3 or 4."""

    table: int
    factor: str
    value: str
    trial: Trial
    chosen: bool


def search(grid: Grid, score: Scorer) -> list[Row]:
    """Run the paper's three steps. It stops after a step in which every trial failed."""
    rows: list[Row] = []

    def compare(table: int, factor: str, candidates: dict[str, Trial]) -> Trial | None:
        trials = list(dict.fromkeys(candidates.values()))  # the baseline may be the optimum
        scores = score(trials, grid.seeds_of(table))
        finished = {t: value for t, value in zip(trials, scores, strict=True) if value}
        winner = max(finished, key=finished.__getitem__, default=None)
        rows.extend(Row(table, factor, v, t, t == winner) for v, t in candidates.items())
        return winner

    def varied(trial: Trial, factor: str) -> dict[str, Trial]:
        return {str(value): replace(trial, **{factor: value}) for value in grid.factors[factor]}

    baseline = best = compare(2, "backbone", varied(grid.start, "backbone"))
    if baseline is None:
        return rows
    if grid.strategy == "grid":
        product = {
            " ".join(map(str, values)): replace(
                baseline, **dict(zip(grid.factors, values, strict=True))
            )
            for values in itertools.product(*grid.factors.values())
        }
        best = compare(3, "all", product)
    else:
        for factor in list(grid.factors)[1:]:
            if factor not in EXTRA_FACTORS or len(grid.factors[factor]) > 1:
                best = best and compare(3, factor, varied(best, factor))
    if best:
        optimal = best if grid.batch_sizes else replace(best, batch_size=FINAL_BATCH_SIZE)
        compare(4, "model", {"baseline": baseline, "optimal": optimal})
    return rows
