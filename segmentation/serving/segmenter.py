"""A saved segmenter, ready to answer."""

import base64
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from data_tools.images.inputs import InputImage, OneImage, one_image
from data_tools.support.console import listed
from fridgesnap_ml.core.numerics import distribution_difference, softmax
from fridgesnap_ml.core.runtime.host import load_keras_quietly
from fridgesnap_ml.core.serving.model import SavedModel
from fridgesnap_ml.core.serving.results import Result, each_result

if TYPE_CHECKING:
    import keras
    import pandas as pd

    from data_tools.formats.shapes import Shape

_UNCERTAINTY_SIDE = 64
_LEAST_FOOD = 0.02  # of the photo, so that a doubt about a crumb does not rank first


def labels_at(logits: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The argmax of the logits resized to `shape`, a band at a time so that memory stays small."""
    planes, coarse = np.ascontiguousarray(logits), logits.argmax(axis=-1).astype(np.uint8)

    def neighbours(size: int, source: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        places = ((np.arange(size) + 0.5) * source / size - 0.5).clip(0, source - 1)
        first = places.astype(int)
        return (
            first,
            np.minimum(first + 1, source - 1),
            (places - first).astype(np.float32)[:, None],
        )

    (tops, bottoms, down), (left, right, across) = map(neighbours, shape, coarse.shape)
    labels = np.empty(shape, np.uint8)
    for top, start, count in zip(
        *np.unique(tops, return_index=True, return_counts=True), strict=True
    ):
        band, rows = slice(start, start + count), [top, bottoms[start]]
        corners = np.vstack([coarse[rows][:, left], coarse[rows][:, right]])
        labels[band] = corners[0]
        # A class that wins at all four corners of a cell wins everywhere between them.
        at = np.flatnonzero((corners != corners[0]).any(axis=0))
        upper, lower = (
            planes[r, left[at]] * (1 - across[at]) + planes[r, right[at]] * across[at] for r in rows
        )
        labels[band, at] = (upper + (lower - upper) * down[band, None]).argmax(axis=-1)
    return labels


def uncertainty_of(logits: np.ndarray) -> float:
    """The share of the food area that the model's own probabilities expect to be wrong."""
    step = max(1, len(logits) // _UNCERTAINTY_SIDE)
    probabilities = softmax(logits[::step, ::step])
    wrong, food = 1 - probabilities.max(axis=-1), 1 - probabilities[..., 0]
    return float(wrong.mean() / (food.mean() + _LEAST_FOOD))


@dataclass(frozen=True, eq=False)
class Segmentation(Result):
    """One photo's mask.

    Attributes:
        mask: Class indices as uint8, with the height and width of the upright photo.
        classes: The name of each index, background first.
        shares: A table of every food, largest first, with its `pixels`, its `share` of the area
            that is food, and its `share_of_photo`.
        uncertainty: From 0 to 1, the share of the food area that the model expects to be wrong.
    """

    mask: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.uint8), repr=False)
    classes: list[str] = field(default_factory=list)
    uncertainty: float = 0.0

    @property
    def shares(self) -> "pd.DataFrame":
        from data_tools.images.overlay import food_shares

        return food_shares(self.mask, self.classes)

    @property
    def caption(self) -> str:
        foods = self.shares.query("pixels > 0")
        return listed(f"{x.food} {x.share:.0%}" for x in foods.itertuples()) or "no food"

    def rows(self) -> list[dict[str, Any]]:
        return self.shares.to_dict("records")

    def shapes(self, format: str) -> list["Shape"]:
        from segmentation.serving import shapes  # the small install for inference lacks OpenCV

        trace = shapes.as_polygons if format == "labelme" else shapes.as_run_lengths
        return trace(self.mask, self.classes)

    def _draw(self, photo: Image.Image) -> Image.Image:
        from data_tools.images.overlay import overlay

        return overlay(photo, self.mask, self.classes)

    def _fields(self) -> dict[str, Any]:
        content = io.BytesIO()
        Image.fromarray(self.mask).save(content, "PNG")
        return {
            "size": list(self.mask.shape[::-1]),
            "classes": self.classes,
            "shares": self.rows(),
            "uncertainty": self.uncertainty,
            "mask": base64.b64encode(content.getvalue()).decode(),
        }


class Segmenter(SavedModel):
    """A model that outlines each food. `load_segmenter` opens one. Threads may share it."""

    result_type = Segmentation

    @staticmethod
    def load_graph(path: Path) -> "keras.Model":
        load_keras_quietly()
        import segmentation.models.layers  # noqa: F401  (it registers a layer of the U-Nets)

        return SavedModel.load_graph(path)

    def logits(self, pixels: np.ndarray) -> np.ndarray:
        """For one RGB picture in 0-255."""
        return self.outputs(pixels[np.newaxis])[0]

    def having_seen(self, image: InputImage, mask: np.ndarray) -> "Segmenter":
        """A segmenter for later photos of this same tray. A trained network stays as it is."""
        return self

    def results(self, images: Iterable[InputImage], **options: Any) -> Iterator[Segmentation]:
        """A photo to a thread, since a batch of maps would take much memory."""
        return each_result(self.predict, images, Segmentation)

    def result(self, image: InputImage, answer: np.ndarray) -> Segmentation:
        mask = labels_at(answer, image.size[::-1])
        return Segmentation(image, mask, self.card.classes, uncertainty_of(answer))

    def difference(self, first: np.ndarray, second: np.ndarray) -> dict[str, float]:
        return distribution_difference(softmax(first), softmax(second))

    def is_plausible(self, output: np.ndarray) -> bool:
        return output.shape[-1] == len(self.card.classes) and bool(np.isfinite(output).all())

    def segment(self, image: OneImage) -> np.ndarray:
        """Just the mask of one photo.

        Args:
            image: One photo.

        Returns:
            Class indices as uint8, with the height and width of the upright photo.
        """
        return self.predict(one_image(image)).mask

    def _explain(
        self, image: InputImage, index: int | None, method: str
    ) -> tuple[int, float, bool, np.ndarray]:
        """A class is explained over its own pixels. The default class is the largest food."""
        pixels = image.square(self.card.size)
        gradcam, logits = self.gradcam, self.logits(pixels)

        import keras

        probabilities = softmax(logits)
        if index is None:
            index = 1 + int(probabilities.sum(axis=(0, 1))[1:].argmax())
        region, own = logits.argmax(axis=-1) == index, probabilities[..., index]
        if not region.any():
            region = own >= np.quantile(own, 0.99)
        weights = (region / region.sum()).astype(np.float32)
        heat = gradcam(pixels, lambda x: keras.ops.sum(x[..., index] * weights, (1, 2)), method)
        return index, float(own[region].mean()), True, heat
