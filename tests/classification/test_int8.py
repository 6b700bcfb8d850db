import os
import subprocess
import sys

import keras
import numpy as np
import pytest

from data_tools.datasets.sample import draw_plate
from data_tools.images.decode import to_square
from fridgesnap_ml.core.features.extract import feature_model
from fridgesnap_ml.core.features.store import FeatureSpec
from fridgesnap_ml.core.numerics import unit_length
from fridgesnap_ml.core.runtime.onnx_int8 import convert_to_int8
from fridgesnap_ml.core.runtime.onnx_runtime import OnnxSession


def dense_program(kernel, tokens):
    x = keras.Input((tokens, len(kernel)))
    model = keras.Model(x, keras.layers.Dense(kernel.shape[1])(x))
    model.set_weights([kernel, np.zeros(kernel.shape[1])])
    return convert_to_int8(model)


def test_the_largest_products_do_not_overflow():
    outputs = OnnxSession(dense_program(np.tile([1.0, -1.0], (63, 8)), 4), 1)(np.ones((4, 63)))
    np.testing.assert_allclose(outputs, np.tile([63, -63], (4, 8)), rtol=0.01)


def test_a_huge_token_costs_the_others_no_precision():
    rng = np.random.default_rng(0)
    kernel, tokens = rng.normal(size=(64, 16)), rng.normal(size=(3, 64)) * [[1e4], [1], [0]]
    outputs = OnnxSession(dense_program(kernel, 3), 1)(tokens)
    np.testing.assert_allclose(outputs[1:], tokens[1:] @ kernel, atol=0.4)


@pytest.mark.parametrize(
    ("name", "size", "pooled"),
    [("siglip2_base", 100, True), ("dinov2_small", 98, False), ("owlvit_base", 256, False)],
)
def test_a_transformer_in_integers_agrees_with_keras(name, size, pooled, pretrained):
    model = feature_model(FeatureSpec(pretrained(name), size, pooled=pooled))
    pixels = to_square(draw_plate(["tomato"], np.random.default_rng(0))[0], size)
    ours = OnnxSession(convert_to_int8(model), 1)(pixels)
    expected = np.asarray(model(np.float32([pixels])))[0]
    assert (unit_length(ours) * unit_length(expected)).sum(-1).mean() > 0.98


def test_onnx_runtime_keeps_no_telemetry(tmp_path):
    # It stays quiet by itself where the environment looks like that of CI, so none is passed on.
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    script = (
        "import sys; from fridgesnap_ml.core.runtime.onnx_runtime import OnnxSession; "
        "OnnxSession(sys.stdin.buffer.read(), 1)"
    )
    subprocess.run(
        [sys.executable, "-c", script],
        input=dense_program(np.ones((2, 2)), 1),
        env=kept | {"HOME": str(tmp_path)},
        check=True,
    )
    assert not list(tmp_path.rglob("*"))
