"""A model's record of its training photos, so that no score counts one of them, or a copy."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from data_tools.formats.listing import Photo
from data_tools.images.index import PhotoIndex, open_index
from data_tools.support.console import progress, say
from data_tools.support.errors import InputError
from data_tools.support.parallel import thread_map

# The start of a file's SHA-256, and a 192-bit perceptual hash.
_RECORD = np.dtype([("digest", "<u8"), ("hash", "<u8", 3)])
_SIDE, _FREQUENCIES = 56, 14
_MAX_DISTANCE = 8  # different meals under one fixed camera can be as close as 10
_FINGERPRINTS = "fingerprint-v1"  # the hashes' key in the cache
_NOT_KNOWN = (
    "The model's training photos are not known, so they could not be left out. If it learnt from "
    "any of these photos, the score is too good."
)


@dataclass(frozen=True, eq=False)
class TrainingPhotos:
    """Recognises the photos that a model was trained or validated on, without storing them.

    `records` match a photo that was saved again, resized, turned or mirrored. `fingerprints`, in
    the format of `duplicates.fingerprints`, also match one that was cropped, padded, tilted or
    recoloured. If it is not `complete`, the model was also trained on photos that are not known.
    """

    records: np.ndarray = field(default_factory=lambda: np.empty(0, _RECORD), repr=False)
    fingerprints: bytes = field(default=b"", repr=False)
    complete: bool = True

    @property
    def notes(self) -> list[str]:
        """What a reader of this model's scores must know."""
        return [] if self.complete else [_NOT_KNOWN]

    @classmethod
    def of(cls, photos: Iterable[Photo]) -> "TrainingPhotos":
        """Record these photos. One that is not in the index is recorded by its digest alone."""
        digests = sorted({d for photo in photos for d in (photo.digest, photo.scene) if d})
        records = np.zeros(len(digests), _RECORD)
        with open_index() as index:
            indexed = []
            for at, digest in enumerate(digests):
                records[at]["digest"] = _short(digest)
                if thumbnail := index.get("thumbnail", digest):
                    records[at]["hash"] = _hashes(thumbnail)[0]
                    indexed.append(digest)
            return cls(records, _fingerprints(index, indexed))

    @classmethod
    def joined(cls, parts: Sequence["TrainingPhotos"]) -> "TrainingPhotos":
        """The photos of several models. Those that were trained on the same ones count once."""
        distinct = {part.records.tobytes(): part.fingerprints for part in parts}
        joined = cls.from_bytes(b"".join(distinct), b"".join(distinct.values()))
        return replace(joined, complete=all(part.complete for part in parts))

    @classmethod
    def from_bytes(cls, records: bytes = b"", fingerprints: bytes = b"") -> "TrainingPhotos":
        return cls(np.frombuffer(records, _RECORD), fingerprints)

    def unseen(self, scored: Sequence[Photo], others: Sequence[Photo] = ()) -> list[Photo]:
        """Return the photos of `scored` that the model was not trained on, and report the rest.

        All must have been inspected. `others` are the rest of their data set, which may hold the
        originals of copies that the model's own record does not recognise.
        """
        # Imported here, since every prediction reads a model card and few need these.
        from data_tools.duplicates.groups import connected
        from data_tools.duplicates.matching import find_links

        if not len(self.records):
            return list(scored)
        everything = [*scored, *others]
        digests = [photo.scene or photo.digest for photo in everything]
        is_seen = self._has_digest(digests) | self._has_digest([p.digest for p in everything])
        with open_index() as index:
            unsure = np.flatnonzero(~is_seen[: len(scored)]).tolist()
            is_seen[unsure] = self._has_copy(index, [scored[at].digest for at in unsure])
            if is_seen.any() and not is_seen[: len(scored)].all():
                own = [photo.digest for photo in everything]
                copy_sets = np.array(connected(own, find_links(index, own).copies))
                is_seen = np.isin(copy_sets, copy_sets[is_seen])
        kept = [photo for photo, seen in zip(scored, is_seen, strict=False) if not seen]
        if not kept:
            raise InputError(
                f"the model was trained on all {len(scored)} of these photos, or on copies of "
                "them, so a score would flatter it; score it on other photos"
            )
        if len(kept) < len(scored):
            say(
                f"Left out {len(scored) - len(kept)} of {len(scored)} photos: the model was "
                "trained on them, or on copies of them"
            )
        return kept

    def _has_digest(self, digests: Sequence[str]) -> np.ndarray:
        return np.isin([_short(digest) for digest in digests], self.records["digest"])

    def _has_copy(self, index: PhotoIndex, digests: Sequence[str]) -> list[bool]:
        from data_tools.duplicates.fingerprints import FINGERPRINT, FingerprintIndex

        hashes = np.ascontiguousarray(self.records["hash"][self.records["hash"].any(axis=1)].T)
        fingerprints = FingerprintIndex(np.frombuffer(self.fingerprints, FINGERPRINT))

        def is_copy(thumbnail: bytes) -> bool:
            turns = _hashes(thumbnail)
            distances = sum(np.bitwise_count(turns[:, [n]] ^ hashes[n]) for n in range(3))
            if np.any(distances <= _MAX_DISTANCE):
                return True
            return bool(self.fingerprints) and fingerprints.has_copy(thumbnail)

        with threadpool_limits(1):
            answers = thread_map(is_copy, map(index.thumbnail, digests))
            return list(progress(answers, "Looking for training photos", len(digests)))


def _fingerprints(index: PhotoIndex, digests: Sequence[str]) -> bytes:
    from data_tools.duplicates.fingerprints import fingerprint_of

    new = [digest for digest in digests if index.get(_FINGERPRINTS, digest) is None]
    with threadpool_limits(1):
        made = thread_map(fingerprint_of, map(index.thumbnail, new))
        index.put_all(
            (_FINGERPRINTS, digest, record.tobytes())
            for digest, record in zip(new, progress(made, "Fingerprints", len(new)), strict=True)
        )
    return b"".join(index.require(_FINGERPRINTS, digest) for digest in digests)


def _short(digest: str) -> np.uint64:
    return np.uint64(int(digest[:16], 16))


def _hashes(thumbnail: bytes) -> np.ndarray:
    """The signs of the low DCT frequencies under each turn and mirror; zero for a flat picture."""
    import cv2

    grey = np.asarray(Image.open(io.BytesIO(thumbnail)).convert("L"), np.float32)
    small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    turns = [np.rot90(side, turn) for side in (small, small.T) for turn in range(4)]
    low = [cv2.dct(np.ascontiguousarray(turn))[:_FREQUENCIES, :_FREQUENCIES] for turn in turns]
    bits = np.array(low).reshape(8, -1)[:, 1:193] > 0
    return np.ascontiguousarray(np.packbits(bits & (small.std() > 2), axis=1)).view("<u8")
