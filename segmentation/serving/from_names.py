"""A segmenter from names, ready to answer like any other."""

from pathlib import Path

import numpy as np
from PIL import Image

from data_tools.datasets.training_photos import TrainingPhotos
from data_tools.images.inputs import InputImage
from data_tools.support.errors import InputError, option
from fridgesnap_ml import vocabulary
from fridgesnap_ml.core.backbones.registry import describe_weights
from fridgesnap_ml.core.serving.card import Card
from fridgesnap_ml.core.serving.engines import Engine
from segmentation.config import DINO
from segmentation.serving.segmenter import Segmenter
from segmentation.zero_shot import learning
from segmentation.zero_shot.head import Head
from segmentation.zero_shot.scene import READER, SIZE, read_scene, shared_backbones


class _HeadEngine(Engine):
    def __init__(self, head: Head) -> None:
        self._head = head

    @property
    def graph(self) -> None:  # type: ignore[override]
        raise InputError(
            "a segmenter from names is not one network; to get one that exports and explains, "
            f"train again with {option('unlabelled')} and a folder of your photos"
        )

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        photos = map(Image.fromarray, pixels.astype(np.uint8))
        return np.stack([self._head.logits(shared_backbones().scene(photo)) for photo in photos])


class NamesSegmenter(Segmenter):
    def __init__(self, card: Card, head: Head, path: Path | None = None) -> None:
        super().__init__(card, _HeadEngine(head), path)
        self.head = head

    def answer_of(self, image: InputImage) -> np.ndarray:
        """Its regions are cut from the photo itself, which has more detail than a square of it."""
        return self.head.logits(read_scene(image))

    def having_seen(self, image: InputImage, mask: np.ndarray) -> "NamesSegmenter":
        if self.head.drawn is not None:  # it has learnt from drawn masks, which are better
            return self
        example = learning.sample(self.head, read_scene(image), mask, photos=1, seed=0)
        return NamesSegmenter(self.card, learning.corrected(self.head, [example]))


def names_card(classes: list[str], data: str, training_photos: TrainingPhotos) -> Card:
    weights = describe_weights([READER.name, DINO])
    return Card(
        "segmenter",
        classes,
        SIZE,
        [],
        data,
        weights=weights,
        from_names=True,
        training_photos=training_photos,
    )


def ready_segmenter() -> NamesSegmenter:
    """`foods`: the foods that are usually served, raw or cooked."""
    names = vocabulary.served()
    card = names_card(["background", *names], "class names", TrainingPhotos())
    return NamesSegmenter(card, Head.of_served_foods())
