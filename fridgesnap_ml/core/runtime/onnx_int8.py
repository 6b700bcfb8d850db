"""Our transformers compiled for ONNX Runtime, with their matrix products in 8-bit integers.

LiteRT's integer products are fast only on a processor with 8-bit dot products. ONNX Runtime's are
also twice as fast as float32 on plain AVX2. The ONNX graph is written straight from the Keras
layers, which takes seconds where a general converter takes a minute.
"""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from onnx import TensorProto, helper, numpy_helper

_WITHOUT_SETTINGS = {"Add": "Add", "Multiply": "Mul", "Matmul": "MatMul", "Sigmoid": "Sigmoid"}
_CONTRIBUTED = "com.microsoft"


def convert_to_int8(model: keras.Model) -> bytes:
    """Compile for one example at a time. Only the layers that `blocks` builds are known."""
    writer = _Writer(model.input)
    for operation in model.operations[1:]:
        writer.names[id(operation.output)] = writer.translate(operation)
    shape = (1, *model.input.shape[1:])
    graph = helper.make_graph(
        writer.nodes,
        model.name,
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(writer.name(model.output), TensorProto.FLOAT, None)],
        writer.constants,
    )
    versions = [helper.make_opsetid("", 20), helper.make_opsetid(_CONTRIBUTED, 1)]
    return helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString()


def _quantize_kernel(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers, and a scale for each output.

    AVX2 adds the products of each two neighbouring inputs in 16 bits. The scale keeps that sum
    from overflowing, so that every processor gives the same result.
    """
    magnitudes = np.pad(np.abs(kernel), ((0, len(kernel) % 2), (0, 0)))
    scale = (magnitudes[::2] + magnitudes[1::2]).max(axis=0) / 127 + 1e-20
    return np.round(kernel / scale).astype(np.int8), scale


class _Writer:
    def __init__(self, source: keras.KerasTensor) -> None:
        self.names = {id(source): "input"}
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def name(self, value: Any) -> str:
        """Return the tensor's ONNX name. A literal is added as an initializer."""
        if isinstance(value, keras.KerasTensor):
            return self.names[id(value)]
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def add(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        output = f"{kind}{len(self.nodes)}"
        names = [self.name(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def translate(self, layer: Any) -> str:
        # Only the node has the arguments that are not tensors, such as a slice or a constant.
        x, *others = layer._inbound_nodes[0].arguments.args
        match kind := type(layer).__name__:
            case "Dense" | "EinsumDense":
                return self._dense(x, *layer.get_weights())
            case "LayerNormalization":
                return self.add(kind, x, *layer.get_weights(), epsilon=layer.epsilon)
            case "Gelu":
                return self.add(kind, x, approximate="tanh" if layer.approximate else "none")
            case "Softmax" | "Identity":
                return self.add(kind, x)
            case "Activation" if layer.activation is keras.activations.linear:
                return self.add("Identity", x)
            case "Rescaling":
                return self.add("Add", self.add("Mul", x, layer.scale), layer.offset)
            case "Reshape":
                return self.add(kind, x, [side or -1 for side in layer.output.shape])
            case "Transpose":
                return self.add(kind, x, perm=layer.axes)
            case "Concatenate":
                return self.add("Concat", *x, axis=-1)
            case "GlobalAveragePooling2D":
                return self.add("ReduceMean", x, [1, 2], keepdims=0)
            case "ZeroPadding1D":
                return self.add("Pad", x, layer.padding, "", [1])
            case "GetItem":
                return self._slice(x, others[0])
        return self.add(_WITHOUT_SETTINGS[kind], x, *others)

    def _dense(self, x: keras.KerasTensor, kernel: np.ndarray, bias: np.ndarray) -> str:
        # A few tokens are far larger than the rest, so each is scaled by its own largest value.
        peak = self.add("Add", self.add("ReduceMax", self.add("Abs", x), [-1]), 1e-20)
        scaled, weights = self.add("Div", x, peak), _quantize_kernel(kernel)
        product = self.add("DynamicQuantizeMatMul", scaled, *weights, domain=_CONTRIBUTED)
        return self.add("Add", self.add("Mul", product, peak), bias)

    def _slice(self, x: Any, key: Sequence[slice | int]) -> str:
        for axis, (part, length) in reversed(list(enumerate(zip(key, x.shape, strict=False)))):
            if isinstance(part, int):
                x = self.add("Gather", x, part, axis=axis)
            elif part != slice(None):
                start, stop, _ = part.indices(length)
                x = self.add("Slice", x, [start], [stop], [axis])
        return self.name(x)
