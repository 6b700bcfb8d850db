"""The fastest safe arithmetic for training a convolutional network on this machine."""

from functools import partial
from typing import Any

import keras

from data_tools.support.machine import has_bfloat16
from fridgesnap_ml.core.runtime.hardware import gpu_count, jax_gpus, set_precision, use_cpu_kernels


def use_fastest_precision(model: keras.Model) -> None:
    """Change how a model trains. Its weights stay in float32, so copy them out to save them."""
    if gpu_count():
        set_precision(model, "mixed_float16")
    elif jax_gpus():
        set_precision(model, "mixed_bfloat16")
    elif use_cpu_kernels() and has_bfloat16():
        set_precision(model, "mixed_bfloat16")
        fuse_batch_norms(model)


def fuse_batch_norms(model: keras.Model) -> None:
    """Train BatchNorm in TensorFlow's one kernel. Keras's steps each cast the map to float32."""
    for layer in model.layers:
        is_plain = type(layer) is keras.layers.BatchNormalization and layer.center and layer.scale
        if is_plain and len(layer.output.shape) == 4 and layer.axis in (-1, 3):
            layer.call = partial(_fused_call, layer)


def _fused_call(layer: Any, x: Any, training: bool | None = None, mask: Any = None) -> Any:
    import tensorflow as tf

    if not (training and layer.trainable):
        return type(layer).call(layer, x, training)
    y, mean, variance = tf.compat.v1.nn.fused_batch_norm(
        x,
        *(weight.value for weight in layer.weights),
        layer.epsilon,
        exponential_avg_factor=1 - layer.momentum,
    )
    layer.moving_mean.assign(mean)
    layer.moving_variance.assign(variance)
    return y
