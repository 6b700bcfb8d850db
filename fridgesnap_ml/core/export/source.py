"""What every converter starts from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from fridgesnap_ml.core.serving.card import Card

if TYPE_CHECKING:
    import keras


@dataclass(frozen=True)
class Interface:
    """What a task says of its exports, so that no writer has to ask which task it serves.

    Attributes:
        outputs: The layers that become outputs, under their names.
        templates: The package whose `templates` folder has the model card, and any `pages`.
        picks_one_class: Whether the likeliest class of the first output is the answer.
        pages: The further files to write for a format, by its name.
        facts: Further values for those templates.
        tflite_metadata: Custom entries for MediaPipe, by their names.
        takes_fixed_ranges: Whether its answers survive activations in 8 bits of a fixed range.
        check_photos: The most photos on which an export is compared with the original.
    """

    outputs: Sequence[str]
    templates: str
    picks_one_class: bool = False
    pages: Mapping[str, str] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)
    tflite_metadata: Mapping[str, bytes] = field(default_factory=dict)
    takes_fixed_ranges: bool = True
    check_photos: int = 500


@dataclass(frozen=True)
class ExportSource:
    """A Keras model, the card and interface of its export, and photos that calibrate integers."""

    graph: "keras.Model"
    card: Card
    interface: Interface
    calibration: Callable[[], Sequence[np.ndarray]]

    @property
    def output_names(self) -> list[str]:
        return list(self.interface.outputs)

    def model(self) -> "keras.Model":
        """The graph with an output for each name."""
        import keras

        outputs = [self.graph.get_layer(name).output for name in self.output_names]
        return keras.Model(self.graph.input, outputs)

    def function(self, input_max: float, channels_first: bool = False) -> Any:
        """That graph as a TensorFlow function of one picture, and its input's specification."""
        import tensorflow as tf

        model, size = self.model(), self.card.size

        def forward(pixels: tf.Tensor) -> dict[str, tf.Tensor]:
            pixels = tf.transpose(pixels, (0, 2, 3, 1)) if channels_first else pixels
            outputs = tf.nest.flatten(model(pixels * (255 / input_max), training=False))
            return dict(zip(self.output_names, outputs, strict=True))

        signature = [
            tf.TensorSpec(
                (1, 3, size, size) if channels_first else (1, size, size, 3), name="pixels"
            )
        ]
        return tf.function(forward, signature, autograph=False), signature

    @property
    def labels(self) -> str:
        return "".join(f"{' '.join(name.splitlines())}\n" for name in self.card.classes)
