"""The layers that Keras lacks for photos of any size."""

import keras


@keras.saving.register_keras_serializable("fridgesnap")
class FitTo(keras.layers.Layer):
    """Give the first input the height and width of the second.

    Halving rounds an odd side up, so doubling overshoots it by a pixel, which is cropped.
    """

    def call(self, inputs: list[keras.KerasTensor]) -> keras.KerasTensor:
        x, reference = inputs
        _, height, width, _ = keras.ops.shape(reference)
        return x[:, :height, :width]

    def compute_output_shape(self, shapes: list[tuple]) -> tuple:
        return (*shapes[1][:3], shapes[0][3])


@keras.saving.register_keras_serializable("fridgesnap")
class ResizeTo(FitTo):
    """The same by nearest-neighbour resizing, for encoders that do not halve a side exactly."""

    def call(self, inputs: list[keras.KerasTensor]) -> keras.KerasTensor:
        x, reference = inputs
        _, height, width, _ = keras.ops.shape(reference)
        for axis, size in ((1, height), (2, width)):
            x = keras.ops.take(x, keras.ops.arange(size) * keras.ops.shape(x)[axis] // size, axis)
        return x
