"""A saved model of any task: its card, and the engine that runs it."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from data_tools.datasets.training_photos import TrainingPhotos
from data_tools.images.index import open_index
from data_tools.images.inputs import (
    Images,
    InputImage,
    OneImage,
    all_images,
    is_one_image,
    one_image,
)
from data_tools.support.console import listed, progress, say
from data_tools.support.errors import InputError, UnreadableImageError, one_line
from fridgesnap_ml.core.runtime.hardware import on_tensorflow
from fridgesnap_ml.core.serving.card import Card
from fridgesnap_ml.core.serving.engines import (
    ENGINES,
    CompiledEngine,
    Engine,
    KerasEngine,
    load_keras,
)
from fridgesnap_ml.core.serving.results import Explanation, Result, attempted

if TYPE_CHECKING:
    import keras

    from fridgesnap_ml.core.serving.gradcam import GradCam

# Sidecar file for the training photos' fingerprints, where they are too large to embed.
FINGERPRINTS_FILE = "training-photos.bin"
FOODS = "foods"
_BATCH = 16


def is_ready_model(model: object) -> bool:
    """Whether a user means `foods`, a task's model that needs no training."""
    if model == FOODS and any(Path(FOODS, f"model{suffix}").is_file() for suffix in ENGINES):
        raise InputError(
            f"{FOODS!r} is both the ready model and a model's folder here; write ./{FOODS} for "
            "the folder, or run from another folder for the ready one"
        )
    return model == FOODS


def model_file(path: str | Path) -> Path:
    """The file itself, or the model in a run or export folder."""
    path = Path(path)
    inside = (path / f"model{suffix}" for suffix in ENGINES)
    found = next((file for file in (path, *inside) if file.is_file()), None)
    if found is None:
        raise InputError(f"{path} {'holds no model' if path.exists() else 'does not exist'}")
    return found


class SavedModel(ABC):
    """What every task's models share. `path` is None for a model that was never loaded."""

    result_type: ClassVar[type[Result]]
    class_layer: ClassVar[str] = "logits"  # it scores the classes, along its last axis

    def __init__(self, card: Card, engine: Engine, path: Path | None = None) -> None:
        self.card, self.engine, self.path = card, engine, path

    @classmethod
    def open(cls, path: Path, card: Card) -> "SavedModel":
        """Open a model's file, given its card, and check that it runs."""
        if path.suffix not in ENGINES:
            raise InputError(f"{path} must keep its suffix, one of {', '.join(ENGINES)}")
        try:
            model = cls(card, ENGINES[path.suffix](path, card, partial(cls.load_graph, path)), path)
            # Run it once as a check: version 1 exports have no checksum, and a card can be edited.
            output = model.outputs(np.full((1, card.size, card.size, 3), 127))[0]
        except InputError:
            raise
        except (ValueError, RuntimeError, IndexError) as error:
            raise InputError(f"{path} is damaged: {one_line(error)}") from error
        if not model.is_plausible(output):
            raise InputError(f"{path} is damaged: its output does not fit its class names")
        return model

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at {self.card.size} px: {listed(self.classes)}>"

    @property
    def classes(self) -> list[str]:
        """The names of its classes, in the order of its outputs."""
        return list(self.card.classes)

    @property
    def keras_model(self) -> "keras.Model":
        """The Keras model, which takes RGB in 0-255. An exported file has none."""
        return self.engine.graph

    def compile_for_cpu(self) -> None:
        """Cache what runs this model without TensorFlow, even on a machine with a GPU."""
        if self.path and isinstance(self.engine, KerasEngine):
            graph = self.keras_model
            self.engine = CompiledEngine(self.path, self.card, lambda: graph)

    @staticmethod
    def load_graph(path: Path) -> "keras.Model":
        return load_keras(path)

    def outputs(self, pixels: np.ndarray) -> np.ndarray:
        """The graph's output for a batch of `(size, size, 3)` RGB pictures in 0-255."""
        return self.engine(self._as_input(pixels))

    def answers(self, pixels: np.ndarray) -> np.ndarray:
        """The same in the form that results and scores are made from."""
        return self.outputs(pixels)

    def answer_of(self, image: InputImage) -> np.ndarray:
        return self.answers(image.square(self.card.size)[np.newaxis])[0]

    def stream(self, images: Iterable[Any]) -> Iterator[np.ndarray | UnreadableImageError]:
        """Each photo's answer, in order, or the reason that it has none."""
        decoded = attempted(lambda x: x.square(self.card.size), all_images(images))
        while batch := list(itertools.islice(decoded, _BATCH)):
            readable = [item for item in batch if isinstance(item, np.ndarray)]
            answers = iter(self.answers(np.stack(readable)) if readable else [])
            yield from (next(answers) if isinstance(item, np.ndarray) else item for item in batch)

    def results(self, images: Iterable[InputImage], **options: Any) -> Iterator[Any]:
        """Each photo's result, in order. An iterator is answered a photo at a time."""
        for batch in [images] if isinstance(images, Sequence) else ([image] for image in images):
            for image, answer in zip(batch, self.stream(batch), strict=True):
                if isinstance(answer, UnreadableImageError):
                    yield self.result_type.failed(image, answer)
                else:
                    yield self.result(image, answer, **options)

    def predict(self, images: Images, **options: Any) -> Any:
        """What the model says of one photo, or of many.

        Args:
            images: One or many photos.

        Returns:
            One result for one photo, which must be readable. For a folder, a batch or a list, a
            list of them.
        """
        if is_one_image(images):
            image = one_image(images)
            return self.result(image, self.answer_of(image), **options)
        photos = all_images(images)
        return list(progress(self.results(photos, **options), "Predicting", len(photos)))

    def _as_input(self, pixels: np.ndarray) -> np.ndarray:
        return pixels.astype(np.float32) * (self.card.input_max / 255)

    @abstractmethod
    def is_plausible(self, output: np.ndarray) -> bool:
        """Whether one picture's output could be that of a model with this card."""

    @abstractmethod
    def result(self, image: InputImage, answer: np.ndarray) -> Result:
        """What users get for a photo that has this answer."""

    @abstractmethod
    def difference(self, first: np.ndarray, second: np.ndarray) -> dict[str, float]:
        """Of two answers for one photo, their `agreement` and the share of `probability_moved`."""

    def explain(
        self, image: OneImage | InputImage, label: str | None = None, method: str | None = None
    ) -> Explanation:
        """Where the model finds its evidence for a class. It needs the `.keras` file.

        Args:
            image: One photo.
            label: The class to explain. By default, the model's own answer.
            method: "gradcam", "gradcam++" or, for a classifier on SigLIP, "patches". By default
                "patches" where it applies, and otherwise "gradcam".

        Returns:
            An `Explanation`, whose `heatmap` has the photo's size.

        >>> load_classifier("runs/best").explain("lunch.jpg", "tomato").heatmap.shape
        (240, 320)
        """
        method = method or self.methods[0]
        if method not in self.methods:
            raise InputError(
                f"unknown method {method!r} for this model; choose from {', '.join(self.methods)}"
            )
        photo = one_image(image)
        index = None if label is None else self.card.class_index(label)
        index, probability, known, heat = self._explain(photo, index, method)
        return Explanation(photo, self.classes[index], probability, known, method, heat)

    @abstractmethod
    def _explain(
        self, image: InputImage, index: int | None, method: str
    ) -> tuple[int, float, bool, np.ndarray]:
        """The class that is explained, its probability, whether the photo is known, and its map."""

    @property
    def methods(self) -> tuple[str, ...]:
        """The ways in which it can be explained, with the default first."""
        return ("gradcam", "gradcam++")

    @property
    def can_explain(self) -> bool:
        """Grad-CAM needs gradients: a `.keras` file, on TensorFlow."""
        return self.engine.has_graph and bool(self.card.cam_layers) and on_tensorflow()

    @cached_property
    def gradcam(self) -> "GradCam":
        graph = self.engine.graph
        if not self.can_explain:
            raise InputError("Grad-CAM needs a .keras model with a feature map, and TensorFlow")
        from fridgesnap_ml.core.serving.gradcam import GradCam

        return GradCam(graph, self.card.cam_layers, self.class_layer)

    @cached_property
    def training_photos(self) -> TrainingPhotos:
        """Its training photos. Where its card lacks their fingerprints, files nearby may help."""
        own = self.card.training_photos
        if self.path is None or (own and (own.fingerprints or not len(own.records))):
            return own or TrainingPhotos()
        beside = self.path.with_name(FINGERPRINTS_FILE)
        if own and self.path.suffix != ".keras" and beside.exists():
            return replace(own, fingerprints=beside.read_bytes())
        from data_tools.datasets import stored  # not at the top, since it is slow to import

        splits = [folder / stored.FILE_NAME for folder in self.path.absolute().parents[:2]]
        if split := next(filter(stored.data_root, splits), None):
            photos = [photo for photo in stored.read_split(split) if photo.split != "test"]
            with open_index() as index:  # for the thumbnails of those that are still there
                index.inspect([photo.path for photo in photos])
            from_run = TrainingPhotos.of(photos)
            return replace(own, fingerprints=from_run.fingerprints) if own else from_run
        what = "edited copies of its training photos" if own else "its training photos"
        say(
            f"{self.path} cannot recognise {what}, so a score may count them; keep it in the "
            "folder that it was written to, or train it again"
        )
        return own or TrainingPhotos(complete=False)

    def averaged_extras(self, members: Sequence[Self]) -> dict[str, Any]:
        """The card's `extras` for an ensemble whose classes are in this model's order."""
        return {}

    def card_with(self, **changes: Any) -> Card:
        """The card for a copy that leaves this model's run folder."""
        return replace(self.card, training_photos=self.training_photos, **changes)
