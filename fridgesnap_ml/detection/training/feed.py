"""Batches of cached features, with what each cell should say of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from data_tools.formats.shapes import Shape
from data_tools.support.parallel import thread_map
from fridgesnap_ml.core.features.extract import cached_views
from fridgesnap_ml.core.features.store import FeatureSpec
from fridgesnap_ml.core.training.loop import Batch, shuffled_batches
from fridgesnap_ml.detection.data import BoxSet
from fridgesnap_ml.detection.training.loss import cell_targets
from fridgesnap_ml.detection.training.networks import Network
from fridgesnap_ml.detection.training.views import Window


class BoxFeed:
    """Several views of each photo. An example is one view of one photo.

    Attributes:
        boxes: Each example's, in shares of its view.
        groups: The group of each example's photo.
    """

    def __init__(self, data: BoxSet, spec: FeatureSpec, network: Network, views: int = 1) -> None:
        windows = [Window(number) for number in range(views)]
        self._features, self._classes = cached_views(spec, data.photos, windows), data.classes
        self.boxes = [x.boxes(data.boxes[p.path], p.digest) for p in data.photos for x in windows]
        self._shapes, self._side = [x.shape[1:] for x in network.features], network.cells.shape[1]
        self.groups = np.repeat(data.groups, views)

    def __len__(self) -> int:
        return len(self.boxes)

    def inputs(self, index: np.ndarray) -> tuple[np.ndarray, ...]:
        """A batch of each of the network's cached maps."""
        rows = self._features[index].reshape(len(index), -1).astype(np.float32)
        parts = np.split(rows, np.cumsum(np.prod(self._shapes, axis=1))[:-1], axis=1)
        return tuple(x.reshape(-1, *shape) for x, shape in zip(parts, self._shapes, strict=True))

    def targets(self, boxes: Sequence[Sequence[Shape]]) -> np.ndarray:
        return np.array([cell_targets(own, self._classes, self._side) for own in boxes])

    def epoch(
        self, number: int, length: int, batch_size: int, seed: int, turned: bool
    ) -> Iterator[Batch]:
        """`length` examples. Across the epochs, every one is shown before any is shown again.

        If `turned`, each batch is also turned at random. That suits tokens, which say
        what is in a patch whichever way up the grid is.
        """
        passes, places = np.divmod(number * length + np.arange(length), len(self))
        orders = {x: np.random.default_rng([seed, x]).permutation(len(self)) for x in set(passes)}
        shown = np.array([orders[x][place] for x, place in zip(passes, places, strict=True)])
        rng = np.random.default_rng([seed, number, 1])
        parts = shuffled_batches(shown, batch_size, rng)

        def batch(job: tuple[np.ndarray, int]) -> Batch:
            index, turns = job
            boxes = [self.boxes[at] for at in index]
            for _ in range(turns):
                boxes = [list(map(quarter_turned, own)) for own in boxes]
            inputs = tuple(np.rot90(x, turns, (1, 2)) for x in self.inputs(index))
            return inputs, self.targets(boxes)

        return thread_map(batch, zip(parts, turned * rng.integers(4, size=len(parts)), strict=True))


def quarter_turned(shape: Shape) -> Shape:
    """Anticlockwise, as `np.rot90` turns."""
    left, top, right, bottom = shape.box
    return replace(shape, box=(top, 1 - right, bottom, 1 - left))
