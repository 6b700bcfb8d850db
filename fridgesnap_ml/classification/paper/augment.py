"""The views of a photo that `--augment` trains on.

The frozen backbone takes most of the time, so views are not drawn afresh in each epoch. A photo has
a few fixed ones, whose features are cached, and each epoch shows it as the next of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from data_tools.formats.listing import Photo
from data_tools.images.decode import to_square
from data_tools.images.views import View
from fridgesnap_ml.core.features.extract import cached_features
from fridgesnap_ml.core.features.store import Features, FeatureSpec
from fridgesnap_ml.core.runtime.host import load_keras_quietly

VIEWS = 4  # the whole photo included


@dataclass(frozen=True)
class AugmentedView(View):
    """The photo enlarged by up to a half, then through Keras's `RandomCrop` and `RandomFlip`."""

    @property
    def name(self) -> str:
        return f"augmented view {self.number}"

    def pixels(self, picture: Image.Image, digest: str, size: int) -> np.ndarray:
        keras, rng = load_keras_quietly(), np.random.default_rng(int(self.key(digest), 16))
        crop_seed, flip_seed = rng.integers(2**31, size=2).tolist()
        enlarged = to_square(picture, 1 + round(size * rng.uniform(1, 1.5)))
        crop = keras.layers.RandomCrop(size, size, seed=crop_seed, dtype="float32")
        flip = keras.layers.RandomFlip("horizontal", seed=flip_seed, dtype="float32")
        return np.asarray(flip(crop(enlarged, training=True), training=True), np.uint8)


def features_with_views(spec: FeatureSpec, photos: Sequence[Photo], augment: bool) -> Features:
    """Every photo's features and, to `augment`, those of each further view of the training ones."""
    parts = [cached_features(spec, photos)]
    if augment:
        train = [photo for photo in photos if photo.split == "train"]
        parts += [cached_features(spec, train, AugmentedView(n)) for n in range(1, VIEWS)]
    # All are in one file, which only grows, so the longest mapping of it holds every row.
    mapped = max((part.mapped for part in parts), key=len)
    return Features(mapped, np.concatenate([part.rows for part in parts]))


def rows_in_epoch(train: np.ndarray, photos: int, features: Features, epoch: int) -> np.ndarray:
    """For each photo, its row of `features_with_views` in an epoch. `train` are their positions."""
    views = 1 + (len(features) - photos) // len(train)
    order, rows = np.arange(len(train)), np.arange(photos)
    view = (order + epoch) % views
    rows[train] = np.where(view == 0, train, photos + (view - 1) * len(train) + order)
    return rows
