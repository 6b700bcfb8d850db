"""The sweep from end to end: data, trials, tables, model and report."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from data_tools.datasets.corrections import Corrections
from data_tools.datasets.manifest import Manifest, load_manifest
from data_tools.datasets.sources import Data
from data_tools.support.files import cache_root, fingerprint, require_space
from fridgesnap_ml.classification.paper.cluster import executor_for
from fridgesnap_ml.classification.paper.config import Grid
from fridgesnap_ml.classification.paper.plan import plan
from fridgesnap_ml.classification.paper.scheduler import TrialScheduler
from fridgesnap_ml.classification.paper.search import Row, search
from fridgesnap_ml.classification.reports import tables
from fridgesnap_ml.classification.reports.page import write_report
from fridgesnap_ml.classification.training.train import train
from fridgesnap_ml.core.backbones.registry import registered_weights
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.record import Record
from fridgesnap_ml.core.training.driver import Experiment, drive
from fridgesnap_ml.core.training.own_network import Builder, checked_rows, network_digest
from fridgesnap_ml.core.training.tracking import Callbacks, Tracking

PAPER_GRID = Grid()


def sweep(
    data: Data,
    out: str | Path | None = None,
    grid: Grid = PAPER_GRID,
    *,
    limit_per_class: int | None = None,
    split_seed: int = 0,
    corrections: str | Path | None = None,
    with_ours: bool = False,
    own: Mapping[str, Builder] | None = None,
    ray: str | None = None,
    callbacks: Callbacks | None = None,
    tensorboard: bool = False,
) -> Run:
    """Run the paper's three steps into `out`, going on from whatever is finished there.

    Args:
        data: Any data set with labels or boxes.
        out: The run folder. By default, one in `runs/` that is named after the settings and data.
        grid: What to try. By default, everything that the paper does.
        limit_per_class: Use at most this many photos of each class.
        split_seed: Decides the split.
        corrections: A file that `review` wrote.
        with_ours: Add our best recipe to Table 4.
        own: Your own networks as further rows of Table 4, each a name with a function as `train`
            takes it. They train at the size of the paper's baseline.
        ray: The address of a Ray cluster to run on, or "local" to start one.
        callbacks: Keras callbacks, or a function from each trial's name to new ones.
        tensorboard: Write each epoch's scores to `out/tensorboard`.

    Returns:
        The finished run, whose tables are "table2" to "table4" and "trials".

    >>> run = sweep("sample", grid=SCALES["smallest"])
    >>> run.table("table4").model.tolist()
    ['baseline', 'optimal']
    """
    decisions = Corrections.read(corrections) if corrections else None
    tracking = Tracking.of(callbacks, tensorboard)
    networks = checked_rows(own, ("baseline", "optimal", "ours"))
    if out and Path(out, "run.json").exists() and Run(out).info["format"] == 1:
        grid = replace(grid, single_run=True)  # a resumed run keeps its original setting

    def load(folder: Path | None) -> Manifest:
        manifest = load_manifest(data, limit_per_class, split_seed, folder, corrections=decisions)
        if not (out and Path(out, "report.html").exists()):
            needs = plan(manifest, grid)
            require_space(cache_root(), needs.cache_bytes, "the feature cache")
            require_space(Path(out or "."), needs.run_bytes, "the run folder")
        return manifest

    def execute(run: Run, manifest: Manifest) -> None:
        run.keep_corrections(decisions)
        with executor_for(ray, run, tracking.inside(run.folder)) as executor:
            scheduler = TrialScheduler(run, manifest, executor, not grid.single_run)
            rows = search(grid, scheduler.score)
            winner = scheduler.save_winner()
        if with_ours and not run.has("ours/report.html"):
            train(run.folder / "split.csv", run.folder / "ours")
        others = {"ours": Run(run.folder / "ours")} if run.has("ours/report.html") else {}
        for name, build in networks.items():
            size, split = grid.start.size, run.folder / "split.csv"
            folder = run.folder / "own" / f"{name}-{fingerprint(network_digest(build, size))[:8]}"
            others[name] = train(
                split, folder, build, size=size, epochs=grid.epochs, callbacks=callbacks
            )
        _write_comparisons(run, scheduler, rows, grid, others)
        write_report(run, winner)

    def is_finished(run: Run) -> bool:
        if networks:  # their functions may have changed, which only their own runs can tell
            return False
        return run.is_finished and (run.has("ours/report.html") or not with_ours)

    settings = grid.settings | registered_weights(grid.backbones)
    settings |= {"limit_per_class": limit_per_class, "split_seed": split_seed}
    return drive(Experiment("sweep", settings, load, execute, is_finished=is_finished), data, out)


def _write_comparisons(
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
