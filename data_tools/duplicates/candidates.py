"""Pairs of photos whose hashes are close, found without comparing all pairs."""

from collections.abc import Callable, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from data_tools.duplicates.views import Picture
from data_tools.support.console import progress
from data_tools.support.parallel import thread_map

MIN_SIMILARITY = 0.85
_NEIGHBOURS = 3
_CELLS_SEARCHED = 4
_CHUNK = 512


class _CellIndex:
    """Unit vectors sorted into k-means cells, so that a query meets only those nearby."""

    def __init__(self, vectors: np.ndarray, owners: np.ndarray) -> None:
        rng = np.random.default_rng(0)
        count = 1 if len(vectors) < 2000 else round(1.5 * len(vectors) ** 0.5)
        sample = vectors[rng.permutation(len(vectors))[: 40 * count]]
        self._centres = sample[:count].copy()
        for _ in range(6):
            self._centres *= 1e-3
            np.add.at(self._centres, self._cells(sample, 1)[:, 0], sample)
            self._centres /= np.linalg.norm(self._centres, axis=1, keepdims=True) + 1e-9
        homes = self._cells(vectors, min(2, count))  # two homes, for vectors near a cell's wall
        self._members = [rows // homes.shape[1] for rows in _rows_by_value(homes.ravel(), count)]
        self._vectors, self._owners = vectors, owners

    def _cells(self, vectors: np.ndarray, count: int) -> np.ndarray:
        cells = np.empty((len(vectors), count), np.int32)
        for start in range(0, len(vectors), 1024):
            scores = vectors[start : start + 1024] @ self._centres.T
            for rank in range(count):
                cells[start : start + 1024, rank] = best = scores.argmax(axis=1)
                scores[np.arange(len(best)), best] = -np.inf
        return cells

    def search(self, queries: np.ndarray, askers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(asker, owner) pairs and their scores: each query's best match in each nearby cell."""
        cells = self._cells(queries, min(_CELLS_SEARCHED, len(self._centres)))
        pairs, scores = [np.empty((0, 2), int)], [np.empty(0)]
        asking = _rows_by_value(cells.ravel(), len(self._centres))
        for members, slots in zip(self._members, asking, strict=True):
            owners, vectors = self._owners[members], self._vectors[members]
            for start in range(0, len(slots) if len(members) else 0, 1024):
                rows = slots[start : start + 1024] // cells.shape[1]
                similarity = queries[rows] @ vectors.T
                similarity[askers[rows, None] == owners] = -1
                best = similarity.argmax(axis=1)
                score = similarity[np.arange(len(rows)), best]
                close = score >= MIN_SIMILARITY
                pairs.append(np.stack([askers[rows], owners[best]], axis=1)[close])
                scores.append(score[close])
        return np.concatenate(pairs), np.concatenate(scores)


def _rows_by_value(values: np.ndarray, count: int) -> list[np.ndarray]:
    ends = np.cumsum(np.bincount(values, minlength=count))
    return np.split(np.argsort(values, kind="stable"), ends[:-1])


def propose(digests: Sequence[str], thumbnail: Callable[[str], bytes]) -> list[tuple[int, int]]:
    """Index pairs worth a close look: each photo with its few nearest neighbours."""
    chunks = [range(at, min(at + _CHUNK, len(digests))) for at in range(0, len(digests), _CHUNK)]

    def hash_chunk(job: tuple[range, list[bytes]], kind: str) -> tuple[np.ndarray, np.ndarray]:
        hashes = [getattr(Picture(data), kind).hashes for data in job[1]]
        return np.concatenate(hashes), np.repeat(job[0], [len(each) for each in hashes])

    def over_chunks(title: str, work: Callable) -> list:
        jobs = ((chunk, [thumbnail(digests[at]) for at in chunk]) for chunk in chunks)
        return list(progress(thread_map(work, jobs), title, len(chunks), "batch"))

    def neighbours(job: tuple[range, list[bytes]]) -> set[tuple[int, int]]:
        pairs, scores = index.search(*hash_chunk(job, "probes"))
        found: dict[int, set[int]] = {asker: set() for asker in job[0]}
        for asker, owner in pairs[np.argsort(-scores, kind="stable")].tolist():
            if len(found[asker]) < _NEIGHBOURS:
                found[asker].add(owner)
        return {(min(a, b), max(a, b)) for a, owners in found.items() for b in owners}

    if len(digests) < 2:
        return []
    with threadpool_limits(1):
        anchors = over_chunks("Hashing", lambda job: hash_chunk(job, "anchors"))
    index = _CellIndex(*map(np.concatenate, zip(*anchors, strict=True)))
    del anchors
    with threadpool_limits(1):
        return sorted(set().union(*over_chunks("Looking for copies", neighbours)))
