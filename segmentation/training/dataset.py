"""Photos with masks for a user's own training code."""

from collections.abc import Sequence

import numpy as np

from data_tools.datasets.mask_set import MaskSet, load_masks
from data_tools.datasets.sources import Data, read_source
from fridgesnap_ml.core.training.dataset import Dataset


class MaskedPhotos(Dataset[MaskSet]):
    def _example(self, row: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        return self.checked.pairs[row].at_size(size)


def load_dataset(
    data: Data, *, classes: Sequence[str] = (), limit: int | None = None, split_seed: int = 0
) -> MaskedPhotos:
    """Read and split photos with masks or outlines, with copies and series kept on one side.

    Args:
        data: Any data set with masks or outlines.
        classes: What the values mean in masks that are given in memory, background first.
        limit: Use at most this many photos in all.
        split_seed: Decides the splits that the data does not give.

    Returns:
        A `Dataset`, whose masks are 255 where they are unlabelled.

    >>> images, masks = next(iter(load_dataset("trays").tf_dataset("train", 64, batch_size=2)))
    >>> tuple(masks.shape)
    (2, 64, 64)
    """
    return MaskedPhotos(load_masks(read_source(data, "outlines", classes), limit, split_seed))
