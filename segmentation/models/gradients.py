"""A convolution's two gradients as forward convolutions, which TensorFlow runs faster on a CPU."""

from collections.abc import Callable

import keras
import tensorflow as tf


def speed_up_gradients(model: keras.Model) -> None:
    """Change how the plain 3x3 convolutions train. A saved model keeps no trace of it."""
    for layer in model.layers:
        if (
            type(layer) is keras.layers.Conv2D
            and (layer.kernel_size, layer.padding, layer.groups) == ((3, 3), "same", 1)
            and layer.strides == layer.dilation_rate == (1, 1)
        ):
            layer.convolution_op = lambda x, kernel: _convolve(x, tf.convert_to_tensor(kernel))


@tf.custom_gradient
def _convolve(x: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, Callable]:
    def gradients(error: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        turned = tf.transpose(tf.reverse(kernel, (0, 1)), (0, 1, 3, 2))
        of_input = tf.nn.conv2d(error, turned, 1, "SAME")
        # Swap the batch and channel axes. The kernel's gradient is then a convolution of the input
        # with the output's gradient.
        planes, weights = tf.transpose(x, (3, 1, 2, 0)), tf.transpose(error, (1, 2, 0, 3))
        of_kernel = tf.nn.conv2d(planes, weights, 1, [[0, 0], [1, 1], [1, 1], [0, 0]])
        return of_input, tf.transpose(of_kernel, (1, 2, 0, 3))

    return tf.nn.conv2d(x, kernel, 1, "SAME"), gradients
