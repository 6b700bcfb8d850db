import keras
import numpy as np
import tensorflow as tf
from keras import layers

from segmentation.models.gradients import speed_up_gradients


def test_the_faster_gradients_are_tensorflows_own():
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input((None, None, 3)),
            layers.Conv2D(5, 3, padding="same", activation="tanh"),
            layers.Conv2D(4, 3, 2, padding="same"),
            layers.Conv2D(4, 3, padding="same", dilation_rate=2),
            layers.Conv2D(6, 3),
            layers.Conv2D(2, 3, padding="same", use_bias=False),
        ]
    )
    pixels = tf.random.normal((2, 11, 14, 3))

    def gradients():
        with tf.GradientTape() as tape:
            tape.watch(pixels)
            loss = tf.reduce_sum(model(pixels) ** 2)
        return tape.gradient(loss, [pixels, *model.trainable_variables])

    def kernel_gradient_ops():
        graph = tf.function(gradients).get_concrete_function().graph
        return sum(op.type == "Conv2DBackpropFilter" for op in graph.get_operations())

    expected, before = gradients(), kernel_gradient_ops()
    speed_up_gradients(model)
    assert kernel_gradient_ops() == before - 2
    for ours, theirs in zip(gradients(), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)
