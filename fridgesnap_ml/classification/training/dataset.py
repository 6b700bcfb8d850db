"""Labelled photos for a user's own training code."""

import numpy as np

from data_tools.datasets.manifest import Manifest, load_manifest
from data_tools.datasets.sources import Data
from data_tools.images.decode import read_square
from data_tools.images.index import read_unchanged
from fridgesnap_ml.core.training.dataset import Dataset


class LabelledPhotos(Dataset[Manifest]):
    def _example(self, row: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        photo = self.checked.photos[row]
        pixels = read_square(read_unchanged(photo.path, photo.digest), size)
        return pixels, self.checked.targets[row]


def load_dataset(
    data: Data, *, limit_per_class: int | None = None, split_seed: int = 0
) -> LabelledPhotos:
    """Read and split labelled photos, with copies and series kept on one side.

    Args:
        data: Any data set with labels or boxes.
        limit_per_class: Use at most this many photos of each class.
        split_seed: Decides the splits that the data does not give.

    Returns:
        A `Dataset`, whose splits are those that `train` makes with the same seed.

    >>> images, labels = load_dataset("photos").arrays("test", size=64)
    >>> images.shape[1:]
    (64, 64, 3)
    """
    return LabelledPhotos(load_manifest(data, limit_per_class, split_seed))
