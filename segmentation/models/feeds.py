"""Batches, streamed from the files: whole photos for the paper's networks, tokens for ours."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np

from data_tools.datasets.mask_set import Pair
from data_tools.images.masks import resize_labels
from data_tools.support.parallel import thread_map
from fridgesnap_ml.core.backbones.registry import DINO_BLOCKS
from fridgesnap_ml.core.features.extract import cached_features, fastest_spec
from fridgesnap_ml.core.training.loop import Batch, shuffled_batches
from segmentation.models.light import CELLS, PATCH, window_side

_DECODED_BYTES = 500_000_000


class Feed(Protocol):
    """Examples by index. Each is made from pairs, a size, the class count and `--augment`."""

    def __len__(self) -> int: ...

    def load(self, index: np.ndarray, rng: np.random.Generator | None) -> Batch:
        """Inputs and targets. With `rng` they are for training, and may be augmented."""


def batches(feed: Feed, size: int, seed: Sequence[int] | None = None) -> Iterator[Batch]:
    """One pass over a feed: for training with a `seed`, otherwise for scoring."""
    parts = shuffled_batches(np.arange(len(feed)), size, np.random.default_rng(seed or 0))
    generators = np.random.default_rng(seed).spawn(len(parts)) if seed else [None] * len(parts)
    return thread_map(lambda job: feed.load(*job), zip(parts, generators, strict=True))


class PresenceFeed:
    """Whole photos, with the foods that each shows."""

    def __init__(self, pairs: Sequence[Pair], size: int, classes: int, augment: bool) -> None:
        self._pairs, self._size, self._classes = pairs, size, classes

    def __len__(self) -> int:
        return len(self._pairs)

    def load(self, index: np.ndarray, rng: np.random.Generator | None) -> Batch:
        pairs = [self._pairs[at] for at in index]
        pixels = np.array([pair.pixels(self._size) for pair in pairs], np.float32)
        return pixels, np.array([pair.foods(self._classes) for pair in pairs], np.float32)


class MaskFeed:
    """Whole photos, with their masks."""

    def __init__(self, pairs: Sequence[Pair], size: int, classes: int, augment: bool) -> None:
        self._pairs, self._size, self._augment = pairs, size, augment

    def __len__(self) -> int:
        return len(self._pairs)

    def load(self, index: np.ndarray, rng: np.random.Generator | None) -> Batch:
        pairs, size = [self._pairs[at] for at in index], self._size
        pixels = np.array([pair.pixels(size) for pair in pairs], np.float32)
        labels = np.array([resize_labels(pair.labels(), size) for pair in pairs], np.int32)
        if self._augment and rng:
            from segmentation.models.augment import make_augmenter

            return make_augmenter(size, int(rng.integers(2**31)))(pixels, labels)
        return pixels, labels


class TokenFeed:
    """Cached tokens with the pixels under them. Training sees turned and flipped windows."""

    def __init__(self, pairs: Sequence[Pair], size: int, classes: int, augment: bool) -> None:
        spec = fastest_spec(DINO_BLOCKS, size)
        self._pairs, self._size = pairs, size
        self._tokens = cached_features(spec, [pair.photo for pair in pairs])
        self.side = size // PATCH
        self.window = window_side(self.side)
        # Decoding a photo takes longer than learning from it.
        self._decoded = lru_cache(_DECODED_BYTES // (3 * size**2))(self._decode)

    def __len__(self) -> int:
        return len(self._pairs)

    def load(self, index: np.ndarray, rng: np.random.Generator | None) -> Batch:
        examples = []
        for at, tokens in zip(index, self._tokens[index], strict=True):
            parts = [tokens, *self._decoded(self._pairs[at])]
            examples.append(self._augmented(parts, rng) if rng else parts)
        tokens, pixels, labels = (
            np.array(part, np.float32) for part in zip(*examples, strict=True)
        )
        return (tokens, pixels), labels.astype(np.int32)

    def _decode(self, pair: Pair) -> tuple[np.ndarray, np.ndarray]:
        return pair.pixels(self._size), resize_labels(pair.labels(), self.side * CELLS)

    def _augmented(self, parts: list[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
        top, left = rng.integers(self.side - self.window + 1, size=2)
        turns, mirror = int(rng.integers(4)), rng.choice([1, -1])

        def view(part: np.ndarray) -> np.ndarray:
            cell = len(part) // self.side
            cut = part[top * cell :, left * cell :][: self.window * cell, : self.window * cell]
            return np.rot90(cut[:, ::mirror], turns)

        tokens, pixels, labels = map(view, parts)
        return [tokens, pixels * np.float32(rng.uniform(0.8, 1.2)), labels]
