"""What a sweep would train, and the disk that it needs."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from data_tools.datasets.manifest import Manifest
from fridgesnap_ml.classification.paper.augment import VIEWS
from fridgesnap_ml.classification.paper.config import Grid, Trial
from fridgesnap_ml.classification.paper.search import Score, search
from fridgesnap_ml.classification.paper.trial import feature_spec
from fridgesnap_ml.core.features.extract import bytes_to_add


@dataclass(frozen=True)
class Plan:
    """The trials of a sweep, and the most that it adds to the cache and to the run folder."""

    trials: pd.DataFrame
    cache_bytes: int
    run_bytes: int


def plan(manifest: Manifest, grid: Grid) -> Plan:
    """What `sweep` would train. Values that depend on an earlier step are shown as "winner"."""

    def first_wins(trials: Sequence[Trial], seeds: Sequence[int]) -> list[Score | None]:
        return [(0.0, 0.0) for _ in trials]

    listed = []
    decided: list[str] = []
    rows = search(grid, first_wins)
    for (table, factor), step in itertools.groupby(rows, lambda row: (row.table, row.factor)):
        for row in step:
            hidden = decided[:1] if row.value == "baseline" else [] if factor == "all" else decided
            shown = {name: getattr(row.trial, name) for name in (*grid.factors, "batch_size")}
            shown |= {name: "winner" for name in hidden if len(grid.factors[name]) > 1}
            same = (
                factor in grid.factors
                and table == 3
                and getattr(grid.start, factor) == shown[factor]
            )
            note = "trained above" if same or row.value == "baseline" else ""
            seeds = len(grid.seeds_of(table))
            listed.append({"table": table, **shown, "seeds": seeds, "note": note})
        decided = list(grid.factors) if factor == "all" else [*decided, factor]

    def specs(backbones: Sequence[str], sizes: Sequence[int]) -> list:
        pairs = itertools.product(backbones, sizes)
        return [feature_spec(replace(grid.start, backbone=b, size=s)) for b, s in pairs]

    photos, others = manifest.photos, [size for size in grid.sizes if size != grid.start.size]
    later = [bytes_to_add(specs([name], others), photos) for name in set(grid.backbones)]
    first = bytes_to_add(specs(grid.backbones, [grid.start.size]), photos)
    widest = max(spec.bytes_per_photo for spec in specs(grid.backbones, grid.sizes))
    # Features are 2 bytes and weights 4. A new best head is written before the old one goes.
    head = 2 * widest * max(grid.hidden_units or [grid.start.hidden_units])
    cache = first + (sum(later) if grid.strategy == "grid" else max(later))
    if True in grid.augment:
        cache *= VIEWS
    return Plan(pd.DataFrame(listed), cache, 2 * head + 400_000_000)
