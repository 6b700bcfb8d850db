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
# No GELU is further below 0, so the peak of its outputs is found without taking absolute values.
_LOWEST_GELU = 0.17


def convert_to_int8(model: keras.Model) -> bytes:
    """Compile for one example at a time. Only the layers that `blocks` builds are known."""
    writer = _Writer(model.input)
    for operation in model.operations[1:]:
        writer.names[id(operation.output)] = writer.translate(operation)
    shape = (1, *model.input.shape[1:])
    nodes, constants = writer.needed_for(writer.name(model.output))
    graph = helper.make_graph(
        nodes,
        model.name,
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(writer.name(model.output), TensorProto.FLOAT, None)],
        constants,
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


def _arguments(layer: Any) -> tuple[Any, ...]:
    """Only a layer's node has the arguments that are not tensors, such as a slice or a constant."""
    return layer._inbound_nodes[0].arguments.args


def _kind_of_source(x: keras.KerasTensor) -> str:
    return type(x._keras_history.operation).__name__


def _before(x: keras.KerasTensor, *kinds: str) -> tuple[Any, ...]:
    """Walk back from `x` through layers of these kinds, and return the last one's arguments.

    They are empty if the layers are of other kinds.
    """
    arguments: tuple[Any, ...] = (x,)
    for kind in kinds:
        if _kind_of_source(arguments[0]) != kind:
            return ()
        arguments = _arguments(arguments[0]._keras_history.operation)
    return arguments


def _attention_inputs(x: keras.KerasTensor) -> list[keras.KerasTensor]:
    """The query, key and value, if `x` comes from `blocks.attend` without a mask."""
    if not (scored := _before(x, "Transpose", "Matmul", "Softmax", "Matmul")):
        return []
    query, turned_key = scored
    by_head = query, _before(turned_key, "Transpose")[0], _before(x, "Transpose", "Matmul")[1]
    return [_before(each, "Transpose", "Reshape")[0] for each in by_head]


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

    def needed_for(self, output: str) -> tuple[list[Any], list[Any]]:
        """The nodes and constants that lead to an output. Fused attention leaves others behind."""
        needed, nodes = {output}, []
        for node in reversed(self.nodes):
            if node.output[0] in needed:
                needed.update(node.input)
                nodes.append(node)
        return nodes[::-1], [each for each in self.constants if each.name in needed]

    def translate(self, layer: Any) -> str:
        x, *others = _arguments(layer)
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
            case "Reshape" if projections := _attention_inputs(x):
                heads = x.shape[2]
                return self.add(
                    "MultiHeadAttention",
                    *projections,
                    num_heads=heads,
                    scale=1.0,
                    domain=_CONTRIBUTED,
                )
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
        if _kind_of_source(x) == "Gelu":
            peak = self.add("Max", self.add("ReduceMax", x, [-1]), _LOWEST_GELU)
        else:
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
