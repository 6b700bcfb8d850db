"""A data set's splits for a user's own training code."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Generic

import numpy as np
import pandas as pd

from data_tools.formats.listing import SPLITS
from data_tools.support.console import progress
from data_tools.support.errors import InputError
from data_tools.support.parallel import thread_map
from fridgesnap_ml.core.runtime.host import load_keras_quietly
from fridgesnap_ml.core.training.driver import Data

if TYPE_CHECKING:
    import tensorflow as tf


class Dataset(ABC, Generic[Data]):
    """Checked photos in the splits that our own training would use. `load_dataset` makes one.

    Attributes:
        classes: The names. A label, or a value in a mask, is a position in this list.
        table: A row for each photo, with its `path`, `split` and `group`.
    """

    def __init__(self, checked: Data) -> None:
        self.checked = checked
        self.classes: list[str] = checked.classes
        self.table: pd.DataFrame = checked.table()

    def __repr__(self) -> str:
        return f"<Dataset: {self.checked.summary}>"

    def arrays(self, split: str, size: int = 224) -> tuple[np.ndarray, np.ndarray]:
        """One split in memory, in the order of `table`.

        Args:
            split: "train", "val" or "test".
            size: The side that each photo is squeezed to.

        Returns:
            RGB photos as `(count, size, size, 3)` uint8, and their labels or masks as int32.
        """
        rows = self._rows(split)
        examples = progress(self._examples(rows, size), "Reading photos", len(rows))
        images, targets = zip(*examples, strict=True)
        return np.array(images), np.array(targets, np.int32)

    def tf_dataset(
        self, split: str, size: int = 224, batch_size: int = 32, seed: int = 0
    ) -> "tf.data.Dataset":
        """One split, read from its files as it is needed. Train is shuffled anew in each epoch.

        Args:
            split: "train", "val" or "test".
            size: The side that each photo is squeezed to.
            batch_size: Photos in each batch.
            seed: Decides the shuffling.

        Returns:
            Batches of float32 RGB photos in 0-255, with their labels or masks as int32.
        """
        load_keras_quietly()
        import tensorflow as tf

        rows, rng = self._rows(split), np.random.default_rng(seed)

        def examples() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            return self._examples(rng.permutation(rows) if split == "train" else rows, size)

        target_shape = np.shape(self._example(int(rows[0]), size)[1])
        signature = tf.TensorSpec((size, size, 3)), tf.TensorSpec(target_shape, tf.int32)
        data = tf.data.Dataset.from_generator(examples, output_signature=signature)
        data = data.apply(tf.data.experimental.assert_cardinality(len(rows)))
        return data.batch(batch_size).prefetch(2)

    def _rows(self, split: str) -> np.ndarray:
        if split not in SPLITS:
            raise InputError(f"a split is train, val or test, got {split!r}")
        return np.flatnonzero(self.table.split == split)

    def _examples(self, rows: np.ndarray, size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return thread_map(lambda row: self._example(row, size), rows.tolist())

    @abstractmethod
    def _example(self, row: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        """The pixels and the target of one row of `table`."""
