"""All of Table 3 on the same cached features: the fused head, it without `simd.py`, and Keras."""

import math
import time
from argparse import Namespace
from contextlib import AbstractContextManager, nullcontext
from unittest.mock import patch

import numba
import numpy as np

from data_tools.datasets.manifest import load_manifest
from data_tools.support import cli
from fridgesnap_ml.classification.paper import early_stopping, kernels
from fridgesnap_ml.classification.paper.config import Trial
from fridgesnap_ml.classification.paper.early_stopping import initial_weights
from fridgesnap_ml.classification.paper.keras_head import KerasHead
from fridgesnap_ml.classification.paper.kernels import update, widen
from fridgesnap_ml.classification.paper.trial import feature_spec
from fridgesnap_ml.core.features.extract import cached_features
from fridgesnap_ml.core.features.store import Features
from results.benchmarks.common import benchmark_parser, record
from results.benchmarks.speed import TRIALS

_PHOTOS_A_CLASS = 60  # with far fewer, starting and scoring the trials hides their steps
_TILE = 96  # rows of the kernel, which then stay in the processor's cache


@numba.njit(nogil=True, error_model="numpy")
def _with_blas(
    kind: int,
    factors: np.ndarray,
    kernel: np.ndarray,
    slots: np.ndarray,
    last_batch: np.ndarray,
    last_delta: np.ndarray,
    batch: np.ndarray,
    first: int,
    last: int,
) -> np.ndarray:
    """`kernels.update_and_multiply` without `simd.py`: still one pass, with BLAS's products."""
    units = kernel.shape[1]
    total = np.zeros((len(batch), units), np.float32)
    for row in range(first, last, _TILE):
        tile = kernel[row : min(row + _TILE, last)]
        if len(last_batch):
            x = widen(last_batch, row, np.empty((len(last_batch), len(tile)), np.float32))
            update(kind, factors, tile.ravel(), (x.T @ last_delta).ravel(), slots, row * units)
        if len(batch):
            total += widen(batch, row, np.empty((len(batch), len(tile)), np.float32)) @ tile
    return total


def _xla_head(trial: Trial, features: Features, classes: int, in_keras: bool) -> KerasHead:
    head = KerasHead(trial, initial_weights(trial, math.prod(features.shape), classes), features)
    head.model.jit_compile = True
    return head


def main(arguments: Namespace) -> None:
    manifest = load_manifest(arguments.data / "fridgesnap9", _PHOTOS_A_CLASS)
    one, first = np.zeros(1, int), Features(np.ones((1, 64), "f2"), np.zeros(1, int))
    early_stopping.make_head(Trial(), first, 2).train_step(one, one)  # compiling is not timed
    _with_blas.compile(kernels.update_and_multiply.signatures[0])
    sides: dict[str, AbstractContextManager] = {
        "fused": nullcontext(),
        "fused, without simd.py": patch.object(kernels, "update_and_multiply", _with_blas),
        "Keras with XLA": patch.object(early_stopping, "make_head", _xla_head),
    }
    totals = dict.fromkeys(sides, 0.0)
    for trial in TRIALS:
        features = cached_features(feature_spec(trial), manifest.photos)
        for name, side in sides.items():
            start = time.perf_counter()
            with side:
                early_stopping.fit_head(trial, features, manifest)
            totals[name] += time.perf_counter() - start
    rows = (
        {"head": name, "photos": len(manifest.photos), "seconds": s, "ratio": s / totals["fused"]}
        for name, s in totals.items()
    )
    record("benchmarks/heads", rows)


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("heads", __doc__), main)
