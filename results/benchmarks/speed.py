"""Time Table 3's 14 trials at 10 epochs: the paper's method against ours from an empty cache.

The baseline is timed for a few steps of each size and optimiser, and scaled up, without the time
that it takes to build its models. One of its trials is trained in full, to compare accuracy.
"""

import math
import tempfile
import time
import timeit
from argparse import SUPPRESS, Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from data_tools.datasets.manifest import load_manifest
from data_tools.images.decode import read_photo
from data_tools.support import cli
from data_tools.support.console import print_table
from data_tools.support.files import read_json, temporary_cache, write_csv, write_json
from data_tools.support.machine import measure
from fridgesnap_ml.classification.paper import config as paper
from fridgesnap_ml.classification.paper.early_stopping import make_head
from fridgesnap_ml.classification.paper.scheduler import TrialScheduler
from fridgesnap_ml.classification.paper.trial import feature_spec, local_executor
from fridgesnap_ml.core.features.extract import cached_features, make_extractor
from fridgesnap_ml.core.features.store import Features
from fridgesnap_ml.core.runtime.hardware import describe_hardware
from fridgesnap_ml.core.training.driver import open_run
from fridgesnap_ml.core.training.tracking import UNTRACKED

_START = paper.Trial("densenet121_tv", max_epochs=10, patience=10)
_ADAGRAD = replace(_START, optimizer="adagrad")
_LARGE = replace(_ADAGRAD, size=224)
_COMPARED = replace(_ADAGRAD, size=80)
TRIALS = list(
    dict.fromkeys(
        [replace(_START, optimizer=name) for name in paper.OPTIMIZERS]
        + [replace(_ADAGRAD, size=size) for size in paper.SIZES]
        + [replace(_LARGE, dropout=rate) for rate in paper.DROPOUTS]
        + [replace(_LARGE, activation=name) for name in paper.ACTIVATIONS]
    )
)


def _ours(photos: Path) -> dict[str, float]:
    manifest = load_manifest(photos)
    with open_run(photos.with_name("run"), "benchmark", {}, manifest) as run:
        start = time.perf_counter()
        for spec in dict.fromkeys(map(feature_spec, TRIALS)):
            cached_features(spec, manifest.photos)
        extraction = time.perf_counter() - start
        scheduler = TrialScheduler(run, manifest, local_executor(UNTRACKED))
        scheduler.score(TRIALS, [0])
        scheduler.save_winner()
        results = {trial: records[0].results for trial, records in scheduler.steps[0].items()}
    return {
        "accuracy": results[_COMPARED]["val_accuracy"],
        "extraction": extraction,
        "heads": sum(each["seconds"] for each in results.values()),
    }


def _baseline(photos: Path) -> dict[str, float]:
    from results.benchmarks import plain_keras as plain

    manifest = load_manifest(photos)
    steps = {s: math.ceil(len(manifest.indices(s)) / _START.batch_size) for s in ("train", "val")}
    bases = {size: plain.base_of(replace(_START, size=size)) for size in paper.SIZES}
    training: dict[tuple[int, str], float] = {}
    scoring: dict[int, float] = {}
    total = accuracy = 0.0
    for trial in TRIALS:
        if (key := (trial.size, trial.optimizer)) not in training:
            model, data = (
                plain.build(trial, bases[trial.size], len(manifest.classes)),
                plain.load(photos / "train", trial),
            )
            if trial == _COMPARED:
                accuracy = plain.best_validation_accuracy(model, photos, trial)
            training[key] = plain.seconds_per_step(model, data, training=True)
            if trial.size not in scoring:
                scoring[trial.size] = plain.seconds_per_step(model, data, training=False)
        total += trial.max_epochs * (
            steps["train"] * training[key] + steps["val"] * scoring[trial.size]
        )
    return {"seconds": total, "accuracy": accuracy}


def _parts(photos: Path) -> list[tuple[str, float, float]]:
    """Extraction and each optimiser's step, at 224 px and batch 32."""
    from threadpoolctl import threadpool_limits

    from results.benchmarks import plain_keras as plain

    trial = replace(_LARGE, batch_size=32)
    base, data = plain.base_of(trial), plain.load(photos / "train", trial)
    pixels, targets = next(data.as_numpy_iterator())
    extract = make_extractor(feature_spec(trial))
    features = Features(base.predict_on_batch(pixels).astype(np.float16), np.arange(32))
    rows = [
        (
            "extraction of 32 photos",
            _timed(lambda: base.predict_on_batch(pixels)),
            _timed(lambda: list(extract(np.split(pixels, 2)))),
        )
    ]
    for name in paper.OPTIMIZERS:
        trial, classes = replace(trial, optimizer=name), len(data.class_names)
        theirs = plain.seconds_per_step(plain.build(trial, base, classes), data, training=True)
        with threadpool_limits(1):
            step = partial(make_head(trial, features, classes).train_step, np.arange(32), targets)
            rows.append((f"step with {name}", theirs, _timed(step)))
    return rows


def _timed(call: Callable[[], object]) -> float:
    return float(np.median(timeit.repeat(call, number=1, repeat=5)[2:]))


def parser() -> cli.Parser:
    parser = cli.Parser("results.benchmarks.speed", __doc__)
    parser.add_argument("--data", required=True, help=cli.DATA_HELP)
    parser.add_argument("--out", type=Path, required=True, help="CSV file to write")
    parser.add_argument("--limit-per-class", type=cli.positive, default=100)
    parser.add_argument("--side", choices=("ours", "baseline"), help=SUPPRESS)
    return parser


def main(arguments: Namespace) -> None:
    if arguments.side:  # each side runs in a process of its own, so that its memory is its own
        write_json(
            arguments.out,
            {"ours": _ours, "baseline": _baseline}[arguments.side](Path(arguments.data)),
        )
        return
    manifest = load_manifest(arguments.data, arguments.limit_per_class)
    with tempfile.TemporaryDirectory() as scratch, temporary_cache():
        photos, answer = Path(scratch, "photos"), Path(scratch, "answer.json")
        for number, photo in enumerate(manifest.photos):
            (photos / photo.split / photo.label).mkdir(parents=True, exist_ok=True)
            read_photo(photo.path).save(
                photos / photo.split / photo.label / f"{number}.jpg", quality=95
            )
        sides = {}
        for side in ("ours", "baseline"):
            cost = measure(
                "results.benchmarks.speed",
                ["--data", photos, "--out", answer, "--side", side],
            )
            sides[side] = vars(cost) | read_json(answer)
        names = {
            "seconds": "Table 3, seconds",
            "peak_gb": "peak memory, GB",
            "accuracy": "validation accuracy at 80 px",
        }
        rows = [(name, sides["baseline"][key], sides["ours"][key]) for key, name in names.items()]
        rows[1:1] = [(f"of which {k}", np.nan, sides["ours"][k]) for k in ("extraction", "heads")]
        rows += [(f"{name}, seconds", theirs, ours) for name, theirs, ours in _parts(photos)]
    table = pd.DataFrame(rows, columns=["measure", "baseline", "ours"]).eval(
        "ratio = baseline / ours"
    )
    print_table("The paper's method (scaled up from a few steps) against ours", table)
    settings = {
        "data": manifest.title,
        "photos": len(manifest.photos),
        "weights": _START.backbone,
        "seed": 0,
    }
    write_csv(arguments.out, table.assign(**settings, hardware=describe_hardware()))


if __name__ == "__main__":
    cli.run(parser, main)
