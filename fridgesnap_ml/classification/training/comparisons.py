"""A sweep's Tables 2 to 4, with the paired gaps between each row and its winner."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence

from fridgesnap_ml.classification.paper.config import Grid
from fridgesnap_ml.classification.paper.scheduler import TrialScheduler
from fridgesnap_ml.classification.paper.search import Row
from fridgesnap_ml.classification.reports import tables
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.record import Record


def write_comparisons(
    run: Run, scheduler: TrialScheduler, rows: list[Row], grid: Grid, others: Mapping[str, Run]
) -> None:
    """Write Tables 2 to 4. The runs of `others` become further rows of Table 4."""
    by_table: dict[int, list[tuple[dict, Sequence[Record]]]] = defaultdict(list)
    steps = itertools.groupby(rows, lambda row: (row.table, row.factor))
    for ((number, factor), group), records in zip(steps, scheduler.steps, strict=True):
        step = list(group)
        chosen = next((row.trial for row in step if row.chosen), None)
        gaps = {
            row.trial: _gaps(scheduler, records[chosen], records[row.trial])
            for row in step
            if chosen and row.trial != chosen
        }
        for row in step:
            heading: dict = (
                {"factor": factor, "value": row.value} if number == 3 else {factor: row.value}
            )
            if number == 4:
                heading |= {
                    name: getattr(row.trial, name) for name in (*grid.factors, "batch_size")
                }
            # A winner is within noise if any of its rivals is.
            rivals = [gaps[row.trial]] if row.trial in gaps else gaps.values()
            heading |= {"chosen": row.chosen, "trial": records[row.trial][0].trial}
            heading["within_noise"] = any(gap["behind_low"] <= 0 for gap in rivals)
            by_table[number].append((heading | gaps.get(row.trial, {}), records[row.trial]))
    for name, other in others.items():
        record = other.records()[-1]
        heading = {key: record.settings[key] for key in ("backbone", "size", "optimizer")}
        heading |= {"chosen": False, "within_noise": False, "trial": name}
        by_table[4].append(({"model": name, **heading}, [record]))
    for number, entries in by_table.items():
        run.write_table(f"table{number}", tables.comparison_table(run, entries))


def _gaps(scheduler: TrialScheduler, winner: list[Record], rival: list[Record]) -> dict[str, float]:
    names = [f"{split}behind{end}" for split in ("", "test_") for end in ("", "_low", "_high")]
    values = (*scheduler.gap(winner, rival), *scheduler.gap(winner, rival, "test"))
    return dict(zip(names, values, strict=True))
