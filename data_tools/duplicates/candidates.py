"""Pairs of photos that are worth a close look, found without comparing all pairs."""

from collections.abc import Sequence

import numpy as np

from data_tools.duplicates import thresholds as limit
from data_tools.duplicates.neighbours import NeighbourIndex, Vectors
from data_tools.duplicates.views import all_turns
from data_tools.support.console import progress

Pairs = set[tuple[int, int]]

_PARTNERS = 3


def by_hashes(hashes_of: Vectors, count: int) -> Pairs:
    """Each photo with the few whose perceptual hashes are nearest, under any turn or mirror."""
    index, pairs = NeighbourIndex(hashes_of, count), set()
    found = index.search(lambda at: all_turns(hashes_of(at)), range(count), 3)
    for photo, (owners, distances) in enumerate(progress(found, "Comparing hashes", count)):
        close = (1 - distances**2 / 2 >= limit.HASH_SIMILARITY) & (owners != photo) & (owners >= 0)
        nearest = dict.fromkeys(owners[close][np.argsort(distances[close], kind="stable")].tolist())
        pairs |= {(min(photo, other), max(photo, other)) for other in list(nearest)[:_PARTNERS]}
    return pairs


class KeypointVotes:
    """Each keypoint votes for the photos that hold its nearest descriptors."""

    def __init__(self, descriptors_of: Vectors, count: int) -> None:
        self._descriptors_of = descriptors_of
        self._index = NeighbourIndex(descriptors_of, count)

    def pairs(self, photos: Sequence[int], groups: np.ndarray, neighbours: int) -> Pairs:
        """Each of `photos` with the best-supported few outside its own group."""
        found, pairs = self._index.search(self._descriptors_of, photos, neighbours), set()
        bar = progress(found, "Comparing keypoints", len(photos))
        for photo, (owners, distances) in zip(photos, bar, strict=True):
            # As in Lowe's ratio test, a match counts by how far it stands out from the rest.
            weights = 1 - distances / np.maximum(distances[:, -1:], limit.UNRELATED_DISTANCE)
            outside = (owners >= 0) & (groups[owners] != groups[photo])
            others, position = np.unique(owners[outside], return_inverse=True)
            votes = np.bincount(position, weights[outside])
            best = np.argsort(-votes, kind="stable")[:_PARTNERS]
            partners = others[best[votes[best] >= limit.KEYPOINT_VOTES]].tolist()
            pairs |= {(min(photo, other), max(photo, other)) for other in partners}
        return pairs
