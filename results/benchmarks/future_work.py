"""The classification paper's future work, added a step at a time to its optimal DenseNet121."""

from argparse import Namespace
from typing import Any

import numpy as np

from data_tools.datasets.manifest import load_manifest
from data_tools.support import cli
from fridgesnap_ml import Run, ensemble, train
from fridgesnap_ml.classification.metrics import paired_difference
from fridgesnap_ml.classification.paper.trial import VAL_SUFFIX
from results.benchmarks.common import benchmark_parser, record

_AVG_ADAM: dict[str, Any] = {"pooling": "avg", "optimizer": "adam"}
# Each row's settings, and the row that it is paired with.
_ROWS: dict[str, tuple[dict[str, Any], str]] = {
    "paper-optimal": ({}, ""),
    "max": ({"pooling": "max"}, "paper-optimal"),
    "avg": ({"pooling": "avg"}, "paper-optimal"),
    "avg-adam": (_AVG_ADAM, "avg"),
    "avg-adam-weights": (_AVG_ADAM | {"class_weights": True}, "avg-adam"),
    "avg-adam-augment": (_AVG_ADAM | {"augment": True}, "avg-adam"),
    "avg-adam-augment-fine-tune": (
        _AVG_ADAM | {"augment": True, "fine_tune": True},
        "avg-adam-augment",
    ),
}
_MEMBERS = ("paper-optimal", "avg-adam-augment-fine-tune")


def _interval(name: str, gain: float, low: float, high: float) -> dict[str, Any]:
    return {f"{name}_gain": gain, f"{name}_95%": f"{low:+.3f} to {high:+.3f}"}


def main(arguments: Namespace) -> None:
    data, folder = arguments.data / "fridgesnap9", arguments.runs / "future-work"
    manifest = load_manifest(data)

    def is_right(run: Run, split: str) -> np.ndarray:
        path = run.trial_path(run.records()[0].trial, VAL_SUFFIX if split == "val" else ".npy")
        return np.load(path).argmax(axis=1) == manifest.targets[manifest.indices(split)]

    runs, rows = {}, []
    for name, (settings, against) in _ROWS.items():
        run = train(data, folder / name, "paper-optimal", backbones="densenet121_tv", **settings)
        runs[name], row = run, {"model": name, "against": against}
        for split in ("val", "test"):
            row[f"{split}_accuracy"] = is_right(run, split).mean()
            if against:
                gain = paired_difference(is_right(run, split), is_right(runs[against], split))
                row |= _interval(split, *gain)
        rows.append(row)
    joined = ensemble([runs[name] for name in _MEMBERS], folder / "ensemble")
    over = joined.table("members").iloc[1]
    accuracy = joined.table("trials").test_accuracy[0]
    rows.append(
        {"model": "ensemble", "against": _MEMBERS[1], "test_accuracy": accuracy}
        | _interval("test", over.gain, over.gain_low, over.gain_high)
    )
    order = ["model", "against"]
    order += [f"{split}_{x}" for split in ("val", "test") for x in ("accuracy", "gain", "95%")]
    facts = {"data": manifest.title, "weights": "densenet121_tv", "seed": 0}
    record("classification/future_work", [{k: row.get(k) for k in order} | facts for row in rows])


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("future_work", __doc__), main)
