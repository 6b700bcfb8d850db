"""Flips and crops of photo and mask together. The only module that uses keras-cv."""

import contextlib
import io
from collections.abc import Callable

import numpy as np

from data_tools.support.host import unless_shared

with unless_shared(contextlib.redirect_stdout(io.StringIO())):  # keras-cv announces its backend
    import keras_cv

Augmenter = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def make_augmenter(size: int, seed: int) -> Augmenter:
    """Return a function that augments batches of pixels and labels, without blending labels."""
    steps = [
        keras_cv.layers.RandomFlip("horizontal", seed=seed),
        keras_cv.layers.RandomCropAndResize((size, size), (0.6, 1.0), (0.8, 1.25), seed=seed),
    ]

    def augment(pixels: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        batch = {"images": pixels, "segmentation_masks": labels[..., None].astype(np.float32)}
        for step in steps:
            batch = step(batch)
        return np.asarray(batch["images"]), np.asarray(batch["segmentation_masks"])[..., 0].astype(
            labels.dtype
        )

    return augment
