"""Approximate nearest neighbours among photos' descriptors, through Faiss."""

from collections.abc import Callable, Iterator, Sequence

import faiss
import numpy as np

from data_tools.support.parallel import thread_map

_EXACT_BELOW = 4000
_WIDTH = 48
_CELLS_SEARCHED = 4
_CHUNK = 256

Vectors = Callable[[int], np.ndarray]  # a photo's vectors, given its number


class NeighbourIndex:
    """The vectors of photos `0` to `count - 1`. They are fetched as needed, and not all kept."""

    def __init__(self, vectors_of: Vectors, count: int) -> None:
        faiss.omp_set_num_threads(1)
        order = np.random.default_rng(0).permutation(count)
        sampled = order[: max(2000, count // 16)].tolist()
        sample = np.concatenate([vectors_of(at) for at in sampled])
        total = len(sample) * count / len(sampled)
        # Beyond 10,000 photos there are more cells, not larger ones, so a search costs the same. At
        # four times the usual number, choosing among the cells takes as long as reading them.
        cells = round(total**0.5 * np.clip((count / 10_000) ** 0.5, 1, 4))
        layout = "Flat" if total < _EXACT_BELOW else f"PCA{_WIDTH},IVF{cells},SQ8"
        self._index = faiss.index_factory(sample.shape[1], layout)
        if not self._index.is_trained:
            inverted = faiss.extract_index_ivf(self._index)
            inverted.cp.niter, inverted.nprobe = 4, _CELLS_SEARCHED
            inverted.cp.min_points_per_centroid = 1  # Faiss would print a warning below 39
            self._index.train(sample[:: max(1, len(sample) // (40 * cells))])
        sizes: list[int] = []
        for parts in _chunks(vectors_of, range(count)):
            self._index.add(np.concatenate(parts))
            sizes += map(len, parts)
        # Faiss answers -1 for a missing neighbour, which then picks the last entry.
        self._owners = np.append(np.repeat(np.arange(count, dtype=np.int32), sizes), -1)

    def search(
        self, queries_of: Vectors, photos: Sequence[int], count: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each photo, the owners of each query's nearest vectors, and their distances."""

        def search_chunk(parts: list[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
            faiss.omp_set_num_threads(1)  # each thread has its own setting
            squared, rows = self._index.search(np.concatenate(parts), count)
            ends = np.cumsum([len(part) for part in parts])[:-1]
            distances = np.sqrt(np.maximum(squared, 0))
            return zip(np.split(self._owners[rows], ends), np.split(distances, ends), strict=True)

        for results in thread_map(search_chunk, _chunks(queries_of, photos)):
            yield from results


def _chunks(vectors_of: Vectors, photos: Sequence[int]) -> Iterator[list[np.ndarray]]:
    for start in range(0, len(photos), _CHUNK):
        yield [vectors_of(at) for at in photos[start : start + _CHUNK]]
