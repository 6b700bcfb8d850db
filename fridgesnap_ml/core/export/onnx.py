"""An ONNX file, for ONNX Runtime on any platform and in a browser."""

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from data_tools.support.host import native_logs_hidden, quiet_loggers
from fridgesnap_ml.core.export.source import ExportSource
from fridgesnap_ml.core.serving.card import Card, attach_card

_SMALLEST_PACKED = 20_000  # smaller weights save little, and include a head's most delicate ones
_UNUSED_FIELD = b"\xc2\x3e"  # Protocol Buffers' tag for bytes in field 1000, which ONNX lacks


def write(source: ExportSource, path: Path) -> str:
    import onnx
    import tf2onnx

    with native_logs_hidden(), quiet_loggers("tf2onnx"), warnings.catch_warnings(action="ignore"):
        model = tf2onnx.convert.from_function(*source.function(source.card.input_max), opset=17)[0]
    _expand_erfc(model.graph)
    model.graph.output.sort(key=lambda output: source.output_names.index(output.name))
    if source.card.quantize != "none":
        _pack_weights(model.graph, source.card.quantize)
    onnx.helper.set_model_props(model, {"labels": json.dumps(source.card.classes)})
    _write_with_card(path, model.SerializeToString(), source.card)
    return "ONNX Runtime 1.13"  # the first with all of operator set 17


def _expand_erfc(graph: Any) -> None:
    """TensorFlow's exact GELU uses `1 - erf` as one operator, which ONNX lacks."""
    from onnx import helper, numpy_helper

    for at, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "Erfc":
            (name,), node.op_type = node.output, "Erf"
            node.output[0] = f"{name}.erf"
            graph.initializer.append(numpy_helper.from_array(np.ones((), "f4"), f"{name}.one"))
            graph.node.insert(
                at + 1, helper.make_node("Sub", [f"{name}.one", f"{name}.erf"], [name])
            )


def _pack_weights(graph: Any, precision: str) -> None:
    """Store large weights in fewer bits. The arithmetic stays in float32."""
    from onnx import TensorProto, helper, numpy_helper

    # A convolution's output channels come first, and a matrix product's last.
    axes = {
        node.input[1]: 0 if node.op_type == "Conv" else -1 for node in graph.node if node.input[1:]
    }
    for weight in list(graph.initializer):
        name, values = weight.name, numpy_helper.to_array(weight)
        if values.dtype != np.float32 or values.size < _SMALLEST_PACKED or values.ndim < 2:
            continue
        if precision == "float16":
            packed, scale = values.astype(np.float16), np.ones(1, np.float32)
        else:
            others = tuple(np.delete(range(values.ndim), axes.get(name, -1)))
            scale = np.abs(values).max(axis=others, keepdims=True) / np.float32(127) + 1e-20
            packed = np.round(values / scale).astype(np.int8)
        weight.CopyFrom(numpy_helper.from_array(packed, f"{name}.packed"))
        graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
        graph.node.insert(0, helper.make_node("Mul", [f"{name}.wide", f"{name}.scale"], [name]))
        graph.node.insert(
            0, helper.make_node("Cast", [f"{name}.packed"], [f"{name}.wide"], to=TensorProto.FLOAT)
        )


def _write_with_card(path: Path, model: bytes, card: Card) -> None:
    """The card's zip ends the file, as a field that ONNX's readers skip."""
    path.write_bytes(model)
    attach_card(path, card)
    length = path.stat().st_size - len(model)
    varint = bytes(length >> 7 * at & 127 | 128 * (at < 4) for at in range(5))
    path.write_bytes(model + _UNUSED_FIELD + varint)
    attach_card(path, card)
