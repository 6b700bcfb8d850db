"""What a backbone is: one graph, one set of weights and one preprocessing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from data_tools.support.errors import InputError

if TYPE_CHECKING:
    import keras
    from keras import KerasTensor

# From preprocessed pixels to the last feature map and one summary vector.
Builder = Callable[["KerasTensor", "Backbone"], tuple["KerasTensor", "KerasTensor"]]


@dataclass(frozen=True)
class Preprocessing:
    """`(pixels - mean) / deviation` on pixels in 0-255, after reversing the channels if `bgr`."""

    mean: tuple[float, ...]
    deviation: tuple[float, ...]
    bgr: bool = False

    @classmethod
    def like(cls, function: Callable[[np.ndarray], np.ndarray]) -> "Preprocessing":
        """Recover the mean and deviation of a function such as Keras's `preprocess_input`."""
        colours = np.array([[0, 0, 0], [255, 255, 255], [10, 100, 220]], np.float32)
        given = np.asarray(function(colours.reshape(1, 1, 3, 3).copy()), float).reshape(3, 3)
        deviation = 255 / (given[1] - given[0])
        mean = -given[0] * deviation
        for bgr in (False, True):
            if np.allclose(given[2] * deviation + mean, colours[2, :: -1 if bgr else 1], atol=0.01):
                return cls(tuple(mean.round(3).tolist()), tuple(deviation.round(3).tolist()), bgr)
        raise InputError(
            "a preprocessing function may only scale, shift and reverse the channels; put "
            "anything else inside the model"
        )


PREPROCESSING = {
    "imagenet": Preprocessing((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
    "caffe": Preprocessing((103.939, 116.779, 123.68), (1.0,) * 3, bgr=True),
    "signed": Preprocessing((127.5,) * 3, (127.5,) * 3),
    "unit": Preprocessing((0.0,) * 3, (255.0,) * 3),
    "none": Preprocessing((0.0,) * 3, (1.0,) * 3),
}


def preprocessing_from(given: str | Callable) -> Preprocessing:
    """Look up a name in `PREPROCESSING`, or measure a function such as `preprocess_input`."""
    if callable(given):
        return Preprocessing.like(given)
    if given not in PREPROCESSING:
        raise InputError(
            f"preprocessing is a function or one of {', '.join(PREPROCESSING)}, got {given!r}"
        )
    return PREPROCESSING[given]


@dataclass(frozen=True)
class TextTower:
    """A network that reads texts.

    Attributes:
        graph: Builds its Keras model, which starts from token vectors.
        encode: Gives the vectors of some texts, given a function that runs that model.
    """

    graph: Callable[[], "keras.Model"]
    encode: Callable[[Callable[[np.ndarray], np.ndarray], Sequence[str]], np.ndarray]


@dataclass(frozen=True)
class Backbone:
    """A pretrained network under a name.

    `weights` is "keras" for Keras's own ImageNet weights, a Hugging Face "repo@commit", or the
    digest of a user's model. `channels` and `stride` describe the last feature map. `text` builds
    its text tower, if it has one, whose vectors match the start of its pooled features. `int8`
    says that it keeps its accuracy when its matrix products are taken in 8-bit integers, and
    `any_size` that one graph takes pictures of any size. A backbone that `ends_in_vector` has its
    own layers after the feature map, so every head reads their output, of `channels` values.
    """

    name: str
    build: Builder = field(compare=False, repr=False)
    weights: str
    preprocessing: Preprocessing
    channels: int
    licence: str
    stride: int = 32
    min_size: int = 32
    graph_version: int = 1  # part of the cache key: raise it when a change alters the outputs
    text: Callable[["Backbone"], TextTower] | None = field(default=None, compare=False, repr=False)
    int8: bool = False
    any_size: bool = False
    ends_in_vector: bool = False

    @property
    def slug(self) -> str:
        """The name in a form that layers and folders can have."""
        return self.name.replace(":", "-")

    @property
    def map_layer(self) -> str:
        """The name of the layer that holds the last feature map, which Grad-CAM reads."""
        return f"{self.slug}.features"

    def require_size(self, size: int) -> None:
        if size < self.min_size:
            raise InputError(f"{self.name} needs at least {self.min_size} px, got {size}")

    def scaled(self, scaling: str) -> Preprocessing:
        """Its own preprocessing for "native", and otherwise the one of that name."""
        return self.preprocessing if scaling == "native" else PREPROCESSING[scaling]
