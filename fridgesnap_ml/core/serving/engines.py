"""An engine runs a saved model's file: in Keras, or in the sessions of a runtime."""

import threading
import zipfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from data_tools.support.console import say
from data_tools.support.errors import InputError, one_line
from data_tools.support.files import fingerprint
from data_tools.support.parallel import cores
from fridgesnap_ml.core.runtime.compiled import (
    SessionPool,
    cached_compiled,
    cached_or_compiled,
    is_compiled,
)
from fridgesnap_ml.core.runtime.hardware import (
    full_precision,
    on_tensorflow,
    set_precision,
    use_cpu_kernels,
)
from fridgesnap_ml.core.runtime.host import building_models
from fridgesnap_ml.core.runtime.litert import UnsupportedModelError, convert
from fridgesnap_ml.core.runtime.onnx_runtime import OnnxSession
from fridgesnap_ml.core.serving.card import Card

if TYPE_CHECKING:
    import keras

# Names of two optional layers. `ANSWER` holds the model's output followed by extra ones, such as
# `known`. `FEATURES` is the output of the frozen backbone.
ANSWER = "answer"
FEATURES = "features"
Load = Callable[[], "keras.Model"]


class Engine:
    """A model that is ready to run."""

    has_graph = False

    @property
    def graph(self) -> "keras.Model":
        """The Keras model, which Grad-CAM and export need."""
        raise InputError("this model is already exported; pass the .keras model")

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """The model's outputs for a float32 batch, joined along their last axis."""
        raise NotImplementedError

    def with_features(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The outputs, and the backbone's features if this engine computes them on their own."""
        return self(pixels), None


class KerasEngine(Engine):
    has_graph = True

    def __init__(self, graph: "keras.Model") -> None:
        import keras

        features = [layer.output for layer in graph.layers if layer.name == FEATURES]
        self._graph = graph
        self._outputs = keras.Model(graph.input, [with_all_outputs(graph).output, *features])
        # On JAX, Keras hands the weights over to each call, so a second thread would find none.
        self._one_at_a_time = threading.Lock()

    @property
    def graph(self) -> "keras.Model":
        return self._graph

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return self.with_features(pixels)[0]

    def with_features(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        import keras

        with self._one_at_a_time, full_precision():
            outputs, *features = keras.tree.flatten(self._outputs.predict_on_batch(pixels))
        return outputs, next(iter(features), None)


class CompiledEngine(Engine):
    """A `.keras` file as compiled models in the cache. Once they exist, Keras need not load.

    A card's `compiled_backbone` names the one that extracted the training features. Running that
    same backbone gives the head exactly what it was fitted on.
    """

    has_graph = True

    def __init__(self, path: Path, card: Card, load: Load) -> None:
        self._load, self._size, key = load, card.size, content_key(path, card)
        self._backbone = None
        if card.compiled_backbone:
            compiled = cached_compiled(card.compiled_backbone) or cached_or_compiled(
                f"{key}-backbone", self._compile_backbone
            )
            self._backbone = SessionPool(compiled, OnnxSession)
        self._head = SessionPool(cached_or_compiled(key, self._compile_head))

    @cached_property
    def graph(self) -> "keras.Model":
        return self._load()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return self.with_features(pixels)[0]

    def with_features(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        if self._backbone is None:
            return self._head(pixels), None
        features = self._backbone(pixels).astype(np.float16)  # round them as the feature cache did
        return self._head(features, pixels), features

    def _compile_backbone(self) -> bytes:
        import keras

        from fridgesnap_ml.core.runtime.onnx_int8 import convert_to_int8

        return convert_to_int8(keras.Model(self.graph.input, self.graph.get_layer(FEATURES).output))

    def _compile_head(self) -> bytes:
        """Compile the layers after the compiled backbone, or the whole model if it has none."""
        import keras

        head = with_all_outputs(self.graph)
        if self._backbone:
            features = self.graph.get_layer(FEATURES).output
            try:
                head = keras.Model(features, head.output)
            except ValueError:  # the features alone do not lead to the output
                head = keras.Model([features, self.graph.input], head.output)
        return convert(head, self._size)


class LiteRtEngine(Engine):
    def __init__(self, path: Path, card: Card, load: Load) -> None:
        self._pool = SessionPool(path.read_bytes())

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return self._pool(pixels)


class OnnxEngine(Engine):
    def __init__(self, path: Path, card: Card, load: Load) -> None:
        compiled = path.read_bytes()
        try:
            self._session = OnnxSession(compiled, cores())
        except Exception as error:  # its error types are private
            raise InputError(f"ONNX Runtime cannot run {path.name}: {one_line(error)}") from error

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return np.stack([self._session(picture) for picture in pixels])


def with_answer(
    pixels: "keras.KerasTensor",
    logits: "keras.KerasTensor",
    known: "keras.KerasTensor | None" = None,
    activation: str = "softmax",
) -> "keras.Model":
    """Build a model whose only output is the probabilities.

    Keras saves only layers that lead to an output. So `known` is concatenated to the probabilities
    in the layer `ANSWER`, and sliced off again.
    """
    import keras
    from keras import layers

    probabilities = layers.Activation(activation, name="probabilities")(logits)
    if known is None:
        return keras.Model(pixels, probabilities)
    known = layers.Activation("sigmoid", name="known")(known)
    return keras.Model(pixels, layers.Concatenate(name=ANSWER)([probabilities, known])[:, :-1])


def with_all_outputs(graph: "keras.Model") -> "keras.Model":
    """The model up to its `ANSWER` layer, if it has one."""
    import keras

    has_answer = any(layer.name == ANSWER for layer in graph.layers)
    return keras.Model(graph.input, graph.get_layer(ANSWER).output) if has_answer else graph


@building_models()
def load_keras(path: Path) -> "keras.Model":
    """Load a model in float32, however it was trained."""
    import keras

    try:
        model = keras.saving.load_model(path, compile=False)
    except (ValueError, TypeError, OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} could not be loaded: {one_line(error)}") from error
    set_precision(model, "float32")
    return model


def content_key(path: Path, card: Card) -> str:
    """A cache key made from the zip's checksums of the graph and the weights."""
    with zipfile.ZipFile(path) as archive:
        members = [archive.getinfo(name) for name in ("config.json", "model.weights.h5")]
    checksums = [(member.file_size, member.CRC) for member in members]
    return f"model-{fingerprint([checksums, card.size, bool(card.compiled_backbone)])}"


def engine_after_training(path: Path, card: Card, graph: "keras.Model") -> Engine:
    """The engine for a graph that was just saved. Compiling now makes its first use quick."""
    if card.compiled_backbone and on_tensorflow():
        return CompiledEngine(path, card, lambda: graph)
    return KerasEngine(graph)


def _fastest_engine(path: Path, card: Card, load: Load) -> Engine:
    # Asking for the hardware loads TensorFlow, so a model that is already compiled comes first.
    if is_compiled(content_key(path, card)) or use_cpu_kernels():
        try:
            return CompiledEngine(path, card, load)
        except UnsupportedModelError as error:
            say(f"{path} runs in Keras, since LiteRT lacks one of its operations ({error})")
    return KerasEngine(load())


# By file suffix.
ENGINES: dict[str, Callable[[Path, Card, Load], Engine]] = {
    ".keras": _fastest_engine,
    ".tflite": LiteRtEngine,
    ".onnx": OnnxEngine,
}
