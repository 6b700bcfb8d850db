"""A data set's splits for a user's own training code."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from data_tools.datasets.photo_set import PhotoSet, unchanged_image
from data_tools.formats.listing import SPLITS
from data_tools.support.console import progress
from data_tools.support.errors import InputError
from data_tools.support.parallel import thread_map
from fridgesnap_ml.core.runtime.host import load_keras_quietly

if TYPE_CHECKING:
    import tensorflow as tf


class Dataset:
    """Checked photos in the splits that our own training would use. `load_dataset` makes one.

    Attributes:
        classes: The names. A label, or a value in a mask, is a position in this list.
        table: A row for each photo, with its `path`, `split` and `group`.
    """

    def __init__(self, checked: PhotoSet) -> None:
        self.checked = checked
        self.classes: list[str] = checked.classes
        self.table: pd.DataFrame = checked.table()

    def __repr__(self) -> str:
        return f"<Dataset: {self.checked.summary}>"

    def arrays(
        self, split: str, size: int = 224, *, one_hot: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """One split in memory, in the order of `table`.

        Args:
            split: "train", "val" or "test".
            size: The side that each photo is squeezed to.
            one_hot: Give labels and masks a last axis of float32, with a 1 for the class.

        Returns:
            RGB photos as `(count, size, size, 3)` uint8, and their labels or masks as int32.
        """
        rows = self._rows(split)
        examples = progress(self._examples(rows, size, one_hot), "Reading photos", len(rows))
        images, targets = zip(*examples, strict=True)
        return np.array(images), np.array(targets)

    def tf_dataset(
        self,
        split: str,
        size: int = 224,
        batch_size: int = 32,
        seed: int = 0,
        *,
        one_hot: bool = False,
    ) -> "tf.data.Dataset":
        """One split, read from its files as it is needed. Train is shuffled anew in each epoch.

        Args:
            split: "train", "val" or "test".
            size: The side that each photo is squeezed to.
            batch_size: Photos in each batch.
            seed: Decides the shuffling.
            one_hot: Give labels and masks a last axis of float32, with a 1 for the class.

        Returns:
            Batches of float32 RGB photos in 0-255, with their labels or masks as int32.
        """
        load_keras_quietly()
        import tensorflow as tf

        rows, rng = self._rows(split), np.random.default_rng(seed)

        def examples() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            order = rng.permutation(rows) if split == "train" else rows
            return self._examples(order, size, one_hot)

        target = next(self._examples(rows[:1], size, one_hot))[1]
        signature = tf.TensorSpec((size, size, 3)), tf.TensorSpec(target.shape, target.dtype)
        data = tf.data.Dataset.from_generator(examples, output_signature=signature)
        data = data.apply(tf.data.experimental.assert_cardinality(len(rows)))
        return data.batch(batch_size).prefetch(2)

    def _rows(self, split: str) -> np.ndarray:
        if split not in SPLITS:
            raise InputError(f"a split is train, val or test, got {split!r}")
        return np.flatnonzero(self.table.split == split)

    def _examples(
        self, rows: np.ndarray, size: int, one_hot: bool
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        def example(row: int) -> tuple[np.ndarray, np.ndarray]:
            target = np.asarray(self.checked.target(row, size))
            if one_hot and target.dtype != bool:  # an unlabelled pixel gets no 1
                target = target[..., np.newaxis] == np.arange(len(self.classes))
            pixels = unchanged_image(self.checked.photos[row]).square(size)
            return pixels, target.astype(np.float32 if target.dtype == bool else np.int32)

        return thread_map(example, rows.tolist())
