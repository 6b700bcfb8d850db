"""The paper's ways to find duplicates: one of ImageHash's six hashes, or the file name."""

import io
from collections.abc import Iterator, Sequence

import imagehash
import numpy as np
from PIL import Image

from data_tools.duplicates.methods import HASH_METHODS
from data_tools.images.index import PhotoIndex
from data_tools.support.console import progress


def hash_links(
    index: PhotoIndex, digests: Sequence[str], method: str, threshold: int
) -> dict[tuple[str, str], str]:
    """The pairs whose hashes differ in at most `threshold` bits. Nothing confirms them."""
    distinct = sorted(set(digests))
    function = getattr(imagehash, HASH_METHODS[method])

    def hash_of(digest: str) -> np.ndarray:
        def compute() -> bytes:
            value = function(Image.open(io.BytesIO(index.thumbnail(digest))))
            # A crop-resistant hash is one hash for each region, and any region may match.
            parts = getattr(value, "segment_hashes", [value])
            return b"".join(np.packbits(part.hash).tobytes().ljust(8, b"\0") for part in parts)

        return np.frombuffer(index.remember(method, digest, compute), np.uint64)

    hashes = [hash_of(digest) for digest in progress(distinct, "Hashing")]
    owners = np.repeat(np.arange(len(distinct)), [len(each) for each in hashes])
    return {
        (distinct[owners[a]], distinct[owners[b]]): f"{method} hash at distance {distance}"
        for a, b, distance in _close_pairs(np.concatenate(hashes), threshold)
        if owners[a] != owners[b]
    }


def _close_pairs(hashes: np.ndarray, threshold: int) -> Iterator[tuple[int, int, int]]:
    """Each hash with the nearest few after it: a loose threshold cannot fill the memory."""
    for first in range(len(hashes)):
        distances = np.bitwise_count(hashes[first + 1 :] ^ hashes[first])
        close = np.flatnonzero(distances <= threshold)
        for offset in close[np.argsort(distances[close], kind="stable")[:20]]:
            yield first, first + 1 + offset, distances[offset]
