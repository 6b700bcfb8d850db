"""Which configurations a sweep compares, and which win. Nothing here trains or sees test scores."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from fridgesnap_ml.experiments.paper import FINAL_BATCH_SIZE, Grid, Trial

Score = tuple[float, float]  # validation accuracy, and minus the validation loss to break ties
# Train each configuration, for at most some epochs, and score it. None stands for a failure.
Scorer = Callable[[Sequence[Trial], int | None], list[Score | None]]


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
        # Early epochs rank backbones wrongly, and every later trial would pay for it.
        winner = _pick(list(candidates.values()), score, grid.prune and table == 3)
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
            best = best and compare(3, factor, varied(best, factor))
    if best:
        score([best], None)  # pruning leaves even the winner unfinished
        optimal = replace(best, batch_size=FINAL_BATCH_SIZE)
        compare(4, "model", {"baseline": baseline, "optimal": optimal})
    return rows


def _pick(candidates: list[Trial], score: Scorer, prune: bool) -> Trial | None:
    """The best candidate. Pruning keeps the better half after 1 epoch, 2, 4 and so on."""

    def ranked(epochs: int | None) -> list[Trial]:
        scores = dict(zip(candidates, score(candidates, epochs), strict=True))
        finished = {trial: value for trial, value in scores.items() if value is not None}
        return sorted(finished, key=finished.__getitem__, reverse=True)

    epochs = 1
    while prune and epochs < candidates[0].max_epochs:
        candidates = ranked(epochs)
        candidates = candidates[: max(1, len(candidates) // 2)]
        if len(candidates) < 2:
            return next(iter(candidates), None)
        epochs *= 2
    return next(iter(ranked(None)), None)
