"""Table 3's trials on the same cached features: the fused head, it without `simd.py`, and Keras."""

import math
import time
from argparse import Namespace

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from data_tools.datasets.manifest import load_manifest
from data_tools.support import cli
from data_tools.support.console import progress
from fridgesnap_ml.classification.heads import kernels
from fridgesnap_ml.classification.heads.dense import KerasHead
from fridgesnap_ml.classification.heads.early_stopping import _fused_head, initial_weights
from fridgesnap_ml.classification.heads.fused import FusedHead
from fridgesnap_ml.classification.sweep.trial import feature_spec
from fridgesnap_ml.core.features.extract import cached_features
from results.benchmarks.common import benchmark_parser, record
from results.benchmarks.speed import TRIALS

_STEPS, _WARM_UP = 6, 2
_plain = numba.njit(nogil=True, error_model="numpy", fastmath={"contract"})


@_plain
def _plain_gradient(
    x: np.ndarray, delta: np.ndarray, out: np.ndarray, _: np.ndarray, __: int
) -> None:
    out[:] = (x.T @ delta.reshape(len(x), -1)).ravel()


@_plain
def _plain_product(
    x: np.ndarray, strip: np.ndarray, total: np.ndarray, _: np.ndarray, __: int
) -> None:
    rows, sums = strip.reshape(4, -1), total.reshape(len(x), len(strip) // 4)
    for photo in range(len(x)):
        a, b, c, d = x[photo]
        for at in range(rows.shape[1]):
            sums[photo, at] += a * rows[0, at] + b * rows[1, at] + c * rows[2, at] + d * rows[3, at]


def main(arguments: Namespace) -> None:
    manifest = load_manifest(arguments.data / "fridgesnap9", 8)
    fused = kernels.update_and_multiply
    # Only the time counts here, so the plain loops read the same buffers without their panels.
    _fused_head()  # the real kernels are compiled before their parts are replaced
    vars(kernels).update(_strip_gradient=_plain_gradient, _strip_product=_plain_product)
    without_simd = _plain(fused.py_func)
    totals = dict.fromkeys(["fused", "fused, with plain loops", "Keras with XLA"], 0.0)
    for trial in progress(TRIALS, "Trials", unit="trial"):
        features = cached_features(feature_spec(trial), manifest.photos)
        for name in totals:
            weights = initial_weights(trial, math.prod(features.shape), len(manifest.classes))
            head = (KerasHead if "Keras" in name else FusedHead)(trial, weights, features)
            kernels.update_and_multiply = without_simd if "plain" in name else fused
            if head.model:
                head.model.jit_compile = True
            batches = np.random.default_rng(0).integers(
                len(features), size=(_WARM_UP + _STEPS, trial.batch_size)
            )
            with threadpool_limits(1):
                for step, batch in enumerate(batches):
                    start = time.perf_counter()
                    head.train_step(batch, manifest.targets[batch])
                    totals[name] += (time.perf_counter() - start) * (step >= _WARM_UP) / _STEPS
    record(
        "benchmarks/heads",
        (
            {"head": name, "seconds_for_a_step_of_each": total, "ratio": total / totals["fused"]}
            for name, total in totals.items()
        ),
    )


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("heads", __doc__), main)
