"""Grad-CAM through tf-keras-vis, for anything that a small function picks out of the logits."""

from collections.abc import Callable, Sequence

import cv2
import keras
import numpy as np
import tensorflow as tf
from tf_keras_vis.gradcam import Gradcam
from tf_keras_vis.gradcam_plus_plus import GradcamPlusPlus

METHODS = {"gradcam": Gradcam, "gradcam++": GradcamPlusPlus}
Target = Callable[[tf.Tensor], tf.Tensor]


class GradCam:
    """Explains the layer `output`: usually logits, since a saturated softmax has no gradient."""

    def __init__(self, model: keras.Model, layers: Sequence[str], output: str = "logits") -> None:
        self._model = keras.Model(model.inputs, model.get_layer(output).output)
        self._layers = layers

    def __call__(self, pixels: np.ndarray, target: Target, method: str = "gradcam") -> np.ndarray:
        """A map in 0-1 with the height and width of `pixels`."""

        def score(logits: tf.Tensor) -> tf.Tensor:
            # Return zero, but with the target's gradient. Grad-CAM++ takes the exponential of the
            # score, which would otherwise overflow.
            value = target(logits)
            return value - tf.stop_gradient(value)

        total = np.zeros(pixels.shape[:2], np.float32)
        for layer in self._layers:
            cam = METHODS[method](self._model)(
                score,
                pixels.astype(np.float32),
                penultimate_layer=layer,
                seek_penultimate_conv_layer=False,
                expand_cam=False,
                normalize_cam=False,
                # Joined backbones add up before the ReLU, as their evidence does in the logit.
                **({"activation_modifier": None} if method == "gradcam" else {}),
            )[0]
            cam = np.asarray(cam, np.float32)
            total += cv2.resize(cam * cam.size, total.shape[::-1])
        total = np.maximum(total, 0)
        return total / total.max() if total.max() > 0 else total
