"""Fixed ranges for the activations of a convolutional network in 8-bit integers.

The converter's own ranges reach the most extreme value that it saw, which costs EfficientNet 30
points of accuracy. These leave out the extremes.
"""

from collections.abc import Sequence

import flatbuffers
import numpy as np

_CLIPPED_SHARE = 2e-4  # at each end
_SAMPLES = 4000  # of each tensor's values, for each photo
_SIGMOID_FLOOR = -7.0  # below this, a sigmoid and a swish are as good as 0
_LARGE_LAYER = 2_000_000


def quantize(measured: bytes, photos: Sequence[np.ndarray]) -> bytes:
    """Turn a float model that holds the converter's ranges into one of integers.

    What follows the last convolution stays in float32, unless it is large.
    """
    from ai_edge_litert import schema_py_generated as schema
    from tensorflow.lite.python.convert import mlir_quantize

    compiled, kinds = schema.ModelT.InitFromPackedBuf(measured), schema.BuiltinOperator
    tensors, steps = compiled.subgraphs[0].tensors, compiled.subgraphs[0].operators
    codes = [compiled.operatorCodes[step.opcodeIndex].builtinCode for step in steps]
    gated = {s.inputs[0] for s, code in zip(steps, codes, strict=True) if code == kinds.LOGISTIC}
    ranged = [
        s.outputs[0]
        for s in steps
        if getattr(tensors[s.outputs[0]].quantization, "min", None) is not None
    ]
    for at, values in _sample(measured, ranged, photos).items():
        low, high = np.quantile(values, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE])
        low = max(low, _SIGMOID_FLOOR) if at in gated else low
        tensors[at].quantization.min = np.array([min(low, 0)], np.float32)
        tensors[at].quantization.max = np.array([max(high, 0)], np.float32)
    last = max((at for at, code in enumerate(codes) if code == kinds.CONV_2D), default=0)
    in_float = [
        tensors[step.outputs[0]].name.decode()
        for step, code in zip(steps[last:], codes[last:], strict=True)
        if code != kinds.FULLY_CONNECTED or np.prod(tensors[step.inputs[1]].shape) < _LARGE_LAYER
    ]
    builder = flatbuffers.Builder(len(measured) + 65536)
    builder.Finish(compiled.Pack(builder), b"TFL3")
    return mlir_quantize(bytes(builder.Output()), denylisted_nodes=in_float)


def _sample(compiled: bytes, tensors: list[int], photos: Sequence[np.ndarray]) -> dict[int, list]:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=compiled, experimental_preserve_all_tensors=True)
    interpreter.allocate_tensors()
    rng, samples = np.random.default_rng(0), {at: list[np.ndarray]() for at in tensors}
    for photo in photos:
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], photo)
        interpreter.invoke()
        for at, values in samples.items():
            values.append(rng.choice(interpreter.get_tensor(at).ravel(), _SAMPLES))
    return samples
