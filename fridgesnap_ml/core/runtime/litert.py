"""Keras models compiled for LiteRT, which is the fastest way to run convolutions on a CPU."""

import re
import tempfile
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from data_tools.support.console import listed
from data_tools.support.errors import one_line
from data_tools.support.host import native_logs_hidden, quiet_loggers

if TYPE_CHECKING:
    import keras

# Converting in memory is twice as fast as going through a SavedModel, but needs some 25 times the
# weights' size.
_LARGE_MODEL = 30_000_000


class UnsupportedModelError(ValueError):
    """A model that LiteRT cannot express. The message names the operations."""


def convert(
    model: "keras.Model",
    size: int | None = None,
    quantize: str = "none",
    input_scale: float = 1.0,
    calibration: Sequence[np.ndarray] = (),
) -> bytes:
    """Compile a model for one example at a time, with BatchNorm folded away.

    Args:
        model: A graph whose first input is the picture, or its features.
        size: The side of its pictures, if the graph leaves that open. Without it, so does the
            compiled model.
        quantize: "none", "float16" or "int8".
        input_scale: What the compiled model multiplies that input by, before the graph.
        calibration: Inputs that fix the ranges of an "int8" model's activations. Without them
            each product's input is scaled as it comes, which is what a transformer needs.
    """
    import tensorflow as tf
    from tensorflow.lite.python.convert_phase import ConverterError

    @tf.function(autograph=False)
    def forward(first: tf.Tensor, *others: tf.Tensor) -> tf.Tensor:
        scaled = first * input_scale
        return model([scaled, *others] if others else scaled, training=False)

    shapes = [[side or size for side in x.shape[1:]] for x in model.inputs]
    traced = forward.get_concrete_function(*(tf.TensorSpec((1, *shape)) for shape in shapes))
    with (
        tempfile.TemporaryDirectory() as folder,
        native_logs_hidden(),
        quiet_loggers("absl", "tensorflow"),
        warnings.catch_warnings(action="ignore"),
    ):
        if model.count_params() < _LARGE_MODEL:
            converter = tf.lite.TFLiteConverter.from_concrete_functions([traced])
        else:
            holder = tf.Module()
            holder.tracked = [variable.value for variable in model.variables]
            options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
            tf.saved_model.save(holder, folder, traced, options)
            converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        if quantize != "none":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if quantize == "float16":
            converter.target_spec.supported_types = [tf.float16]
        if quantize == "int8" and len(calibration):
            from fridgesnap_ml.core.runtime import litert_int8

            photos = [example[np.newaxis].astype(np.float32) for example in calibration]
            converter.representative_dataset = lambda: ([photo] for photo in photos)
            converter._experimental_calibrate_only = True
            return litert_int8.quantize(converter.convert(), photos)
        try:
            return converter.convert()
        except ConverterError as error:
            lacking = re.findall(r"'(tf\.\w+)' op", str(error))
            raise UnsupportedModelError(
                listed(dict.fromkeys(lacking)) or one_line(error)
            ) from error


class LiteRtSession:
    """A compiled model, loaded. One thread may call it at a time.

    `size` is the side of its pictures, if it leaves that open.
    """

    def __init__(self, compiled: bytes, threads: int, size: int | None = None) -> None:
        from ai_edge_litert.interpreter import Interpreter

        with native_logs_hidden():
            self._interpreter = Interpreter(model_content=compiled, num_threads=threads)
            self._inputs = [each["index"] for each in self._interpreter.get_input_details()]
            if size:
                self._interpreter.resize_tensor_input(
                    self._inputs[0], (1, size, size, 3), strict=True
                )
            self._interpreter.allocate_tensors()
        self._outputs = [each["index"] for each in self._interpreter.get_output_details()]

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        """Its outputs for one example, joined along their last axis.

        Inputs beyond those that the model takes are passed over.
        """
        for at, values in zip(self._inputs, inputs, strict=False):
            self._interpreter.set_tensor(at, values[np.newaxis].astype(np.float32))
        self._interpreter.invoke()
        return np.concatenate([self._interpreter.get_tensor(at)[0] for at in self._outputs], -1)
