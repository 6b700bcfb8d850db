"""The engines that run a saved model, one for each file format."""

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
from fridgesnap_ml.core.hardware import set_precision, use_cpu_kernels, use_full_precision
from fridgesnap_ml.core.litert import convert
from fridgesnap_ml.core.onnx_runtime import OnnxProgram
from fridgesnap_ml.core.programs import ProgramPool, cached_program, has_program, stored_program
from fridgesnap_ml.core.serving.card import Card

if TYPE_CHECKING:
    import keras

# A classifier's graph ends in probabilities. Its layer of this name adds whether it knows the food.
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
        self._graph, self._answering = graph, answering(graph)

    @property
    def graph(self) -> "keras.Model":
        return self._graph

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return self._answering.predict_on_batch(pixels)


class CompiledEngine(Engine):
    """A `.keras` file as cached programs. Once they exist, Keras is loaded only on demand.

    A card's `trunk` names the program that extracted the training features. Running that same
    program gives the head exactly what it was fitted on.
    """

    has_graph = True

    def __init__(self, path: Path, card: Card, load: Load) -> None:
        self._load, self._size, key = load, card.size, content_key(path, card)
        self._trunk, self._rest_sees_pixels = None, card.kind == "segmenter"
        if card.trunk:
            trunk = stored_program(card.trunk) or cached_program(f"{key}t", self._compile_trunk)
            self._trunk = ProgramPool(trunk, OnnxProgram)
        self._rest = ProgramPool(cached_program(key, self._compile_rest))

    @cached_property
    def graph(self) -> "keras.Model":
        return self._load()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return self.with_features(pixels)[0]

    def with_features(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        if self._trunk is None:
            return self._rest(pixels), None
        features = self._trunk(pixels).astype(np.float16)  # as the cache rounded them
        inputs = (features, pixels) if self._rest_sees_pixels else (features,)
        return self._rest(*inputs), features

    def _compile_trunk(self) -> bytes:
        import keras

        from fridgesnap_ml.core.int8 import convert_to_int8

        return convert_to_int8(keras.Model(self.graph.input, self.graph.get_layer(FEATURES).output))

    def _compile_rest(self) -> bytes:
        import keras

        rest = answering(self.graph)
        if self._trunk:
            features = self.graph.get_layer(FEATURES).output
            inputs = [features, self.graph.input] if self._rest_sees_pixels else features
            rest = keras.Model(inputs, rest.output)
        return convert(rest, self._size)


class LiteRtEngine(Engine):
    def __init__(self, path: Path, card: Card, load: Load) -> None:
        self._pool = ProgramPool(path.read_bytes())

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return self._pool(pixels)


class OnnxEngine(Engine):
    def __init__(self, path: Path, card: Card, load: Load) -> None:
        program = path.read_bytes()
        try:
            self._program = OnnxProgram(program, cores())
        except Exception as error:  # its error types are private
            raise InputError(f"ONNX Runtime cannot run {path.name}: {one_line(error)}") from error

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return np.stack([self._program(picture) for picture in pixels])


def answering(graph: "keras.Model") -> "keras.Model":
    """The graph up to its whole answer."""
    import keras

    has_answer = any(layer.name == ANSWER for layer in graph.layers)
    return keras.Model(graph.input, graph.get_layer(ANSWER).output) if has_answer else graph


def load_keras(path: Path) -> "keras.Model":
    """Load a model in float32, however it was trained."""
    import keras

    use_full_precision()
    try:
        model = keras.saving.load_model(path, compile=False)
    except (ValueError, TypeError, OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} could not be loaded: {one_line(error)}") from error
    set_precision(model, "float32")
    return model


def content_key(path: Path, card: Card) -> str:
    """From the checksums of the graph and weights in the zip, which reading the card verifies."""
    with zipfile.ZipFile(path) as archive:
        members = [archive.getinfo(name) for name in ("config.json", "model.weights.h5")]
    checksums = [(member.file_size, member.CRC) for member in members]
    return f"model-{fingerprint([checksums, card.size, bool(card.trunk)])}"


def engine_after_training(path: Path, card: Card, graph: "keras.Model") -> Engine:
    """For a graph that was just saved. Compiling its head now makes its first use quick."""
    return CompiledEngine(path, card, lambda: graph) if card.trunk else KerasEngine(graph)


def _fastest_engine(path: Path, card: Card, load: Load) -> Engine:
    # Asking for the hardware loads TensorFlow, so a model that is already compiled comes first.
    if has_program(content_key(path, card)) or use_cpu_kernels():
        try:
            return CompiledEngine(path, card, load)
        except (InputError, OSError):
            raise
        except Exception:  # the converter's error types are private
            say(f"{path} cannot be compiled, so it runs in Keras")
    return KerasEngine(load())


# By file suffix.
ENGINES: dict[str, Callable[[Path, Card, Load], Engine]] = {
    ".keras": _fastest_engine,
    ".tflite": LiteRtEngine,
    ".onnx": OnnxEngine,
}
