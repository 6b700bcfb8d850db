"""The sweep from end to end: data, trials, tables, model and report."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from data_tools.support.files import cache_root, require_space
from fridgesnap_ml.classification.paper import config as paper
from fridgesnap_ml.classification.paper.config import Grid
from fridgesnap_ml.classification.recipes import LabelledData
from fridgesnap_ml.core.backbones.registry import registered_weights
from fridgesnap_ml.core.settings import setting
from fridgesnap_ml.core.training import recipe as shared
from fridgesnap_ml.core.training.own_network import Builder, checked_rows, own_folder
from fridgesnap_ml.core.training.recipe import Experiment

if TYPE_CHECKING:
    from data_tools.datasets.folds import Fold
    from data_tools.datasets.manifest import Manifest
    from data_tools.datasets.sources import Data
    from fridgesnap_ml.core.runs.folder import Run


@dataclass(frozen=True, kw_only=True)
class Sweep(LabelledData, Experiment):
    """The paper's three steps. `out` is where their disk space is needed."""

    command: str = "sweep"
    grid: Grid = paper.SCALES["paper"]
    with_ours: bool = setting(False, "Add our best recipe to Table 4.", bool)
    own: Mapping[str, Builder] | None = setting(
        None,
        "Your own networks as further rows of Table 4, each a name with a function as `train` "
        "takes it. They train at the size of the paper's baseline.",
        convert=lambda own: checked_rows(own, ("baseline", "optimal", "ours")),
    )
    ray: str | None = shared.ray_setting()
    out: Path | None = None

    def stored(self) -> dict[str, Any]:
        settings = self.grid.settings | registered_weights(self.grid.backbones)
        return settings | {"limit_per_class": self.limit_per_class, "split_seed": self.split_seed}

    def prepared(self, data: "Data | None", out: Path | None) -> "tuple[Self, Data | None]":
        from fridgesnap_ml.core.runs.folder import Run

        is_version_1 = out and (out / "run.json").exists() and Run(out).info["format"] == 1
        grid = replace(self.grid, single_run=True) if is_version_1 else self.grid
        return replace(self, grid=grid, out=out), data

    def manifest(self, data: "Data | None", run_folder: Path | None) -> "Manifest":
        from data_tools.datasets.manifest import load_manifest

        limit, seed = self.limit_per_class, self.split_seed
        return load_manifest(data, limit, seed, run_folder, corrections=self.decisions)

    def load(self, data: "Data | None", run_folder: Path | None, fold: "Fold | None") -> "Manifest":
        from fridgesnap_ml.classification.paper.plan import plan

        manifest = self.manifest(data, run_folder)
        if not (self.out and (self.out / "report.html").exists()):
            needs = plan(manifest, self.grid)
            require_space(cache_root(), needs.cache_bytes, "the feature cache")
            require_space(self.out or Path(), needs.run_bytes, "the run folder")
        return manifest

    def fit(self, run: "Run", dataset: "Manifest") -> None:
        from fridgesnap_ml.classification.paper.cluster import executor_for
        from fridgesnap_ml.classification.paper.scheduler import TrialScheduler
        from fridgesnap_ml.classification.paper.search import search
        from fridgesnap_ml.classification.reports.page import write_report
        from fridgesnap_ml.classification.training.comparisons import write_comparisons
        from fridgesnap_ml.core.runs.folder import Run
        from fridgesnap_ml.core.tools.train import train

        grid, split = self.grid, run.folder / "split.csv"
        run.keep_corrections(self.decisions)
        with executor_for(self.ray, run, self.tracking(run)) as executor:
            scheduler = TrialScheduler(run, dataset, executor, not grid.single_run)
            rows = search(grid, scheduler.score)
            winner = scheduler.save_winner()
        if self.with_ours and not run.has("ours/report.html"):
            train(split, run.folder / "ours")
        others = {"ours": Run(run.folder / "ours")} if run.has("ours/report.html") else {}
        for name, build in (self.own or {}).items():
            folder = own_folder(run.folder, name, build, grid.start.size)
            others[name] = train(
                split,
                folder,
                build,
                size=grid.start.size,
                epochs=grid.epochs,
                callbacks=self.callbacks,
            )
        write_comparisons(run, scheduler, rows, grid, others)
        write_report(run, winner)

    def is_finished(self, run: "Run") -> bool:
        if self.own:  # their functions may have changed, which only their own runs can tell
            return False
        return run.is_finished and (run.has("ours/report.html") or not self.with_ours)


def sweep(
    data: "Data", out: str | Path | None = None, grid: Grid = Sweep.grid, **settings: Any
) -> "Run":
    """Run the paper's three steps into `out`, going on from whatever is finished there.

    Args:
        data: Any data set with labels or boxes.
        out: The run folder. By default, one in `runs/` that is named after the settings and data.
        grid: What to try. By default, everything that the paper does.
        settings: As below.

    Returns:
        The finished run, whose tables are "table2" to "table4" and "trials".

    >>> run = sweep("sample", grid=SCALES["smallest"])
    >>> run.table("table4").model.tolist()
    ['baseline', 'optimal']
    """
    from fridgesnap_ml.core.training.driver import drive

    return drive(Sweep(grid=grid).with_settings(**settings), data, out)
